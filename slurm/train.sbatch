#!/usr/bin/env bash
# Trains with one rank for each GPU (as many on every node), or without GPUs for each task:
#   sbatch --nodes=2 --gpus-per-node=8 --cpus-per-gpu=4 slurm/train.sbatch --data DATA --out RUN
#SBATCH --job-name=dist-sstal
#SBATCH --signal=USR1@120
#SBATCH --requeue
#SBATCH --open-mode=append
trap : USR1
job=$SLURM_JOB_ID

# The command comes from the submitter's PATH, or else from the .venv of this script's checkout.
checkout=$(scontrol show job "$SLURM_JOB_ID" | sed -n 's|^ *Command=\(.*\)/slurm/.*\.sbatch.*|\1|p;T;q')
PATH=$PATH:${checkout:-$SLURM_SUBMIT_DIR}/.venv/bin
unset MASTER_ADDR MASTER_PORT RANK LOCAL_RANK WORLD_SIZE  # the ranks take these from the job

layout=(${SLURM_CPUS_PER_TASK:+"--cpus-per-task=$SLURM_CPUS_PER_TASK"})
if ((gpus = ${SLURM_GPUS_ON_NODE:-0})); then
    # Each rank sees all of its node's GPUs, as NCCL needs, and gets an equal share of the cores.
    # srun also reads the job's requests from these variables, and refuses them beside its flags.
    unset SLURM_GPUS SLURM_GPUS_PER_{NODE,SOCKET,TASK} SLURM_{GPU,TRES}_BIND SLURM_TRES_PER_TASK
    unset SLURM_NTASKS_PER_{GPU,TRES,SOCKET} SLURM_CPUS_PER_{GPU,TASK}
    layout=("--ntasks=$((SLURM_JOB_NUM_NODES * gpus))" "--ntasks-per-node=$gpus")
    layout+=("--gres=gpu:$gpus" --gpu-bind=none)
    cores=$((SLURM_CPUS_ON_NODE / gpus))
    if ((cores)); then layout+=("--cpus-per-task=$cores"); else layout+=(--overcommit); fi
fi

# When one rank exits, the others get a minute: killing them at once would hide their status.
srun --kill-on-bad-exit=0 --wait=60 "${layout[@]}" dist-sstal train "$@" &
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
