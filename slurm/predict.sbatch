#!/usr/bin/env bash
# Finds actions, in one process:
#   sbatch --gpus=1 --cpus-per-task=4 slurm/predict.sbatch INPUT --model RUN --out FILE
#SBATCH --job-name=dist-sstal-predict
#SBATCH --open-mode=append

# The command comes from the submitter's PATH, or else from the .venv of this script's checkout.
checkout=$(scontrol show job "$SLURM_JOB_ID" | sed -n 's|^ *Command=\(.*\)/slurm/.*\.sbatch.*|\1|p;T;q')
PATH=$PATH:${checkout:-$SLURM_SUBMIT_DIR}/.venv/bin
exec dist-sstal predict "$@"
