#!/bin/sh
# Runs the GPU tests and a short form of each suite, from the folder that gpu-kit.sh made.
set -u
kit=$(dirname "$(realpath "$0")")
# The most valuable first. Each may take so many seconds, unless it is chosen with --only.
limits="kernels:90 operators:40 suites:170 aten:60 pytorch:150 frameworks:150 python:30 cumsum:90
    memcheck:90 racecheck:90"
all_steps=$(echo "$limits" | tr -d ':0-9' | xargs)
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
end=$(($(date +%s) + seconds))
deadline=$end stem=${results%.jsonl}
scratch=$(mktemp -d) || exit 2
trap 'rm -rf "$scratch"' EXIT
: >"$scratch/peers"

# 124 means out of time.
in_time() {
    left=$((deadline - $(date +%s)))
    [ $left -gt 0 ] || return 124
    timeout --foreground -s INT -k 5 $left "$@"
    status=$?
    [ $status = 0 ] || [ "$(date +%s)" -lt $deadline ] || return 124
    return $status
}

rows_of() {
    if [ "$1" = suites ]; then echo "$results"; else echo "$stem-$1.jsonl"; fi
}

# Runs the suite $2 into the step's file. Fails unless the backend $1 is ok in each of its cases.
run_suite() {
    own=$1 suite=$2 rows=$(rows_of "$step")
    shift 2
    "$kit/opmark" list "$suite" >"$scratch/cases" || return
    in_time "$kit/opmark" run "$suite" --device cuda --output="$rows" "$@"
    status=$?
    [ ! -e "$rows" ] ||
        awk -v own="$own" -v peers="$scratch/peers" -f "$kit/json.awk" -f "$kit/rows.awk" \
            "$scratch/cases" "$rows"
    judged=$?
    [ $status != 0 ] || { [ -e "$rows" ] && return $judged; } || return 1
    return $status
}

sanitize() {
    # The tests ask for some errors, which the sanitizer would count.
    in_time compute-sanitizer --error-exitcode 1 --report-api-errors no "$@"
}

run_tests() {
    in_time "$python" -m pytest -vs -p no:cacheprovider -c /dev/null "$kit/$1"
}

run_step() {
    briefly="--runs 2 --warmup 0 --summary --quiet"
    # shellcheck disable=SC2086
    case $1 in
    kernels) in_time env OPMARK_CHECK_BIG=1 "$kit/test_gpu" ;;
    operators) run_suite opmark "$kit/every_operator.yaml" -b opmark $briefly ;;
    suites)
        run_suite opmark "${SUITE:-gpu-short}" -b opmark -b torch -b cub -b curand -b cufft \
            --time 0.02
        ;;
    aten) run_suite torch "$kit/aten.yaml" -b torch $briefly ;;
    pytorch) run_tests torch_on_gpu.py ;;
    frameworks)
        # The ATen cases need PyTorch, for their reference.
        if [ -n "$(obstacle aten)" ]; then set --; else set -- "$kit/aten.yaml"; fi
        run_suite opmark "$kit/every_family.yaml" "$@" -b opmark -b cupy -b jax -b tensorflow \
            -b mxnet -b torch-compile $briefly
        ;;
    python) run_tests on_gpu.py ;;
    cumsum) run_suite opmark "$kit/cumsum.yaml" -b opmark -b torch --time 0.01 --summary ;;
    memcheck) sanitize --tool memcheck "$kit/test_gpu" ;;
    racecheck) sanitize --tool racecheck --kernel-name kns=2om "$kit/test_gpu" '*s_agree' ;;
    esac
}

# Prints why this machine cannot run a step, if it cannot.
obstacle() {
    case $1 in
    python) "$python" -c 'import numpy, pytest' 2>/dev/null || echo "$python lacks NumPy or pytest" ;;
    aten | pytorch)
        "$python" -c 'import pytest, torch; assert torch.cuda.is_available()' 2>/dev/null ||
            echo "$python lacks pytest, or a PyTorch with CUDA"
        ;;
    memcheck | racecheck)
        if ! command -v compute-sanitizer >/dev/null; then
            echo "compute-sanitizer is not on the PATH"
        elif sanitize "$kit/test_gpu" 'work_goes*' 2>&1 | grep -q "Device not supported"; then
            echo "compute-sanitizer does not support this device"
        fi
        ;;
    esac
}

summarise() {
    {
        echo "== targets, for an H100"
        set --
        for rows in "$results" "$(rows_of cumsum)"; do [ ! -e "$rows" ] || set -- "$@" "$rows"; done
        awk -f "$kit/json.awk" -f "$kit/targets.awk" /dev/null "$@"
        echo "== summary"
        cat "$scratch/peers" "$scratch/outcomes"
    } | tee -a "$stem.log"
}

complaint=$(in_time "$kit/test_gpu" "no test has this name" 2>&1)
case $? in 2 | 126 | 127) refuse "$complaint" ;; esac
for step in ${only:-$all_steps}; do
    [ ! -e "$(rows_of "$step")" ] || refuse "$(rows_of "$step") already exists; name another file."
done
: >"$scratch/outcomes"
trap 'echo "$step: interrupted" >>"$scratch/outcomes"; summarise; exit 130' HUP INT TERM

failed="" not_run=""
for entry in $limits; do
    step=${entry%:*} began=$(date +%s)
    case " ${only:-$all_steps} " in *" $step "*) ;; *) continue ;; esac
    echo "== $step" | tee -a "$stem.log"
    deadline=$((began + ${entry#*:}))
    [ -z "$only" ] && [ $deadline -lt $end ] || deadline=$end
    reason=$([ "$began" -ge $end ] || obstacle "$step")
    if [ -n "$reason" ]; then
        outcome="not run: $reason"
        not_run="$not_run $step"
        [ -z "$only" ] || failed="$failed $step"
    else
        echo 130 >"$scratch/status"
        { run_step "$step"; echo $? >"$scratch/status"; } 2>&1 | tee -a "$stem.log"
        case $(cat "$scratch/status") in
        0) outcome="passed in $(($(date +%s) - began)) s" ;;
        124) outcome="out of time; run it alone with --only $step" failed="$failed $step" ;;
        *) outcome=FAILED failed="$failed $step" ;;
        esac
    fi
    echo "$step: $outcome" | tee -a "$stem.log" >>"$scratch/outcomes"
done

summarise
if [ -n "$failed" ]; then
    echo "Failed, or could not finish:$failed" >&2
    exit 1
elif [ -n "$only$not_run" ] || [ -s "$scratch/peers" ]; then
    echo "opmark passed the steps that ran."
else
    echo "All passed."
fi
