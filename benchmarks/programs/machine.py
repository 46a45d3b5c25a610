"""Print the device and its rate of matrix products, as JSON."""

import json
import platform
from collections.abc import Callable
from pathlib import Path

import torch

from benchmarks.programs.clock import now
from dist_sstal.cluster.device import current_device, wants_bf16


def flops(dtype: torch.dtype, device: torch.device, clock: Callable[[], float] = now) -> float:
    size, repeats = (8192, 10) if device.type == "cuda" else (1536, 1)
    a, b, product = torch.randn(3, size, size, dtype=dtype, device=device)

    def seconds() -> float:
        began = clock()
        for _ in range(repeats):
            torch.mm(a, b.T, out=product)
        return clock() - began

    return 2 * size**3 * repeats / min(seconds() for _ in range(6))


def name(device: torch.device) -> str:
    if device.type == "cuda":
        return torch.cuda.get_device_name(device)
    model = Path("/proc/cpuinfo").read_text().partition("model name")[2].partition("\n")[0]
    return model.strip("\t: ") or platform.machine()


if __name__ == "__main__":
    device = current_device()
    rates = {}
    rates["fp32"] = flops(torch.float32, device)
    if wants_bf16("auto", device):
        rates["bf16"] = flops(torch.bfloat16, device)
    about = {"name": name(device), "cuda": device.type == "cuda", "torch": torch.__version__}
    print(json.dumps(about | {"flops": rates}))
