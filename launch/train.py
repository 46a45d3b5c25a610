"""`dist-sstal train` for launchers: deepspeed, torchrun or srun."""

import sys

from dist_sstal.cli import main

main(["train", *sys.argv[1:]])
