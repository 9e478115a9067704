"""Drives one tab of headless Chromium, through the DevTools protocol on a pair of pipes."""

import base64
import fcntl
import json
import os
import select
import subprocess

PATIENCE_S = 120
KEY_CODES = {"Enter": 13, "Tab": 9, "ArrowDown": 40}


class Browser:
    def __init__(self, program, profile):
        their_input, self.requests = os.pipe()
        self.replies, their_output = os.pipe()

        def place_pipes():
            above = [fcntl.fcntl(end, fcntl.F_DUPFD, 5) for end in (their_input, their_output)]
            os.dup2(above[0], 3)
            os.dup2(above[1], 4)

        flags = [
            "--headless",
            "--no-sandbox",  # it cannot start one as root or in a container
            "--disable-gpu",
            "--disable-background-networking",
            "--disable-component-update",
            "--host-resolver-rules=MAP * ~NOTFOUND",
            "--remote-debugging-pipe",
            f"--user-data-dir={profile}",
        ]
        self.process = subprocess.Popen(
            [program, *flags, "about:blank"],
            preexec_fn=place_pipes,
            close_fds=False,
            stderr=subprocess.DEVNULL,
        )
        os.close(their_input)
        os.close(their_output)
        self.unread, self.events, self.tab = b"", [], {}
        target = self.call("Target.createTarget", url="about:blank")
        self.tab = self.call("Target.attachToTarget", **target, flatten=True)
        for domain in ("Page", "Runtime", "Log", "Network"):
            self.call(f"{domain}.enable")
        self.call("Emulation.setFocusEmulationEnabled", enabled=True)
        self.resize(1280, 900)

    def close(self):
        os.close(self.requests)  # Chromium ends with its pipe
        self.process.wait(PATIENCE_S)
        os.close(self.replies)

    def receive(self):
        while b"\0" not in self.unread:
            assert select.select([self.replies], [], [], PATIENCE_S)[0], "Chromium hangs"
            part = os.read(self.replies, 1 << 20)
            assert part, "Chromium has ended"
            self.unread += part
        text, self.unread = self.unread.split(b"\0", 1)
        message = json.loads(text)
        if "method" in message:
            self.events.append(message)
        return message

    def call(self, method, **params):
        request = {"id": 1, "method": method, "params": params, **self.tab}
        os.write(self.requests, json.dumps(request).encode() + b"\0")
        while "id" not in (reply := self.receive()):
            pass
        assert "error" not in reply, reply
        return reply["result"]

    def seen(self, *methods):
        return [event["params"] for event in self.events if event["method"] in methods]

    def resize(self, width, height):
        screen = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.call("Emulation.setDeviceMetricsOverride", **screen)

    def open(self, path, scheme="light"):
        features = [{"name": "prefers-color-scheme", "value": scheme}]
        self.call("Emulation.setEmulatedMedia", features=features)
        self.events.clear()
        self.call("Page.navigate", url=path.as_uri())
        while not self.seen("Page.loadEventFired"):
            self.receive()

    def value(self, script):
        reply = self.call(
            "Runtime.evaluate", expression=script, returnByValue=True, awaitPromise=True
        )
        assert "exceptionDetails" not in reply, reply
        return reply["result"].get("value")

    def texts(self, selector):
        found = f"[...document.querySelectorAll({json.dumps(selector)})]"
        return self.value(f"{found}.map((each) => each.textContent)")

    def focus(self, selector):
        self.value(f"document.querySelector({json.dumps(selector)}).focus()")

    def press(self, key):
        event = {"key": key, "windowsVirtualKeyCode": KEY_CODES[key]}
        text = "\r" if key == "Enter" else ""
        self.call("Input.dispatchKeyEvent", type="keyDown", text=text, **event)
        self.call("Input.dispatchKeyEvent", type="keyUp", **event)

    def screenshot(self):
        return base64.b64decode(self.call("Page.captureScreenshot")["data"])
