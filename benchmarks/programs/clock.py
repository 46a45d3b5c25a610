"""A clock for work that may be on a GPU, which does not itself import torch."""

import sys
import time


def now() -> float:
    """The time once the device has done all that it was given."""
    torch = sys.modules.get("torch")
    if torch and torch.cuda.is_initialized():
        torch.cuda.synchronize()
    return time.perf_counter()
