"""Finding and loading a pretrained model, without running anything that came with it."""

from pathlib import Path
from typing import Any

import huggingface_hub
import numpy as np
import torch
import transformers
import xxhash

from dist_sstal.errors import UserError, some_of
from dist_sstal.formats.text import read_json

_CONFIG, _PREPROCESSOR = "config.json", "preprocessor_config.json"
_WEIGHTS = "model*.safetensors"
_FILES = [_CONFIG, _PREPROCESSOR, _WEIGHTS, "model.safetensors.index.json"]
_ONLY_DATA: dict[str, Any] = {"trust_remote_code": False, "local_files_only": True}


def fetch(name: str) -> Path:
    """The model's folder. The hub hears of it only if the model is not on this machine yet."""
    if Path(name).is_dir():
        return Path(name)
    huggingface_hub.constants.HF_HUB_DISABLE_TELEMETRY = True
    try:
        weights = huggingface_hub.try_to_load_from_cache(name, "model.safetensors")
        if isinstance(weights, str) and _has_settings(folder := Path(weights).parent):
            return folder
        return Path(huggingface_hub.snapshot_download(name, allow_patterns=_FILES))
    except (OSError, ValueError) as error:
        raise UserError(
            f"Backbone {name} is not a folder, and cannot be fetched from Hugging Face "
            f"({type(error).__name__}). Check the name and the network, or give a folder."
        ) from error


def input_settings(folder: Path) -> dict[str, Any]:
    """What the model's files say about its input."""
    if timm := _timm_config(folder):
        return timm["pretrained_cfg"]
    if not (folder / _PREPROCESSOR).is_file():
        raise ValueError(f"it has no {_PREPROCESSOR}")
    return read_json(folder / _PREPROCESSOR)


def load_processor(folder: Path) -> Any:
    return transformers.AutoImageProcessor.from_pretrained(folder, **_ONLY_DATA)


def load_network(folder: Path) -> Any:
    if not any(folder.glob(_WEIGHTS)):
        raise ValueError("it has no model.safetensors, and pickled weights are never loaded")
    if timm := _timm_config(folder):
        # These would make timm open other files, or the hub.
        arguments = timm.get("model_args") or {}
        loads = any(key.startswith(("checkpoint", "pretrained")) for key in arguments)
        if loads or ":" in timm["architecture"]:
            raise ValueError(f"its {_CONFIG} names weights elsewhere")
    transformers.logging.set_verbosity_error()  # it would list the unused classifier
    transformers.logging.disable_progress_bar()
    model, found = transformers.AutoModel.from_pretrained(
        folder, dtype=torch.float32, use_safetensors=True, output_loading_info=True, **_ONLY_DATA
    )
    # Missing weights would be random, and differ from one process to the next.
    if missing := sorted(key for key in found["missing_keys"] if "pooler" not in key):
        raise ValueError(f"its weights lack {some_of(missing, 2)}")
    return getattr(model, "vision_model", model)  # CLIP and its kin also read text


def checksum(folder: Path, form: str) -> str:
    digest = xxhash.xxh3_64(form.encode())
    for path in sorted(folder.glob(_WEIGHTS)):
        digest.update(np.memmap(path, mode="r").data)
    return digest.hexdigest()


def _has_settings(folder: Path) -> bool:
    return all((folder / n).is_file() for n in (_CONFIG, _PREPROCESSOR)) or bool(
        _timm_config(folder)
    )


def _timm_config(folder: Path) -> dict[str, Any] | None:
    config = read_json(folder / _CONFIG) if (folder / _CONFIG).is_file() else {}
    return config if "pretrained_cfg" in config else None
