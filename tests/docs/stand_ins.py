"""Stand-ins for programs in the docs that would take long, change the machine, or need a cluster.

Each one checks what it can check cheaply. Usage: stand_ins.py NAME ARGUMENT...
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import short_run
from support import BUILD, ROOT

TORCH = BUILD / "peers/torch/bin/python"
ENOUGH = 77  # an exit status that ends an example early, as a success


def make(*arguments):
    """The targets must exist."""
    return subprocess.call(["make", "--dry-run", "-C", ROOT, *arguments], env={"PATH": os.defpath})


def sudo(*words):
    """The packages must be ones that the build installs."""
    assert words[:2] == ("apt-get", "install")
    assert set(words[2:]) <= set((ROOT / "scripts/deps.sh").read_text().split())


def pip(action, source):
    """The source must be one of those that test_dist.py installs from."""
    assert action == "install"
    assert re.fullmatch(r"\.|git\+\S+|dist/opmark-\*\.(whl|tar\.gz)", source)


def python(*arguments):
    """A script must compile. One in examples/ is also run, once, and all pages get its output."""
    if arguments[:2] == ("-m", "venv"):
        return subprocess.call([sys.executable, *arguments, "--without-pip"])
    if arguments[0] == "-c":
        return subprocess.call([sys.executable, *arguments])
    script = ROOT / arguments[0]
    compile(script.read_text(), script, "exec")
    if script.parent.name == "examples":
        products = Path(os.environ["EXAMPLE_PRODUCTS"], script.stem)
        if not products.exists():
            products.mkdir()
            subprocess.run([TORCH, script], cwd=products, check=True)
        shutil.copytree(products, ".", dirs_exist_ok=True)
    return 0


def sbatch(*arguments):
    """Runs the job here, as the first task of its array. `make test-slurm` has a real Slurm."""
    job = [word for word in arguments if not word.startswith("--")]
    command = ["sh", "-c", *job] if "--wrap" in arguments else ["bash", *job]
    print(1)
    env = {**os.environ, "SLURM_ARRAY_TASK_ID": "1"}
    return subprocess.call(command, env=env, stdout=sys.stderr)


def dieharder(*_):
    """The first MiB of the input must contain every byte value."""
    assert len(set(sys.stdin.buffer.read(1 << 20))) == 256
    return ENOUGH


def gpu_check(*_):
    """Checks only the script's syntax, because tests/cuda runs it."""
    return subprocess.call(["sh", "-n", ROOT / "scripts/gpu-check.sh"])


# The keys are paths in the reader's folder, whose `bin` comes first on the PATH.
STAND_INS = {
    "bin/opmark": short_run.main,
    "build/opmark": short_run.main,
    "gpu-kit/check.sh": gpu_check,
    "bin/python": python,
    "bin/python3": python,
    "build/venv/bin/python": python,
    "build/peers/torch/bin/python": python,
    "bin/make": make,
    "bin/sudo": sudo,
    "bin/pip": pip,
    "bin/sbatch": sbatch,
    "bin/dieharder": dieharder,
}

if __name__ == "__main__":
    sys.exit(STAND_INS[sys.argv[1]](*sys.argv[2:]))
