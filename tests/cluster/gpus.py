"""Make-believe GPUs at torch's boundary, which fail in torch's own words."""

from types import SimpleNamespace

import torch

OLD_DRIVER = (
    "The NVIDIA driver on your system is too old (found version 12020). Please update your GPU "
    "driver by downloading and installing a new version"
)
NO_KERNEL = (
    "CUDA error: no kernel image is available for execution on the device\n"
    "For debugging consider passing CUDA_LAUNCH_BLOCKING=1"
)


def show_gpus(patch, count=1, name="NVIDIA H100", start_error=None, kernel_error=None):
    """`patch` is `setattr`, or a stand-in for it that is undone later."""
    ones = torch.ones

    def properties(device):
        if start_error:
            raise RuntimeError(start_error)
        return SimpleNamespace(name=name, uuid=f"GPU-{device.index}")

    def computed(*shape, device=None, **options):
        if kernel_error and device and torch.device(device).type == "cuda":
            raise torch.AcceleratorError(kernel_error)
        return ones(*shape, **options)

    patch(torch.cuda, "device_count", lambda: count)
    patch(torch.cuda, "get_device_properties", properties)
    patch(torch.cuda, "get_device_name", lambda device: properties(device).name)
    patch(torch.cuda, "set_device", lambda device: None)
    patch(torch, "ones", computed)
