"""Resampling a whole video to a fixed number of rows, as ActivityNet recipes do."""

import numpy as np
import torch
import torch.nn.functional as F


def resize(features: np.ndarray, rows: int) -> np.ndarray:
    image = torch.from_numpy(features).float()[None, None].permute(0, 3, 1, 2)
    resized = F.interpolate(image, (1, rows), mode="bilinear", align_corners=False)
    return resized[0, :, 0].T.contiguous().numpy()
