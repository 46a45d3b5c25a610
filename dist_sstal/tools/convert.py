"""ActionFormer's checkpoint, YAML and annotations as one of our models. No pickled code runs."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

import pydantic
import torch
import yaml
from pydantic import BaseModel, NonNegativeInt, PositiveInt

from dist_sstal.config import AS_ACTIONFORMER, Config
from dist_sstal.errors import UserError
from dist_sstal.formats.text import Name, Positive, checked, read_json, read_text
from dist_sstal.model.actionformer_weights import SAME_RUN, converted_weights
from dist_sstal.model.card import ModelCard
from dist_sstal.model.model_file import Weights
from dist_sstal.streams.training_set import ANY_ACTION

_ARCHITECTURES = "ActionFormer's THUMOS14 or ActivityNet architecture, or its CNN backbone"
_ANNOTATIONS = "the JSON that ActionFormer trained on, with a label and label_id for each action"


# The keys of their YAML that prediction depends on, with their defaults.
# A literal is a choice that our detector has built in.
class _Dataset(BaseModel):
    feat_stride: Positive = 16
    num_frames: Positive = 32
    default_fps: Positive | None = None
    input_dim: PositiveInt = 2304
    num_classes: PositiveInt = 97
    downsample_rate: Literal[1] = 1
    max_seq_len: PositiveInt = 2304
    force_upsampling: bool = False


class _Model(BaseModel):
    backbone_type: Literal["convTransformer", "conv"] = "convTransformer"
    backbone_arch: tuple[Literal[2], Literal[2], NonNegativeInt] = (2, 2, 5)
    n_head: PositiveInt = 4
    n_mha_win_size: int | list[int] = -1
    embd_dim: PositiveInt = 512
    head_dim: PositiveInt = 512
    use_abs_pe: bool = False
    use_rel_pe: Literal[False] = False
    fpn_type: Literal["identity"] = "identity"
    fpn_start_level: Literal[0] = 0
    scale_factor: Literal[2] = 2
    embd_kernel_size: Literal[3] = 3
    head_kernel_size: Literal[3] = 3
    head_num_layers: Literal[3] = 3
    embd_with_ln: Literal[True] = True
    fpn_with_ln: Literal[True] = True
    head_with_ln: Literal[True] = True


class _Training(BaseModel):
    droppath: float = 0.1


class _Testing(BaseModel):
    pre_nms_thresh: float = 0.001
    pre_nms_topk: PositiveInt = 5000
    min_score: float = 0.01
    max_seg_num: PositiveInt = 1000
    nms_method: Literal["soft"] = "soft"
    nms_sigma: Positive = 0.5
    multiclass_nms: bool = True
    voting_thresh: float = 0.75


class _Recipe(BaseModel):
    model_name: Literal["LocPointTransformer"] = "LocPointTransformer"
    dataset_name: str = "epic"
    dataset: _Dataset
    model: _Model = _Model()
    train_cfg: _Training = _Training()
    test_cfg: _Testing = _Testing()


class _Action(BaseModel):
    label: Name
    label_id: int


class _Video(BaseModel):
    annotations: list[_Action] = []
    fps: Positive | None = None


class _Annotations(BaseModel):
    database: dict[str, _Video]


def convert(checkpoint: Path, config: Path, annotations: Path) -> tuple[ModelCard, Weights]:
    recipe = _read_recipe(config)
    form, dataset = pydantic.TypeAdapter(_Annotations), recipe.dataset
    videos = checked(form, read_json(annotations), annotations, _ANNOTATIONS).database
    classes = _classes(videos, dataset.num_classes, annotations)
    rates = {dataset.default_fps or video.fps for video in videos.values()}
    try:
        ours = Config.of(_settings(recipe) | {"model.class_agnostic": classes == [ANY_ACTION]})
    except UserError as error:
        raise UserError(f"{config} cannot be converted: {error}") from error
    card = ModelCard(
        model=ours.model,
        decode=ours.decode,
        channels=dataset.input_dim,
        classes=classes,
        stride=dataset.feat_stride,
        window=dataset.num_frames,
        fps=rates.pop() if len(rates) == 1 else None,
    )
    return card, converted_weights(_read_checkpoint(checkpoint), card, checkpoint)


def _read_recipe(path: Path) -> _Recipe:
    try:
        tree = yaml.safe_load(read_text(path))
    except (yaml.YAMLError, RecursionError) as error:
        raise UserError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from error
    return checked(pydantic.TypeAdapter(_Recipe), tree, path, _ARCHITECTURES)


def _classes(videos: Mapping[str, _Video], count: int, path: Path) -> list[str]:
    """The name of each of the classifier's outputs."""
    pairs = sorted({(a.label_id, a.label) for video in videos.values() for a in video.annotations})
    names = [name for _, name in pairs]
    if count == 1:
        return names if len(names) == 1 else [ANY_ACTION]
    if [number for number, _ in pairs] != list(range(count)) or len(set(names)) < count:
        raise UserError(
            f"{path} does not give each label_id from 0 to {count - 1} a label of its own, "
            f"as dataset.num_classes implies. Give {_ANNOTATIONS}."
        )
    return names


def _settings(recipe: _Recipe) -> dict[str, Any]:
    dataset, model, test = recipe.dataset, recipe.model, recipe.test_cfg
    levels = model.backbone_arch[2] + 1
    resized = dataset.force_upsampling and recipe.dataset_name == "anet"  # others ignore it
    if model.head_dim != model.embd_dim:
        raise UserError("model.head_dim differs from model.embd_dim, and we have one width.")
    if not test.multiclass_nms and dataset.num_classes > 1:
        raise UserError("we run Soft-NMS within each class. Set test_cfg.multiclass_nms to True.")
    settings = {
        "model.backbone": "cnn",
        "model.width": model.embd_dim,
        "model.levels": levels,
        **{f"model.{key}": value for key, value in AS_ACTIONFORMER.items()},
        "model.resize": dataset.max_seq_len if resized else None,
        "model.standardize": False,
        "model.drop_path": recipe.train_cfg.droppath,
        "decode.min_score": max(test.min_score, test.pre_nms_thresh),
        "decode.candidates": test.pre_nms_topk,
        "decode.detections": test.max_seg_num,
        "decode.span": None,
        "decode.snap": False,
        "decode.speeds": [1],
        "decode.leveling": False,
        "decode.sigma": test.nms_sigma,
        "decode.vote": 0 if test.multiclass_nms else max(0, test.voting_thresh),
    }
    return settings if model.backbone_type == "conv" else settings | _attention(model, resized)


def _attention(model: _Model, resized: bool) -> dict[str, Any]:
    sizes = model.n_mha_win_size
    windows = sizes if isinstance(sizes, list) else [sizes]
    global_last = len(windows) > 1 and windows[-1] <= 1
    local = set(windows[:-1] if global_last else windows)
    if len(local) != 1 or min(local) <= 1:
        raise UserError(
            f"model.n_mha_win_size is {sizes}, and we have one window for all levels, "
            "of which only the last may be global."
        )
    if model.use_abs_pe and not resized:
        raise UserError("we have model.use_abs_pe only with ActivityNet's force_upsampling.")
    if model.embd_dim % model.n_head:
        raise UserError(f"model.n_head does not divide model.embd_dim. {SAME_RUN}")
    return {
        "model.backbone": "transformer",
        "model.heads": model.n_head,
        "model.window": min(local) | 1,  # an even window reaches as far as the next odd one
        "model.global_last_level": global_last,
        "model.positions": model.use_abs_pe,
    }


def _read_checkpoint(path: Path) -> Weights:
    """The moving average, which is what ActionFormer evaluates."""
    if not path.is_file():
        raise UserError(f"There is no checkpoint {path}. Name a file such as epoch_035.pth.tar.")
    try:
        state = torch.load(path, "cpu", weights_only=True)["state_dict_ema"]
        return {name.removeprefix("module."): value.float() for name, value in state.items()}
    except Exception as error:  # unpickling a stray file can fail in any way
        raise UserError(
            f"{path} is damaged, holds pickled code, or has no state_dict_ema. "
            "Give a checkpoint as ActionFormer's train.py writes it."
        ) from error
