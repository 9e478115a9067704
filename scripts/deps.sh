#!/bin/sh
# Installs the system packages that are missing: `deps.sh build`, `peers` or `lint`.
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

if [ "$1" = lint ]; then
    need clang-format command -v clang-format
    need clang-tidy command -v clang-tidy
elif [ "$1" = peers ]; then
    need libfftw3-dev has_header fftw3.h
else
    python=${PYTHON:-python3}
    need build-essential command -v "${CC:-cc}"
    need cmake command -v cmake
    need ninja-build command -v ninja
    need pkg-config command -v pkg-config
    need libcmocka-dev has_header cmocka.h
    need libhwloc-dev has_header hwloc.h
    need libjansson-dev has_header jansson.h
    need libpthreadpool-dev has_header pthreadpool.h
    need libyajl-dev has_header yajl/yajl_parse.h
    need libyaml-dev has_header yaml.h
    need zlib1g-dev has_header zlib.h
    need python3-venv "$python" -c 'import ensurepip'
    need python3-dev "$python" -c \
        'import sysconfig; open(sysconfig.get_path("include") + "/Python.h")'
fi
[ -n "$missing" ] || exit 0

if ! command -v apt-get >/dev/null; then
    echo "Install your system's counterparts of these Debian packages:$missing" >&2
    exit 1
fi
echo "Installing:$missing"
sudo=$([ "$(id -u)" = 0 ] || echo sudo)
$sudo apt-get update -qq
# shellcheck disable=SC2086
$sudo env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq $missing
