"""The typed configuration. A key that is `AUTO` gets its value from `training/defaults.py`."""

import math
import os
import re
from collections.abc import Iterator, Mapping
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import pydantic
import yaml
from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from dist_sstal.errors import UserError, did_you_mean
from dist_sstal.plugins import name_of

Share = Annotated[float, Field(ge=0, le=1)]
ShareBelowOne = Annotated[float, Field(ge=0, lt=1)]
Speeds = Annotated[tuple[Annotated[float, Field(ge=0.5, le=2)], ...], Field(min_length=1)]
Tiou = Annotated[float, Field(gt=0, le=1)]
Settings = dict[str, Any]  # values by dotted key, such as "model.width"
MAX_FILE_BYTES = 1 << 16
AUTO: Any = "auto"
# The keys of `Model` that leave everything around the backbone as ActionFormer has it.
AS_ACTIONFORMER: Settings = {"head": "separate", "finest_level": 0, "centering": 0}


class Section(pydantic.BaseModel):
    model_config = pydantic.ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class Model(Section):
    backbone: str = AUTO
    head: Literal["separate", "shared"] = AUTO
    width: Annotated[int, Field(ge=4, le=8192)] = AUTO
    levels: Annotated[int, Field(ge=1, le=12)] = AUTO
    finest_level: Annotated[int, Field(ge=0, le=2)] = AUTO
    centering: Annotated[int, Field(ge=0, le=1 << 15)] = AUTO
    heads: PositiveInt = 4
    window: Annotated[int, Field(ge=3, le=1025)] = 19
    global_last_level: bool = False
    positions: bool = False
    resize: PositiveInt | None = None
    standardize: bool = True
    class_agnostic: bool = False
    drop_path: ShareBelowOne = 0.1

    @property
    def coarsest_stride(self) -> int:
        return 1 << (self.levels - 1)

    @property
    def pyramid(self) -> range:
        """The levels that have points. Level `n` has one for every `2**n` rows."""
        return range(self.finest_level, self.levels)

    @property
    def of_backbone(self) -> Self:
        """As the backbone sees it, whose first level is the finest one with points."""
        return self.model_copy(update={"levels": len(self.pyramid), "finest_level": 0})

    def aligned(self, rows: float) -> int:
        """`rows`, rounded up to whole strides of the last level."""
        return math.ceil(rows / self.coarsest_stride) * self.coarsest_stride


class Batch(Section):
    minimum: PositiveInt = 4
    labeled: PositiveInt = AUTO
    unlabeled: PositiveInt = AUTO
    row_length: Annotated[int, Field(ge=1, le=1 << 16)] = AUTO
    instances: Annotated[int, Field(ge=1, le=4096)] = AUTO


class Optimizer(Section):
    learning_rate: PositiveFloat = AUTO
    warmup: NonNegativeInt = AUTO
    hold: NonNegativeInt = AUTO
    weight_decay: NonNegativeFloat = 0.05
    clip: PositiveFloat = 1.0
    teacher_decay: ShareBelowOne = AUTO


class Loss(Section):
    regression_weight: NonNegativeFloat = 1.0
    inside_weight: PositiveFloat = 0.03
    label_smoothing: ShareBelowOne = 0.0
    center_radius: PositiveFloat = AUTO
    terms: tuple[str, ...] = ()  # users' own, each as module:Class


class Augment(Section):
    crop: Annotated[float, Field(gt=0, le=1)] = 0.9
    warp: Annotated[float, Field(ge=0, le=2)] = 0.4
    flip: Share = 0.0
    mask: ShareBelowOne = AUTO
    shift: Share = AUTO
    drop: ShareBelowOne = AUTO
    crossover: Share = 0.0
    gain: Annotated[float, Field(ge=0, le=2)] = 0.4
    echo: Share = 0.4
    offset: NonNegativeFloat = AUTO
    spared: Share = 0.5
    vba: Share = 0.0
    vba_lambda: Share = 0.5


class Npl(Section):
    speeds: Speeds = (1,)
    scenes: bool = False
    balance: bool = True
    balance_rows: bool = AUTO
    rank: bool = True
    filter: Literal["per_class", "top_k", "threshold"] = "per_class"
    threshold: Share = 0.3
    floor: Share = 0.1
    quota: PositiveFloat = 0.9
    soft: bool = True
    bank_steps: Annotated[int, Field(ge=1, le=1000)] = 25
    regression: NonNegativeFloat = AUTO
    consistency: NonNegativeFloat = AUTO
    dense: bool = AUTO
    reweight: bool = False
    weight: NonNegativeFloat = AUTO


class Decode(Section):
    min_score: Annotated[float, Field(gt=0, lt=1)] = 0.001
    candidates: PositiveInt = AUTO
    detections: PositiveInt = AUTO
    span: PositiveInt | None = AUTO
    snap: bool = True
    speeds: Speeds = AUTO
    leveling: bool = AUTO
    sigma: PositiveFloat = AUTO
    vote: Share = 0.7


class Runtime(Section):
    """How the step is computed. Nothing here changes more than the rounding."""

    accumulate: PositiveInt = 1
    recompute: bool = False
    compile: bool = False
    cuda_graph: bool | None = None
    timeout: PositiveFloat = 1800
    deepspeed: str | None = None


class Wandb(Section):
    project: str | None = None
    entity: str | None = None
    name: str | None = None


class Config(Section):
    data: str | None = None
    labeled: str | tuple[str, ...] | None = None
    init: str | None = None
    method: str = "npl"
    steps: PositiveInt = AUTO
    burn_in: NonNegativeInt = AUTO
    seed: Annotated[int, Field(ge=0, lt=1 << 63)] = 0
    device: Literal["auto", "cpu", "cuda"] = "auto"
    precision: Literal["auto", "fp32", "bf16"] = "auto"
    zero: Annotated[int, Field(ge=0, le=3)] = 0
    tiou: Annotated[tuple[Tiou, ...], Field(min_length=1)] = (0.3, 0.4, 0.5, 0.6, 0.7)
    log_every: PositiveInt = 10
    checkpoint_every: PositiveInt = 500
    model: Model = Model()
    batch: Batch = Batch()
    optimizer: Optimizer = Optimizer()
    loss: Loss = Loss()
    augment: Augment = Augment()
    npl: Npl = Npl()
    decode: Decode = Decode()
    runtime: Runtime = Runtime()
    wandb: Wandb = Wandb()

    @classmethod
    def of(cls, settings: Mapping[str, Any]) -> Self:
        """The defaults with `settings` laid over them. Values may be text, as typed."""
        known, nested = cls().settings(), dict[str, Any]()
        for key, value in without_autos(settings).items():
            if key not in known:
                raise UserError(f"Unknown setting {key}. {_suggestion(key, known)}")
            section, _, name = key.rpartition(".")
            owner = nested.setdefault(section, {}) if section else nested
            like = [] if name == "speeds" else known[key]  # an `AUTO` does not show its type
            owner[name] = value if _is_name(key, value) else _spelled_out(value, like)
        try:
            return cls.model_validate(nested)
        except pydantic.ValidationError as error:
            first = error.errors()[0]
            place = ".".join(map(str, first["loc"]))
            key = next(key for key in known if f"{place}.".startswith(f"{key}."))
            raise UserError(f"{key} cannot be {first['input']}. {first['msg']}.") from error

    def settings(self) -> Settings:
        # An `AUTO` is not of its key's type, which pydantic would warn of.
        return dict(_flatten(self.model_dump(mode="json", warnings=False)))

    def to_yaml(self) -> str:
        return yaml.safe_dump(
            self.model_dump(mode="json", warnings=False), sort_keys=False, allow_unicode=True
        )


def without_autos(settings: Mapping[str, Any]) -> Settings:
    """`settings` without those that only say that a key is left to its rule."""
    by_rule = {key for key, default in Config().settings().items() if default == AUTO}
    return {k: v for k, v in settings.items() if not (k in by_rule and str(v).lower() == AUTO)}


def read_settings(path: Path) -> Settings:
    """The keys of a YAML recipe. Values stay text: YAML alone reads 1e-4 and 2024_01 wrongly."""
    if not path.is_file():
        raise UserError(f"There is no config file {path}. Check the path.")
    if path.stat().st_size > MAX_FILE_BYTES:
        raise UserError(f"{path} is over {MAX_FILE_BYTES >> 10} KiB, too large for a config file.")
    try:
        tree = yaml.load(path.read_bytes(), _TextLoader) or {}
    except (yaml.YAMLError, RecursionError) as error:
        raise UserError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from error
    if not isinstance(tree, dict):
        raise UserError(f"{path} must hold `key: value` lines, such as `steps: 1000`.")
    return dict(_flatten(tree))


class _TextLoader(yaml.BaseLoader):
    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict:
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                raise yaml.MarkedYAMLError(None, None, f"{key.value} is set twice", key.start_mark)
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)


def _flatten(tree: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    for key, value in tree.items():
        if isinstance(value, dict):
            yield from ((f"{key}.{name}", inner) for name, inner in value.items())
        elif value != "" or not isinstance(getattr(Config(), key, None), Section):
            yield key, value  # all but a section whose keys are commented out


def _is_name(key: str, value: Any) -> bool:
    """Taking `data: none` for no data would train on the built-in set in silence."""
    return key == "data" and isinstance(value, str) and value.lower() == "none"


def _spelled_out(value: Any, like: Any) -> Any:
    if isinstance(value, PathLike):
        return os.fspath(value)
    if isinstance(value, int | float) and like is None:
        return str(value)
    if isinstance(value, type):
        return [name_of(value)] if isinstance(like, list) else name_of(value)
    if isinstance(value, list | tuple):
        return [name_of(one) if isinstance(one, type) else one for one in value]
    if not isinstance(value, str):
        return value
    if value.lower() in ("null", "none", "~", ""):
        return None
    return re.findall(r"[^][(),\s]+", value) if isinstance(like, list) else value


def _suggestion(key: str, known: Mapping[str, Any]) -> str:
    same_name = [other for other in known if other.endswith("." + key.rpartition(".")[2])]
    return did_you_mean(key, same_name or [*known, "out", "config"], "--")
