#!/bin/sh
# Runs the GPU tests and a short form of each suite, from the folder that gpu-kit.sh made. The
# results go to the file $1. Each step has a time limit, and they add up to eight minutes.
set -u
kit=$(dirname "$(realpath "$0")")
results=${1:-gpu-results.jsonl}
export LD_LIBRARY_PATH="${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}$kit:$kit/lib:${CUDA_HOME:-/usr/local/cuda}/lib64"
failed=""

step() {
    name=$1 seconds=$2
    shift 2
    echo "== $name"
    timeout -s INT -k 5 "$seconds" "$@" || failed="$failed, $name"
}

complaint=$(timeout 20 "$kit/test_gpu" "no test has this name" 2>&1)
[ $? != 2 ] || { echo "$complaint" >&2 && exit 2; }
[ ! -e "$results" ] || { echo "$results already exists; name another file." >&2 && exit 2; }
step "kernels" 40 env OPMARK_CHECK_BIG=1 "$kit/test_gpu"
if command -v compute-sanitizer >/dev/null; then
    # The tests ask for some errors, which the sanitizer would count.
    sanitizer="compute-sanitizer --error-exitcode 1 --report-api-errors no"
    # shellcheck disable=SC2086
    step "memcheck" 60 $sanitizer --tool memcheck "$kit/test_gpu"
    # shellcheck disable=SC2086
    step "racecheck" 60 $sanitizer --tool racecheck --kernel-name kns=2om "$kit/test_gpu" '*s_agree'
fi
step "every operator" 40 "$kit/opmark" run "$kit/every_operator.yaml" --device cuda -b opmark \
    --runs 2 --strict --summary --quiet
if "${PYTHON:-python3}" -c 'import numpy, pytest' 2>/dev/null; then
    step "Python" 30 env PYTHONPATH="$kit/python" "${PYTHON:-python3}" -m pytest -q \
        -p no:cacheprovider -c /dev/null "$kit/on_gpu.py"
fi
step "suites" 220 "$kit/opmark" run "${SUITE:-gpu-short}" --device cuda --time 0.02 \
    --output="$results"

[ -z "$failed" ] || { echo "Failed or out of time:${failed#,}" >&2 && exit 1; }
echo "All passed. The results are in $results."
