"""A pretrained image or video model, loaded without running anything that came with it."""

from pathlib import Path
from typing import Any

import huggingface_hub
import numpy as np
import torch
import transformers
import xxhash
from torch import Tensor

from dist_sstal.cluster.device import wants_bf16
from dist_sstal.errors import UserError, some_of
from dist_sstal.formats.text import read_json

_WEIGHTS, _PREPROCESSOR = "model*.safetensors", "preprocessor_config.json"
_NEEDED = ("config.json", _PREPROCESSOR, "model.safetensors")
_SHARDS = (_WEIGHTS, "model.safetensors.index.json")  # a large model has these instead
_USUAL_SIZE = 224
_FIX = "Give --backbone an image or video model, such as facebook/dinov2-small."


class Backbone:
    """Turns clips of `window` pictures into one feature row each. An image model's window is 1."""

    def __init__(self, name: str, device: torch.device) -> None:
        self.name = str(Path(name).resolve()) if Path(name).is_dir() else name
        self.device, self.bf16 = device, wants_bf16("auto", device)
        folder = _fetch(self.name)
        try:
            self.model = _load(folder).to(device).eval()
            self.window: int = getattr(self.model.config, "num_frames", 1)
            self.size, mean, deviation = _input_form(read_json(folder / _PREPROCESSOR))
            self.mean, self.deviation = torch.tensor([mean, deviation], device=device) * 255
            self(np.zeros((1, self.window, self.size, self.size, 3), np.uint8))
        except Exception as error:  # each architecture fails in its own way
            cause = str(error).strip().partition("\n")[0].rstrip(".")
            raise UserError(f"{name} cannot serve as a backbone: {cause}. {_FIX}") from error
        self.checksum = _checksum(folder, repr((self.window, self.size, mean, deviation)))

    def __call__(self, clips: np.ndarray) -> np.ndarray:
        """`[clips, window, size, size, 3]` bytes to `[clips, channels]` float32."""
        return self.embed(self.prepare(clips)).cpu().numpy()

    def prepare(self, clips: np.ndarray) -> Tensor:
        pixels = (torch.from_numpy(clips).to(self.device) - self.mean) / self.deviation
        return pixels.movedim(-1, 2).squeeze(1)

    @torch.inference_mode()
    def embed(self, pixels: Tensor) -> Tensor:
        with torch.autocast(self.device.type, torch.bfloat16, enabled=self.bf16):
            hidden = self.model(pixel_values=pixels).last_hidden_state.float()
        return hidden.mean(1) if hidden.ndim == 3 else hidden.mean((2, 3))  # tokens, or a map


def _fetch(name: str) -> Path:
    """The model's folder. The hub hears of it only if the model is not on this machine yet."""
    if Path(name).is_dir():
        return Path(name)
    huggingface_hub.constants.HF_HUB_DISABLE_TELEMETRY = True
    try:
        cached = [huggingface_hub.try_to_load_from_cache(name, file) for file in _NEEDED]
        if all(isinstance(file, str) for file in cached):
            return Path(str(cached[0])).parent
        return Path(huggingface_hub.snapshot_download(name, allow_patterns=[*_NEEDED, *_SHARDS]))
    except (OSError, ValueError) as error:
        raise UserError(
            f"Backbone {name} is not a folder, and cannot be fetched from Hugging Face "
            f"({type(error).__name__}). Check the name and the network, or give a folder."
        ) from error


def _load(folder: Path) -> Any:
    if not (folder / _PREPROCESSOR).is_file():
        raise ValueError(f"it has no {_PREPROCESSOR}")
    if not any(folder.glob(_WEIGHTS)):
        raise ValueError("it has no model.safetensors, and pickled weights are never loaded")
    transformers.logging.set_verbosity_error()  # it would list the unused classifier
    transformers.logging.disable_progress_bar()
    model, found = transformers.AutoModel.from_pretrained(
        folder,
        dtype=torch.float32,
        use_safetensors=True,
        trust_remote_code=False,
        local_files_only=True,
        output_loading_info=True,
    )
    # Missing weights would be random, and differ from one process to the next.
    if missing := sorted(key for key in found["missing_keys"] if "pooler" not in key):
        raise ValueError(f"its weights lack {some_of(missing, 2)}")
    return getattr(model, "vision_model", model)  # CLIP and its kin also read text


def _input_form(settings: dict[str, Any]) -> tuple[int, list[float], list[float]]:
    """The side of a picture, and each colour's mean and deviation."""
    # The processors of transformers would need torchvision, and resize a second time.
    size = settings.get("crop_size") or settings.get("size") or _USUAL_SIZE
    side = size if isinstance(size, int) else size.get("height") or size["shortest_edge"]
    if not settings.get("do_normalize", True):
        return side, [0.0] * 3, [1.0] * 3
    return side, settings["image_mean"], settings["image_std"]


def _checksum(folder: Path, form: str) -> str:
    digest = xxhash.xxh3_64(form.encode())
    for path in sorted(folder.glob(_WEIGHTS)):
        digest.update(np.memmap(path, mode="r").data)
    return digest.hexdigest()
