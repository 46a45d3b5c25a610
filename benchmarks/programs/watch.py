"""`watch FILE ONE_CORE MODULE ...` is `python -m MODULE ...`, watched.

It writes the peak memory to FILE, which on a GPU only the process itself can know.
"""

import os
import resource
import runpy
import sys
from pathlib import Path


def peak_bytes() -> int:
    """Allocated device memory if a GPU was used, and otherwise the resident set."""
    torch = sys.modules.get("torch")
    if torch and torch.cuda.is_initialized():
        return torch.cuda.max_memory_allocated()
    # getrusage would count what the parent held when it started this process.
    status = Path("/proc/self/status").read_text()
    if "VmHWM:" in status:  # some sandboxes leave it out
        return int(status.partition("VmHWM:")[2].split()[0]) << 10
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss << 10


if __name__ == "__main__":
    file, one_core, *sys.argv = sys.argv[1:]
    if int(one_core):
        os.environ.update(OMP_NUM_THREADS="1", MKL_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    try:
        runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
    finally:
        Path(file).write_text(str(peak_bytes()))
