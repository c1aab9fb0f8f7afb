#!/bin/bash
#SBATCH --job-name=mbefit
#SBATCH --time=04:00:00
#SBATCH --cpus-per-task=1
#
# Runs one mbefit job as a Slurm array, and merges it once every task has succeeded:
#
#   sbatch --array=0-7 --gres=gpu:1 examples/slurm.sh OUT sweep DATA --grid sigma=1e-3:1:64:log
#
# `fit` and `recover` run the same way. OUT must be a folder that all nodes share, and mbefit must be on the PATH.
# After a time limit or a failed node, submit the same line again: finished chunks are kept.
set -euo pipefail

if (($# < 2)) || [[ -z ${SLURM_ARRAY_JOB_ID:-} ]]; then
    echo "usage: sbatch --array=0-7 slurm.sh OUT COMMAND [ARGUMENTS...]" >&2
    exit 2
fi
out=$1
shift

# The first task queues the merge, which waits for the whole array and needs no GPU.
if ((SLURM_ARRAY_TASK_ID == SLURM_ARRAY_TASK_MIN)); then
    sbatch --job-name=mbefit-merge --time=01:00:00 --partition="$SLURM_JOB_PARTITION" \
        ${SLURM_JOB_ACCOUNT:+--account="$SLURM_JOB_ACCOUNT"} \
        --dependency="afterok:$SLURM_ARRAY_JOB_ID" --kill-on-invalid-dep=yes /dev/stdin "$out" <<'MERGE'
#!/bin/bash
exec mbefit merge -- "$1"
MERGE
fi

exec mbefit "$@" --out="$out" --shard slurm --threads "${SLURM_CPUS_PER_TASK:-1}"
