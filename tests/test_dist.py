"""The wheel, the sdist and the repository each install into a fresh environment, and work there.

`make test` builds once, without optimisation: an sdist, and from it the wheel. `make test-dist`
makes all three installations as a user would.
"""

import json
import os
import re
import signal
import subprocess
import sys
import tarfile
import tomllib

import pytest
from shell import run, run_paths
from support import ROOT, listed

UNOPTIMISED = {
    "SKBUILD_CMAKE_BUILD_TYPE": "None",
    "CFLAGS": "-O0 -DOM_SANITIZED",
    "CMAKE_ARGS": "-DOPMARK_ISAS=baseline",
}
BUNDLED = {"libhwloc", "libjansson", "libudev", "libyajl", "libyaml"}
OF_EVERY_LINUX = {"libc", "libdl", "libm", "libpthread", "libz"}


def stem(library):
    return re.match("lib[a-z]+", library)[0]


def make_dist(folder, settings):
    """Builds below `folder`, so that a path which is left in a binary can be told."""
    env = {**os.environ, **settings, "TMPDIR": str(folder)}
    run(ROOT / "scripts/dist.sh", folder / "dist", env=env)
    return folder / "dist"


def install(source, folder):
    run(sys.executable, "-m", "venv", "--without-pip", folder)
    pip = (sys.executable, "-m", "pip", "--python", folder / "bin/python")
    run(*pip, "install", "--no-cache-dir", source)
    return folder


def use(venv, program, *arguments):
    """With the environment not even activated, and nothing else to find."""
    return run(venv / "bin" / program, *arguments, env={"PATH": "/nowhere"}, cwd=venv)


def results(venv, *arguments):
    report = json.loads(use(venv, "opmark", "run", *arguments, "--strict", "--format", "json"))
    interpreters = [each["python"] for each in report["runs"][0]["backends"] if "python" in each]
    assert all(path.startswith(str(venv)) for path in interpreters)
    return report["results"]


def check_quick_suite(venv, *flags):
    right = [cell for cell in results(venv, "quick", *flags) if cell["status"] == "ok"]
    for backend in ("opmark", "numpy"):
        ids = {cell["case"] for cell in right if cell["backend"] == backend}
        assert ids >= set(listed("quick"))


@pytest.fixture(scope="module")
def dist(tmp_path_factory):
    return make_dist(tmp_path_factory.mktemp("dist"), UNOPTIMISED)


@pytest.fixture(scope="module")
def venv(dist, tmp_path_factory):
    return install(*dist.glob("*-abi3-manylinux*.whl"), tmp_path_factory.mktemp("my venv"))


@pytest.fixture(scope="module")
def site(venv):
    return next(venv.glob("lib/*/site-packages"))


def binaries(site):
    files = [path for path in site.glob("opmark*/**/*") if path.is_file()]
    return [path for path in files if path.read_bytes().startswith(b"\x7fELF")]


def test_the_wheel_runs_the_quick_suite(venv):
    check_quick_suite(venv, "--runs", "1", "--warmup", "0")


def test_the_wheel_has_the_package_and_the_commands_module(venv, site):
    script = "import opmark; print(opmark.cumsum([1, 2, 3]))"
    assert use(venv, "python", "-c", script) == "[1 3 6]\n"
    backends = ("-b", "opmark-py", "-b", f"opmark@{site}/opmark/libopmark_bundled.so")
    found = results(venv, "cumsum/shape=99", *backends, "--runs", "1")
    assert [cell["status"] for cell in found] == ["ok", "ok"]


def test_the_wheel_ranks_functions_from_python(venv):
    script = """if True:
        import numpy as np, opmark
        found = opmark.bench([np.sum, lambda x: x @ np.ones(9), np.max], np.arange(9.0), runs=1)
        print(*(row["status"] for row in found.rows))"""
    assert use(venv, "python", "-c", script) == "ok ok wrong\n"


def test_the_wheel_serves_c_plugins_man_and_bash(venv):
    run("cc", "-fsyntax-only", "-I", venv / "include", ROOT / "examples/plugin.c")
    assert ".SS opmark run" in (venv / "share/man/man1/opmark.1").read_text()
    assert (venv / "share/bash-completion/completions/opmark").exists()


def test_a_closed_pipe_ends_the_command_quietly(venv):
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([venv / "bin/opmark", "list"], stdout=writer, check=False)
    os.close(writer)
    assert done.returncode == -signal.SIGPIPE


def test_the_wheel_loads_only_its_own_libraries(site):
    ours = [path for path in binaries(site) if path.parent.name != "opmark.libs"]
    loaded = re.findall(r"(\S+) => (.*)", run("ldd", *ours))
    from_outside = {stem(name) for name, place in loaded if not place.startswith(str(site))}
    assert from_outside <= OF_EVERY_LINUX
    assert {stem(path.name) for path in site.glob("opmark.libs/*")} == BUNDLED
    modules = sorted(path.name for path in site.glob("opmark/bin/*.so"))
    assert modules == ["opmark-library.so"]


def test_the_wheel_identifies_the_cpu_with_its_own_cpuinfo(venv, site):
    script = "import opmark; opmark.transpose([[1, 2]]); print(open('/proc/self/maps').read())"
    loaded = set(re.findall(r"/.*libcpuinfo.*", use(venv, "python", "-c", script)))
    assert loaded == {str(site / "opmark/libcpuinfo.so.0")}


def test_no_path_of_the_build_remains(dist, site):
    for path in binaries(site):
        assert all(folder.startswith("$ORIGIN") for folder in run_paths(path)), path
        assert not any(bytes(place) in path.read_bytes() for place in (dist.parent, ROOT)), path


def test_what_is_bundled_has_its_licence(site):
    (folder,) = site.glob("opmark-*.dist-info/licenses")
    texts = {path.name: path.read_text() for path in folder.iterdir()}
    assert {stem(name) for name in texts if name.startswith("lib")} == BUNDLED | {"libcpuinfo"}
    assert all("copyright" in text.lower() for text in texts.values())
    assert texts.keys() >= {"LICENSE", "chart.js.txt", "LGPL-2.1"}


@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="needs the repository")
def test_the_sdist_is_what_git_has(dist):
    """So what builds from the sdist also builds from a clone."""
    with tarfile.open(*dist.glob("*.tar.gz")) as sdist:
        packed = {name.split("/", 1)[1] for name in sdist.getnames()}
    known = run("git", "ls-files", "--cached", "--others", "--exclude-standard", cwd=ROOT)
    assert packed - {"PKG-INFO"} == {name for name in known.splitlines() if (ROOT / name).exists()}


def test_a_source_install_names_the_packages_that_it_needs(tmp_path):
    no_headers = ("-DCMAKE_FIND_ROOT_PATH=/nowhere", "-DCMAKE_FIND_ROOT_PATH_MODE_INCLUDE=ONLY")
    command = ["cmake", "-S", ROOT, "-B", tmp_path, *no_headers]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode != 0
    assert "libcpuinfo-dev" in done.stderr

    # CMake stops at the first, so pip's closing message has them all.
    lists = "".join((ROOT / folder / "CMakeLists.txt").read_text() for folder in ("lib", "tool"))
    needed = {"libjs-chart.js", *re.findall(r"opmark_dependency\(.* (\S+)\)", lists)}
    settings = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["scikit-build"]
    assert needed <= set(settings["messages"]["after-failure"].split())
    assert needed <= set((ROOT / "docs/guide/install.md").read_text().split())


@pytest.fixture(scope="module")
def real_dist(tmp_path_factory):
    return make_dist(tmp_path_factory.mktemp("real-dist"), {})


@pytest.mark.dist
@pytest.mark.parametrize("pattern", ["*.whl", "*.tar.gz"])
def test_a_real_distribution(real_dist, tmp_path, pattern):
    check_quick_suite(install(*real_dist.glob(pattern), tmp_path))


@pytest.mark.dist
def test_the_last_commit(tmp_path):
    check_quick_suite(install(f"git+{ROOT.as_uri()}", tmp_path))
