#!/usr/bin/env bash
# sbatch --nodes=2 --ntasks-per-node=8 --gpus-per-node=8 slurm/train.sbatch --data DATA --out RUN
#SBATCH --job-name=dist-sstal
#SBATCH --open-mode=append
set -euo pipefail
exec srun --kill-on-bad-exit python -m dist_sstal train "$@"
