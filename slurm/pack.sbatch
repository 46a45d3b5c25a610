#!/usr/bin/env bash
# Packs features on one node:
#   sbatch --cpus-per-task=16 slurm/pack.sbatch --features DIR --annotations FILE --out DATA
#SBATCH --job-name=dist-sstal-pack
#SBATCH --open-mode=append

# The command comes from the submitter's PATH, or else from the .venv of this script's checkout.
checkout=$(scontrol show job "$SLURM_JOB_ID" | sed -n 's|^ *Command=\(.*\)/slurm/.*\.sbatch.*|\1|p;T;q')
PATH=$PATH:${checkout:-$SLURM_SUBMIT_DIR}/.venv/bin
exec dist-sstal pack "$@"
