#!/bin/sh
# Gathers from the build in $1 all that `check.sh` needs into the folder $2, for a machine that has
# a GPU but neither a network nor our dependencies.
set -eu
build=$1 kit=$2
rm -rf "$kit"
mkdir -p "$kit/lib" "$kit/python/opmark"
cp "$build/opmark" "$build/tests/cuda/test_gpu" "$kit"
for module in libopmark_cuda opmark-gpu opmark-cub opmark-cufft opmark-curand; do
    [ -e "$build/$module.so" ] || { echo "The build has no $module.so; it needs nvcc." >&2 && exit 1; }
    cp "$build/$module.so" "$kit"
done
cp -L "$build"/python/opmark/*.py "$build"/python/opmark/*.so "$kit/python/opmark"
cp scripts/gpu-check.sh "$kit/check.sh"
cp tests/cuda/on_gpu.py tests/command/every_operator.yaml "$kit"

# The C and C++ runtimes and CUDA's own libraries are the other machine's.
ldd "$kit/opmark" "$kit/test_gpu" | awk '$2 == "=>" && $3 ~ /^\// { print $3 }' | sort -u |
    grep -Ev '/lib(c|m|dl|rt|pthread|gcc_s|stdc\+\+)\.so' | xargs -I{} cp -L {} "$kit/lib"
du -sh "$kit"
