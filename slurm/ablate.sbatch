#!/usr/bin/env bash
# Shares the runs of the ablation tables among a job array. The last part to end writes the tables:
#   sbatch --array=1-8 --gpus=1 --cpus-per-task=4 slurm/ablate.sbatch --data DATA --out DIR
#SBATCH --job-name=dist-sstal-ablate
#SBATCH --array=1-4
#SBATCH --signal=USR1@120
#SBATCH --requeue
#SBATCH --open-mode=append
trap : USR1
job=${SLURM_ARRAY_JOB_ID}_$SLURM_ARRAY_TASK_ID  # the bare id may mean the whole array

# The command comes from the submitter's PATH, or else from the .venv of this script's checkout.
checkout=$(scontrol show job "$SLURM_JOB_ID" | sed -n 's|^ *Command=\(.*\)/slurm/.*\.sbatch.*|\1|p;T;q')
PATH=$PATH:${checkout:-$SLURM_SUBMIT_DIR}/.venv/bin
unset RANK LOCAL_RANK WORLD_SIZE SLURM_NTASKS_PER_{NODE,GPU,TRES}  # a part is one process

# The highest index is the number of parts, so --array=3,8 runs those two of eight again.
first=$((SLURM_ARRAY_TASK_MIN > 0))
part=$((SLURM_ARRAY_TASK_ID + 1 - first))/$((SLURM_ARRAY_TASK_MAX + 1 - first))

# crossval.sbatch runs this file with its own command.
srun --nodes=1 --ntasks=1 ${SLURM_CPUS_PER_TASK:+"--cpus-per-task=$SLURM_CPUS_PER_TASK"} \
    dist-sstal "${sstal_command:-ablate}" --part "$part" "$@" &
step=$!
trap 'kill -USR1 $step 2>/dev/null' USR1 TERM
while kill -0 $step 2>/dev/null; do wait $step; done  # each signal interrupts the wait
wait $step
status=$?

# 75: saved and stopped. 138: warned before it could listen. A cancelled job is not RUNNING.
if [[ $status =~ ^(75|138)$ && $(squeue --noheader --jobs="$job" --format=%T) == RUNNING ]]; then
    echo "dist-sstal: Requeueing job $job." >&2
    scontrol requeue "$job"
fi
exit $status
