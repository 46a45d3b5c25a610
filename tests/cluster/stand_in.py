"""In place of `dist-sstal`, for tests of what the batch scripts do around it."""

import os
import sys
import time
from pathlib import Path

from dist_sstal.cluster.preemption import EXIT_STOPPED, listening

task = os.environ.get("SLURM_ARRAY_TASK_ID") or os.environ["SLURM_PROCID"]
attempt = os.environ.get("SLURM_RESTART_COUNT", "0")
with listening() as warned:
    Path(f"began-{attempt}-{task}").write_text(" ".join(sys.argv[1:]))
    waits = "--wait" in sys.argv and attempt == "0"
    while waits and not warned.is_set() and not Path("release").exists():
        time.sleep(0.1)
    if warned.is_set():
        time.sleep(1)
        Path(f"saved-{task}").touch()
time.sleep(2 if warned.is_set() and task == "0" else 0)  # the main rank is the last to leave
sys.exit(EXIT_STOPPED if warned.is_set() else 2 if "--fail" in sys.argv else 0)
