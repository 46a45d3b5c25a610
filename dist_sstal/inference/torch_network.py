"""A detector that PyTorch computes."""

import numpy as np
import torch

from dist_sstal.cluster.device import current_device, wants_bf16
from dist_sstal.inference.network import Proposals
from dist_sstal.model.detector import Detector
from dist_sstal.model.one_video import OneVideo


class TorchNetwork:
    def __init__(
        self, detector: Detector, precision: str = "auto", device: torch.device | None = None
    ) -> None:
        self.detector, self.reach = detector, detector.reach
        self._device = device or current_device()
        self._module = OneVideo(detector).to(self._device).eval()
        detector.bf16 = wants_bf16(precision, self._device)

    @torch.inference_mode()
    def __call__(self, features: np.ndarray) -> Proposals:
        # torch warns of an array that it may not write to, such as a memory map.
        rows = torch.from_numpy(np.require(features, requirements="W")).to(self._device)
        return Proposals(*(part.cpu().numpy() for part in self._module(rows)))
