#!/bin/sh
# Writes an sdist into the folder $1, and a wheel that is built from it and needs only the C library.
# `make dist` sets up build/venv for it.
set -eu
out=$(realpath -m "$1")
cd "$(dirname "$0")/.."
PATH=$PWD/build/venv/bin:$PATH
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
python -m pip install --quiet --disable-pip-version-check 'auditwheel>=6.4' build patchelf wheel

# Without OpenMP there is no module for MKL or FFTW. Their licences, and CUDA's, do not allow bundling.
python -m build --outdir "$work" -Ccmake.define.OPMARK_CUDA=OFF \
    -Ccmake.define.CMAKE_DISABLE_FIND_PACKAGE_OpenMP=ON
python -m auditwheel repair --wheel-dir "$work/repaired" "$work"/*.whl
python -m wheel unpack --dest "$work/unpacked" "$work"/repaired/*.whl

# Each bundled library gets its Debian package's terms, with the common licences that they cite.
licences=$(echo "$work"/unpacked/*/*.dist-info/licenses)
for library in "$work"/unpacked/*/opmark.libs/* "$work"/unpacked/*/opmark/libcpuinfo.so.0; do
    original=$(basename "$library" | sed -E 's/-[0-9a-f]{8}\./\./')
    owners=$(dpkg-query --search "/*/$original")
    package=${owners%%:*}
    terms=/usr/share/doc/$package/copyright
    {
        dpkg-query --show --showformat='${source:Package} ${source:Version}\n' "$package" |
            sed -n "1s/^/$original was built from the source package /p"
        cat "$terms"
    } >"$licences/$package.txt"
    grep -oE '/usr/share/common-licenses/[A-Za-z0-9.-]*[A-Za-z0-9]' "$terms" | sort -u |
        xargs -I{} cp -L {} "$licences"
done

mkdir -p "$out"
python -m wheel pack --dest-dir "$out" "$work"/unpacked/*
mv "$work"/*.tar.gz "$out"
