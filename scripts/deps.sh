#!/bin/sh
# Installs the system packages that are missing for each purpose named: `deps.sh build test`.
set -eu
missing=""

need() {
    package=$1
    shift
    "$@" >/dev/null 2>&1 || missing="$missing $package"
}

has_header() {
    # shellcheck disable=SC2086
    echo "#include <$1>" | ${CC:-cc} ${CFLAGS:-} -E -
}

for purpose in "$@"; do case $purpose in
lint)
    need clang-format command -v clang-format
    need clang-tidy command -v clang-tidy
    ;;
test)
    need chromium command -v chromium
    ;;
arm)
    need clang command -v clang
    need binutils-aarch64-linux-gnu command -v aarch64-linux-gnu-ld
    need libc6-dev-arm64-cross test -e /usr/aarch64-linux-gnu/include/stdio.h
    need libgcc-12-dev-arm64-cross test -d /usr/lib/gcc-cross/aarch64-linux-gnu
    need qemu-user command -v qemu-aarch64
    ;;
fuzz)
    need clang command -v clang
    need libclang-rt-14-dev sh -c 'ls "$(clang -print-runtime-dir)"/libclang_rt.fuzzer*.a'
    ;;
slurm)
    need slurm-wlm command -v slurmctld
    ;;
peers)
    need libfftw3-dev has_header fftw3.h
    ;;
build)
    python=${PYTHON:-python3}
    need build-essential command -v "${CC:-cc}"
    need g++ command -v "${CXX:-c++}"
    need cmake command -v cmake
    need ninja-build command -v ninja
    need pkg-config command -v pkg-config
    need libcmocka-dev has_header cmocka.h
    need libcpuinfo-dev has_header cpuinfo.h
    need libhwloc-dev has_header hwloc.h
    need libjansson-dev has_header jansson.h
    need libjs-chart.js test -e /usr/share/javascript/chart.js/chart.min.js
    need libyajl-dev has_header yajl/yajl_parse.h
    need libyaml-dev has_header yaml.h
    need zlib1g-dev has_header zlib.h
    need python3-venv "$python" -c 'import ensurepip'
    need python3-dev "$python" -c \
        'import sysconfig; open(sysconfig.get_path("include") + "/Python.h")'
    ;;
esac done
[ -n "$missing" ] || exit 0

if ! command -v apt-get >/dev/null; then
    echo "Install your system's counterparts of these Debian packages:$missing" >&2
    exit 1
fi
echo "Installing:$missing"
sudo=$([ "$(id -u)" = 0 ] || echo sudo)
$sudo apt-get update -qq
# shellcheck disable=SC2086
$sudo env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $missing
