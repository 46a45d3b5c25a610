"""Every use of a name that DeepSpeed does not document. Look here first when an upgrade fails."""

from typing import Any

import deepspeed
import torch.distributed as dist
from torch import Tensor


def skip_compiled_operators() -> None:
    """None is needed, and DeepSpeed would run a compiler to probe or build them."""
    deepspeed.ops.__compatible_ops__ = {}


def use_our_process_group() -> None:
    """DeepSpeed would make a copy of it, which has another timeout."""
    deepspeed.utils.groups._WORLD_GROUP = dist.group.WORLD


def skip_gradient_sum(engine: Any) -> None:
    """A rank that is alone would still copy all its gradients to a buffer and back."""
    engine.enable_backward_allreduce = False


def held_piece(tensor: Tensor) -> Tensor:
    """This rank's piece of a parameter under stage 3, and otherwise all of it."""
    return getattr(tensor, "ds_tensor", tensor)


def link_optimizer_state(engine: Any) -> None:
    """Stages 1 and 2 link Adam's state after the first parameter group's step, missing the rest."""
    engine.optimizer._hp_optimizer_states_linked = False
    engine.optimizer._lazy_init_hp_params_optimizer_state()
