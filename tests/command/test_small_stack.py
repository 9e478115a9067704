"""The command and its native workers need little stack."""

import resource

from support import cells


def test_every_operator_runs_with_ulimit_s_256():
    def limit():
        resource.setrlimit(resource.RLIMIT_STACK, (256 << 10, 256 << 10))

    large = ["fftn/shape=512x512", "transpose/shape=999x777", "cumsum/shape=999x777"]
    flags = ("-b", "opmark", "--runs", 1, "--warmup", 0, "--threads", 2)
    results = cells("every-operator", *large, *flags, preexec_fn=limit)
    assert len(results) > 35
    assert [cell for cell in results if cell["status"] != "ok"] == []
