#!/bin/sh
# Unpacks Debian's arm64 builds of opmark's libraries into a folder, leaving the system as it is.
set -eu
mkdir -p "$1/apt/lists/partial"
cd "$1"
arm_apt() {
    apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o APT::Sandbox::User="$(id -un)" \
        -o Dir::State::Lists="$PWD/apt/lists" -o Dir::State::Status=/dev/null \
        -o Dir::Cache="$PWD/apt" "$@"
}
arm_apt update
arm_apt download libcmocka-dev libcmocka0 libcpuinfo-dev libcpuinfo0 libjansson-dev \
    libjansson4 libyaml-dev libyaml-0-2 libyajl-dev libyajl2 libhwloc-dev libhwloc15 libudev1 \
    zlib1g-dev zlib1g
for package in ./*.deb; do
    dpkg-deb --extract "$package" .
done
rm -r apt ./*.deb
# Debian 12 keeps zlib in /lib, behind a link that would lead out of this folder.
libraries=usr/lib/aarch64-linux-gnu
[ ! -d lib ] || cp -a lib/aarch64-linux-gnu/. $libraries
ln -sf libz.so.1 $libraries/libz.so
touch .complete
