"""A pretrained image or video model, as a function from pictures to feature rows."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from dist_sstal.cluster.device import wants_bf16
from dist_sstal.errors import UserError
from dist_sstal.formats.extractor_record import FORMAT_VERSION
from dist_sstal.video import pretrained_files
from dist_sstal.video.input_form import measured_form, stated_form, whole_patches

_ANY_SHAPE = ("dinov2", "dinov2_with_registers")
_USUAL_SHARE = 3 / 4  # of the model's side, at which a 16:9 frame keeps the model's full width
_FIX = "Give --backbone an image or video model, such as facebook/dinov2-small."


class Backbone:
    """Turns clips of `window` pictures into one feature row each. An image model's window is 1.

    `size` and `version` are those of an extractor record.
    """

    def __init__(
        self,
        name: str,
        device: torch.device,
        size: int | None = None,
        version: int = FORMAT_VERSION,
    ) -> None:
        self.name = str(Path(name).resolve()) if Path(name).is_dir() else name
        self.device, self.size, self.version = device, None, version
        folder = pretrained_files.fetch(self.name)
        try:
            settings = pretrained_files.input_settings(folder)
            self.model = pretrained_files.load_network(folder).to(device).eval()
            self.kind: str = self.model.config.model_type
            self.window: int = getattr(self.model.config, "num_frames", 1)
            self._choose_input(folder, settings, size)
            self._try_out()
        except Exception as error:  # each architecture fails in its own way
            cause = str(error).strip().partition("\n")[0].rstrip(".")
            raise UserError(f"{name} cannot serve as a backbone: {cause}. {_FIX}") from error
        if size and not self.size:
            raise UserError(f"Only DINOv2 takes frames of any size. Leave out --size for {name}.")
        self.bf16 = wants_bf16("auto", device)
        form = json.dumps([self.window, settings], sort_keys=True)
        if self.version == 1:
            form = repr((self.window, self.form.shape[0], self.form.mean, self.form.deviation))
        self.checksum = pretrained_files.checksum(folder, form)

    def shape_for(self, aspect: float) -> tuple[int, int]:
        """The height and width to give a frame that is `aspect` times as wide as high."""
        if self.size:
            return whole_patches(aspect, self.size, self.model.config.patch_size)
        return self.form.shape

    def __call__(self, clips: np.ndarray) -> np.ndarray:
        """`[clips, window, height, width, 3]` bytes to `[clips, channels]` float32."""
        return self.embed(self.prepare(clips)).cpu().numpy()

    def prepare(self, clips: np.ndarray) -> Tensor:
        colours = torch.from_numpy(clips).to(self.device)[..., self.form.order]
        return ((colours - self.mean) / self.deviation).movedim(-1, 2).squeeze(1)

    @torch.inference_mode()
    def embed(self, pixels: Tensor) -> Tensor:
        with torch.autocast(self.device.type, torch.bfloat16, enabled=self.bf16):
            output = self.model(pixel_values=pixels, **self._in_order(pixels))
        if self.kind == "timm_wrapper":  # only each of its models knows which axis is which
            return output.pooler_output.float()
        hidden = output.last_hidden_state.float()
        return hidden.mean(1) if hidden.ndim == 3 else hidden.mean((2, 3))  # tokens, or a map

    def _choose_input(self, folder: Path, settings: dict[str, Any], size: int | None) -> None:
        if self.version == 1:
            self.form = stated_form(settings)
        else:
            self.form = measured_form(pretrained_files.load_processor(folder), settings)
            if self.kind in _ANY_SHAPE:
                self.size = size or round(_USUAL_SHARE * self.form.shape[0])
            elif self.kind == "vit_mae":
                self.model.config.mask_ratio = 0.0  # it would hide most patches, at random
            else:
                with suppress(KeyError):  # from settings that version 1 cannot read
                    if self.form.is_like(stated := stated_form(settings)):
                        self.form, self.version = stated, 1
        scaling = torch.tensor([self.form.mean, self.form.deviation], dtype=torch.float32)
        self.mean, self.deviation = scaling.to(self.device) * 255

    def _in_order(self, pixels: Tensor) -> dict[str, Tensor]:
        """ViT-MAE shuffles its patches by this noise, which would change the rounding."""
        if self.kind != "vit_mae" or self.version == 1:
            return {}
        places = torch.arange(self.model.embeddings.patch_embeddings.num_patches)
        return {"noise": places.to(pixels).expand(len(pixels), -1)}

    def _try_out(self) -> None:
        shape = (1, self.window, *self.shape_for(1), 3)
        clip, self.bf16 = np.random.default_rng(0).integers(0, 256, shape, np.uint8), False
        one, other = self(clip.repeat(2, 0))
        if not abs(one - other).max() <= 1e-3 * abs(one).max():
            raise ValueError("it gives the same picture different features each time")
