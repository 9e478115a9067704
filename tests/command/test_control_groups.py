"""Limits on CPUs and memory. The control groups are made up, in a mount namespace of the test's."""

import json
import os
import subprocess
import sys

import pytest
from support import BUILD, ENVIRONMENT, OPMARK

FREE = {k: v for k, v in ENVIRONMENT.items() if not k.startswith(("OMP_", "OPMARK_NUM"))}
FREE["PYTHONPATH"] = str(BUILD / "python")
LIBRARY_THREADS = (sys.executable, "-c", "import opmark; print(opmark.get_num_threads())")
DISGUISE = 'for f in cgroup mountinfo; do mount --bind "$0/$f" /proc/$$/$f || exit; done; exec "$@"'
QUOTAS = {
    1: {"cpu.cfs_quota_us": 150000, "cpu.cfs_period_us": 100000},
    2: {"cpu.max": "150000 100000"},
}

needs_two_cpus = pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="needs two CPUs")


def output(*command, **variables):
    return subprocess.check_output(list(map(str, command)), env={**FREE, **variables}, text=True)


def results(before, *arguments, **variables):
    run = (OPMARK, "run", *arguments, "-b", "opmark", "--runs", 1, "--format", "json", "-q")
    return json.loads(output(*before, *run, **variables))["results"]


@pytest.fixture(params=[1, 2], ids=["v1", "v2"])
def version(request):
    return request.param


@pytest.fixture
def in_job(tmp_path, version):
    """Gives the start of a command that runs in the group job/step, where job has these files."""

    def enter(files):
        (tmp_path / "tree/job/step").mkdir(parents=True)
        for name, text in files.items():
            (tmp_path / "tree/job" / name).write_text(f"{text}\n")
        group, kind = ("3:cpu,memory", "cgroup") if version == 1 else ("0:", "cgroup2")
        (tmp_path / "cgroup").write_text(f"{group}:/job/step\n")
        mount = f"1 0 0:1 / {tmp_path}/tree rw - {kind} none rw,cpu,memory\n"
        (tmp_path / "mountinfo").write_text(mount)
        start = ("unshare", "--map-root-user", "--mount", "sh", "-c", DISGUISE, tmp_path)
        if subprocess.run([*start, "true"], capture_output=True, check=False).returncode != 0:
            pytest.skip("needs a mount namespace")
        return start

    return enter


@pytest.fixture
def wide_suite(tmp_path):
    path = tmp_path / "wide.yaml"
    path.write_text("{threads: [16], cases: [cumsum/shape=9]}")
    return path


@needs_two_cpus
@pytest.mark.needs_package
def test_a_quota_bounds_the_library(in_job, version):
    start = in_job(QUOTAS[version])
    assert output(*start, *LIBRARY_THREADS) == "1\n"
    assert output(*start, *LIBRARY_THREADS, OPMARK_NUM_THREADS="3") == "3\n"


@needs_two_cpus
@pytest.mark.needs_package
def test_affinity_and_openmps_variables_bound_the_library():
    unbounded = output(*LIBRARY_THREADS)
    assert output("taskset", "-c", min(os.sched_getaffinity(0)), *LIBRARY_THREADS) == "1\n"
    assert output(*LIBRARY_THREADS, OMP_NUM_THREADS="1,4") == "1\n"
    assert output(*LIBRARY_THREADS, OMP_THREAD_LIMIT="1") == "1\n"
    assert output(*LIBRARY_THREADS, OMP_NUM_THREADS="1", OPMARK_NUM_THREADS="3") == "3\n"
    for no_bound in ("", "0", "many", "99999"):
        assert output(*LIBRARY_THREADS, OMP_NUM_THREADS=no_bound) == unbounded


@needs_two_cpus
def test_a_quota_bounds_a_suites_threads(in_job, version, wide_suite):
    start = in_job(QUOTAS[version])
    assert [cell["threads"] for cell in results(start, wide_suite)] == [1]
    (asked,) = results(start, wide_suite, "--threads", 2)
    assert (asked["threads"], asked["oversubscribed"]) == (2, True)


@needs_two_cpus
def test_omp_num_threads_bounds_a_suites_threads(wide_suite):
    assert [cell["threads"] for cell in results((), wide_suite, OMP_NUM_THREADS="1")] == [1]
    (asked,) = results((), wide_suite, "--threads", 2, OMP_NUM_THREADS="1")
    assert (asked["threads"], asked["threads_in_force"]) == (2, 2)


def test_a_groups_memory_limit_bounds_what_is_run(in_job, version):
    start = in_job({"memory.limit_in_bytes" if version == 1 else "memory.max": 50_000_000})
    small, large = results(start, "cumsum/shape=100", "cumsum/shape=10000000")
    assert (small["status"], large["status"]) == ("ok", "skipped")
    assert large["reason"].endswith("50.0 MB is available to this job or container (its cgroup)")


@pytest.mark.needs_package  # and a build without sanitizers, which map terabytes
@pytest.mark.parametrize("flag", "vd")
def test_a_ulimit_bounds_each_process_and_not_their_sum(flag):
    start = ("sh", "-c", f'ulimit -{flag} 100000 && exec "$@"', "-")
    cases = (f"transpose/shape=1000x{columns}" for columns in (6000, 15000, 50000))
    fits, large, vast = results(start, *cases)
    assert [cell["status"] for cell in (fits, large, vast)] == ["ok", "skipped", "skipped"]
    assert "in its worker" in large["reason"]
    assert "in the command" in vast["reason"]
    assert all(f"available (ulimit -{flag} is 102 MB)" in c["reason"] for c in (large, vast))
