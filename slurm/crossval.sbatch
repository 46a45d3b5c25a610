#!/usr/bin/env bash
# Shares the runs of a cross-validation among a job array. The last part to end writes the result:
#   sbatch --array=1-10 --gpus=1 --cpus-per-task=4 slurm/crossval.sbatch --data DATA --out DIR
#SBATCH --job-name=dist-sstal-crossval
#SBATCH --array=1-5
#SBATCH --signal=USR1@120
#SBATCH --requeue
#SBATCH --open-mode=append
trap : USR1

# The rest is as for an ablation. Slurm runs a copy of this file, but knows where it came from.
folder=$(scontrol show job "$SLURM_JOB_ID" | sed -n 's|^ *Command=\(.*\)/[^/]*\.sbatch.*|\1|p;T;q')
sstal_command=crossval
source "${folder:-$(dirname "$0")}/ablate.sbatch"
