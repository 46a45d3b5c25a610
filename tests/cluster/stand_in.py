"""In place of `dist-sstal`, for tests of what the batch scripts do around it."""

import os
import sys
import time
from pathlib import Path

from dist_sstal.training.preemption import EXIT_STOPPED, listening

task = os.environ.get("SLURM_ARRAY_TASK_ID") or os.environ["SLURM_PROCID"]
attempt = os.environ.get("SLURM_RESTART_COUNT", "0")
with listening() as warned:
    Path(f"began-{attempt}-{task}").write_text(" ".join(sys.argv[1:]))
    while "--wait" in sys.argv and attempt == "0" and not Path("release").exists():
        if warned.is_set():
            time.sleep(1)  # saving
            Path(f"saved-{task}").touch()
            time.sleep(1)  # agreeing with the other ranks
            sys.exit(EXIT_STOPPED)
        time.sleep(0.1)
sys.exit(2 if "--fail" in sys.argv else 0)
