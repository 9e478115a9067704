#!/bin/sh
# Gathers from the build in $1 all that `check.sh` needs into the folder $2, for a machine that has
# a GPU but neither a network nor our dependencies. The CUDA modules come from $3, if it is given.
set -eu
build=$1 kit=$2 modules=${3:-$1}
root=$(dirname "$(realpath "$0")")/..
if [ ! -e "$modules/libopmark_cuda.so" ]; then
    echo "The build has no libopmark_cuda.so; it needs nvcc." >&2
    exit 1
elif [ -e "$kit" ] && [ ! -e "$kit/check.sh" ] && [ -n "$(ls -A "$kit")" ]; then
    echo "$kit exists and is no kit; name another folder." >&2
    exit 1
fi

# Results that were written into an earlier kit stay.
rm -rf "${kit:?}/lib" "$kit/python" "$kit"/*.so
mkdir -p "$kit/lib" "$kit/python"
cp "$root/scripts/gpu-check.sh" "$kit/check.sh"
cp "$root/scripts/gpu-rows.awk" "$kit/rows.awk"
cp "$root/scripts/gpu-targets.awk" "$kit/targets.awk"
cp "$root/scripts/gpu-json.awk" "$kit/json.awk"
for file in tests/cuda/on_gpu.py tests/cuda/torch_on_gpu.py tests/cuda/aten.yaml \
    examples/triton_plugin.py; do
    cp "$root/$file" "$kit"
done
echo '[every-operator]' >"$kit/every_operator.yaml"
echo '[cumsum]' >"$kit/cumsum.yaml"
echo '[transpose/shape=40x30, cumsum/shape=30x20, lt/shape=8x8, random_normal/shape=4000,
  BilinearSampler/shape=2x2x8x8, rfftn/shape=4x6]' >"$kit/every_family.yaml"
cp "$build/opmark" "$build/tests/cuda/test_gpu" "$kit"
for module in libopmark_cuda opmark-gpu opmark-cub opmark-cufft opmark-curand; do
    [ ! -e "$modules/$module.so" ] || cp "$modules/$module.so" "$kit"
done
cp -RL "$build/python/opmark" "$kit/python"
rm -rf "$kit/python/opmark/__pycache__"

# The C and C++ runtimes and CUDA's own libraries are the other machine's.
theirs='c|m|dl|rt|pthread|gcc_s|stdc\+\+|cufft|curand|nvJitLink|nvrtc|opmark_bundled'
ldd "$kit/opmark" "$kit/test_gpu" "$kit"/*.so "$kit"/python/opmark/*.so |
    sed -n 's|.* => \(/.*\) (0x.*|\1|p' | sort -u | grep -Ev "/lib($theirs)\.so" |
    xargs -d '\n' cp -L -t "$kit/lib"
du -sh "$kit"
