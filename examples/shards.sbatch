#!/bin/bash
# One shard of a run as a task of a job array. The arguments are the number of shards, a folder for
# the results, and those of `opmark run`:
#
#     job=$(sbatch --parsable --array=1-16 examples/shards.sbatch 16 results all -b opmark -b torch)
#     sbatch --dependency=afterany:$job --wrap 'opmark report results/*.jsonl -o report.html'
#
# A task that is requeued, or submitted again as in --array=3,7, goes on where it stopped.
#SBATCH --job-name=opmark
#SBATCH --nodes=1
#SBATCH --ntasks=1
#SBATCH --exclusive
#SBATCH --requeue
#SBATCH --open-mode=append
set -eu
shards=$1 folder=$2
shift 2
mkdir -p -- "$folder"
exec "${OPMARK:-opmark}" run --shard "$SLURM_ARRAY_TASK_ID/$shards" --resume --summary \
    --output="$folder/shard-$SLURM_ARRAY_TASK_ID.jsonl" "$@"
