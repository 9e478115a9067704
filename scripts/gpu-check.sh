#!/bin/sh
# Runs the GPU tests and a short form of each suite, from the folder that gpu-kit.sh made.
set -u
kit=$(dirname "$(realpath "$0")")
all_steps="kernels operators python suites memcheck racecheck"
python=${PYTHON:-python3}

refuse() {
    echo "$1" >&2
    exit 2
}

usage="usage: check.sh [--seconds N] [--only STEP]... [RESULTS]
       check.sh --exec COMMAND...
The steps are: $all_steps"

# pip's CUDA libraries go before the toolkit's, as PyTorch fails on an older nvJitLink than its own.
from_pip=$("$python" -c 'import glob, sys
for path in filter(None, sys.path):
    for folder in sorted(glob.glob(glob.escape(path) + "/nvidia/*/lib")):
        print(folder, end=":")' 2>/dev/null)
toolkit=${CUDA_HOME:-/usr/local/cuda}/lib64
export LD_LIBRARY_PATH="$kit:$kit/lib:$from_pip${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}$toolkit"
export PYTHONPATH="$kit/python${PYTHONPATH:+:$PYTHONPATH}"
export PYTHONUNBUFFERED=1 PATH="$kit:$PATH"
[ -z "${PYTHON:-}" ] || export OPMARK_PYTHON="$PYTHON"

seconds=540 only="" results=gpu-results.jsonl
while [ $# -gt 0 ]; do
    case $1 in
    --exec) shift && exec "$@" ;;
    --seconds)
        case ${2:-} in "" | 0* | *[!0-9]*) refuse "$usage" ;; esac
        seconds=$2 && shift
        ;;
    --only)
        case " $all_steps " in *" ${2:-none} "*) ;; *) refuse "$usage" ;; esac
        only="$only $2" && shift
        ;;
    -*) refuse "$usage" ;;
    *) results=$1 ;;
    esac
    shift
done
deadline=$(($(date +%s) + seconds))
scratch=$(mktemp -d) || exit 2
trap 'rm -rf "$scratch"' EXIT
trap 'exit 130' INT TERM
: >"$scratch/peers"

# 124 means out of time.
in_time() {
    left=$((deadline - $(date +%s)))
    [ $left -gt 0 ] || return 124
    timeout -s INT -k 5 $left "$@"
    status=$?
    [ $status = 0 ] || [ "$(date +%s)" -lt $deadline ] || return 124
    return $status
}

# Runs the suite $1 into the file $2. Fails unless opmark is ok in each of its cases.
run_suite() {
    suite=$1 rows=$2
    shift 2
    "$kit/opmark" list "$suite" >"$scratch/cases" || return
    in_time "$kit/opmark" run "$suite" --device cuda --output="$rows" "$@"
    status=$?
    [ ! -e "$rows" ] || awk -v peers="$scratch/peers" -f "$kit/rows.awk" "$scratch/cases" "$rows"
    judged=$?
    [ $status != 0 ] || { [ -e "$rows" ] && return $judged; } || return 1
    return $status
}

sanitize() {
    # The tests ask for some errors, which the sanitizer would count.
    in_time compute-sanitizer --error-exitcode 1 --report-api-errors no "$@"
}

run_step() {
    case $1 in
    kernels) in_time env OPMARK_CHECK_BIG=1 "$kit/test_gpu" ;;
    operators)
        run_suite "$kit/every_operator.yaml" "$scratch/operators.jsonl" -b opmark --runs 2 \
            --warmup 0 --summary --quiet
        ;;
    python) in_time "$python" -m pytest -q -p no:cacheprovider -c /dev/null "$kit/on_gpu.py" ;;
    suites) run_suite "${SUITE:-gpu-short}" "$results" --time 0.02 ;;
    memcheck) sanitize --tool memcheck "$kit/test_gpu" ;;
    racecheck) sanitize --tool racecheck --kernel-name kns=2om "$kit/test_gpu" '*s_agree' ;;
    esac
}

# Prints why this machine cannot run a step, if it cannot.
obstacle() {
    case $1 in
    python) "$python" -c 'import numpy, pytest' 2>/dev/null || echo "$python lacks NumPy or pytest" ;;
    memcheck | racecheck)
        if ! command -v compute-sanitizer >/dev/null; then
            echo "compute-sanitizer is not on the PATH"
        elif sanitize "$kit/test_gpu" 'work_goes*' 2>&1 | grep -q "Device not supported"; then
            echo "compute-sanitizer does not support this device"
        fi
        ;;
    esac
}

complaint=$(in_time "$kit/test_gpu" "no test has this name" 2>&1)
case $? in 2 | 126 | 127) refuse "$complaint" ;; esac
case " ${only:-$all_steps} " in
*" suites "*) [ ! -e "$results" ] || refuse "$results already exists; name another file." ;;
esac

failed="" not_run=""
for step in $all_steps; do
    case " ${only:-$all_steps} " in *" $step "*) ;; *) continue ;; esac
    echo "== $step"
    reason=$(obstacle "$step")
    if [ -n "$reason" ]; then
        outcome="not run: $reason"
        not_run="$not_run $step"
        [ -z "$only" ] || failed="$failed $step"
    else
        began=$(date +%s)
        run_step "$step"
        case $? in
        0) outcome="passed in $(($(date +%s) - began)) s" ;;
        124) outcome="out of time; run it alone with --only $step" failed="$failed $step" ;;
        *) outcome=FAILED failed="$failed $step" ;;
        esac
    fi
    echo "$step: $outcome" >>"$scratch/outcomes"
done

echo "== summary"
cat "$scratch/peers" "$scratch/outcomes"
if [ -n "$failed" ]; then
    echo "Failed, or could not finish:$failed" >&2
    exit 1
elif [ -n "$only$not_run" ] || [ -s "$scratch/peers" ]; then
    echo "opmark passed the steps that ran."
else
    echo "All passed."
fi
