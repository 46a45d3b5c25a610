"""The device that this process computes on, and its precision."""

import functools
import warnings

import torch

from dist_sstal.cluster.place import own_place
from dist_sstal.errors import UserError, tell

CPU = torch.device("cpu")
_OTHER_BUILD = (
    "Install a torch that suits it: `make install TORCH=cu126` for a V100 or a driver before "
    "CUDA 13."
)
_OTHER_GPU = "Name a free GPU in CUDA_VISIBLE_DEVICES."
_training_device: torch.device | None = None


def choose_device(asked: str = "auto") -> torch.device:
    """The device for `--device` in work that a CPU can do too: `auto` says why it falls back."""
    device, fault = _examine(asked)
    if fault and asked == "cuda":
        raise _refusal(fault)
    if fault:
        _tell_once(f"{fault} Until then, the CPU is used.")
    return device


def settle_device(asked: str) -> torch.device:
    """Decide the device that this process trains on, once. A GPU that fails is never replaced."""
    global _training_device
    if _training_device is None:
        device, fault = _examine(asked)
        if fault:
            raise _refusal(fault)
        _training_device = device
    elif asked not in ("auto", _training_device.type):
        raise UserError(
            f"This process has trained on {_training_device.type}, and DeepSpeed cannot change "
            f"its device. Start a new process for --device {asked}."
        )
    return _training_device


def current_device() -> torch.device:
    """The device that this process trains on or, if it does not train, the one `auto` picks."""
    return _training_device or choose_device()


def wants_bf16(precision: str, device: torch.device) -> bool:
    """`auto` is bf16 only where the hardware computes it natively; emulation is far slower."""
    if precision != "auto":
        return precision == "bf16"
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    abilities = torch.cpu.get_capabilities()
    return any(abilities.get(name) for name in ("avx512_bf16", "amx_bf16"))


def _examine(asked: str) -> tuple[torch.device, str | None]:
    """The device that works, and the fault that made it the CPU, if any."""
    if asked not in ("auto", "cpu", "cuda"):
        raise UserError(f"--device {asked}: give auto, cpu or cuda.")
    if asked == "cpu":
        return CPU, None
    device, fault = _try_gpu()
    if asked == "cuda" and device == CPU and not fault:
        cause = "this machine shows none" if torch.version.cuda else "this torch is built for CPUs"
        raise UserError(f"--device cuda needs a GPU, but {cause}. Give --device cpu.")
    return device, fault


@functools.cache
def _try_gpu() -> tuple[torch.device, str | None]:
    """Compute on this rank's GPU. `is_available` is true for many a GPU that then fails."""
    with warnings.catch_warnings(record=True, action="always") as warned:
        if not (gpus := torch.cuda.device_count()):
            # A broken driver shows no GPU, and torch only warns of it.
            broken = [one.message for one in warned if "CUDA initialization" in str(one.message)]
            return CPU, _fault("The GPU", broken[0]) if broken else None
        # Slurm may show a task all of the node's GPUs, or only its own.
        device = torch.device("cuda", own_place().local_rank % gpus)
        name = f"GPU {device.index}"
        try:
            name += f" ({torch.cuda.get_device_name(device)})"
            torch.ones(1, device=device).item()
        except (RuntimeError, torch.cuda.DeferredCudaCallError) as error:
            return CPU, _fault(name, error)
    # fp32 is to mean the same everywhere, and TF32 keeps only 10 of its 23 bits.
    torch.set_float32_matmul_precision("highest")
    torch.backends.cudnn.allow_tf32 = False
    return device, None


def _fault(gpu: str, error: object) -> str:
    cause = str(error).strip().partition("\n")[0].partition(". ")[0].rstrip(".")
    fix = _OTHER_GPU if "out of memory" in cause or "busy" in cause else _OTHER_BUILD
    return f"{gpu} cannot be used by torch {torch.__version__}: {cause}. {fix}"


def _refusal(fault: str) -> UserError:
    return UserError(f"{fault} Or give --device cpu.")


_tell_once = functools.cache(tell)
