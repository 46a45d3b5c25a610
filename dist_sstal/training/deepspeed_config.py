"""DeepSpeed's config: ours, with the user's JSON laid over it."""

from pathlib import Path
from typing import Any, Literal

import orjson
import pydantic
from pydantic import NonNegativeInt, PositiveFloat, PositiveInt

from dist_sstal.config import Config
from dist_sstal.errors import UserError, did_you_mean

_ZERO = "zero_optimization"
# Only what is known to leave the method alone: DeepSpeed itself ignores a key it does not know.
TUNABLE: dict[str, Any] = {
    "communication_data_type": Literal["fp32", "bf16"],
    "prescale_gradients": bool,
    "gradient_predivide_factor": PositiveFloat,
    "steps_per_print": PositiveInt,
    "wall_clock_breakdown": bool,
    "memory_breakdown": bool,
    "dump_state": bool,
    "comms_logger.enabled": bool,
    "comms_logger.verbose": bool,
    f"{_ZERO}.overlap_comm": bool,
    f"{_ZERO}.contiguous_gradients": bool,
    f"{_ZERO}.reduce_scatter": bool,
    f"{_ZERO}.round_robin_gradients": bool,
    f"{_ZERO}.allgather_partitions": bool,
    f"{_ZERO}.reduce_bucket_size": PositiveInt,
    f"{_ZERO}.allgather_bucket_size": PositiveInt,
    f"{_ZERO}.sub_group_size": PositiveInt,
    f"{_ZERO}.stage3_prefetch_bucket_size": NonNegativeInt,
    f"{_ZERO}.stage3_max_live_parameters": NonNegativeInt,
    f"{_ZERO}.stage3_max_reuse_distance": NonNegativeInt,
}
# By how a key begins, the flag that does its job.
_OUR_FLAGS = {
    ("train_batch_size", "train_micro_batch_size"): "--batch.labeled and --batch.unlabeled",
    ("gradient_accumulation_steps",): "--runtime.accumulate",
    ("gradient_clipping",): "--optimizer.clip",
    ("optimizer", "scheduler"): "--optimizer.learning_rate and its neighbours",
    ("fp16", "bf16", "amp", "torch_autocast", "data_types"): "--precision",
    ("activation_checkpointing",): "--runtime.recompute",
    ("wandb",): "--wandb.project",
    (f"{_ZERO}.stage.",): "--zero",
}


def deepspeed_config(config: Config, stage: int) -> dict[str, Any]:
    tree: dict[str, Any] = {
        "train_micro_batch_size_per_gpu": 1,  # required, but used only by DeepSpeed's own loader
        "gradient_clipping": config.optimizer.clip if stage else 0.0,
        "timers": {"throughput": {"enabled": False}},  # it would wait for the device
        _ZERO: {
            "stage": stage,
            "reduce_bucket_size": 1 << 24,
            "allgather_bucket_size": 1 << 24,
            # A parameter kept whole would hide the teacher's updates to its pieces.
            "stage3_param_persistence_threshold": 0,
        },
    }
    for key, value in read_overlay(config).items():
        section, _, name = key.rpartition(".")
        (tree.setdefault(section, {}) if section else tree)[name] = value
    if stage == 3:  # its gathers would run on a stream that does not wait for the teacher's update
        tree[_ZERO]["overlap_comm"] = False
    return tree


def read_overlay(config: Config) -> dict[str, Any]:
    """The checked values of `runtime.deepspeed`, by dotted key."""
    if config.runtime.deepspeed is None:
        return {}
    path = Path(config.runtime.deepspeed)
    if not path.is_file():
        raise UserError(f"There is no DeepSpeed config {path}. Check --runtime.deepspeed.")
    try:
        tree = orjson.loads(path.read_bytes())
    except orjson.JSONDecodeError as error:
        raise UserError(f"{path} is not valid JSON: {error}.") from error
    if not isinstance(tree, dict):
        raise UserError(f'{path} must hold an object, such as {{"steps_per_print": 100}}.')
    flat: dict[str, object] = {}
    for key, value in tree.items():
        is_section = isinstance(value, dict)
        flat |= {f"{key}.{name}": value[name] for name in value} if is_section else {key: value}
    return {key: _checked(path, key, value) for key, value in flat.items()}


def _checked(path: Path, key: str, value: object) -> object:
    for beginnings, flag in _OUR_FLAGS.items():
        if f"{key}.".startswith(beginnings):
            raise UserError(f"{path} sets {key}, which the trainer owns. Use {flag} instead.")
    if key not in TUNABLE:
        raise UserError(
            f"{path} sets {key}, which is unknown or could break the method. Remove it. "
            + did_you_mean(key, TUNABLE)
        )
    try:
        return pydantic.TypeAdapter(TUNABLE[key]).validate_python(value)
    except pydantic.ValidationError as error:
        raise UserError(f"{path}: {key} cannot be {value}. {error.errors()[0]['msg']}.") from error
