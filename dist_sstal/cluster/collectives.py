"""What ranks do together. Everything here also works alone, without a process group."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import cast

import torch
import torch.distributed as dist
from torch import Tensor

from dist_sstal.cluster.contact import in_contact as in_contact
from dist_sstal.errors import ReportedError, UserError, tell

_host_group: dist.ProcessGroup | None = None  # on CPUs, the default group serves


def add_host_group(timeout: timedelta) -> None:
    """Beside NCCL, a way between the hosts for what no GPU should wait for."""
    global _host_group
    _host_group = cast(dist.ProcessGroup, dist.new_group(backend="gloo", timeout=timeout))


def rank() -> int:
    return dist.get_rank() if dist.is_initialized() else 0


def world_size() -> int:
    return dist.get_world_size() if dist.is_initialized() else 1


def is_main() -> bool:
    return rank() == 0


def own_lanes(lanes: int) -> range:
    """This rank's share of the global batch. Shares in order of rank are lanes in order."""
    share = lanes // world_size()
    return range(rank() * share, (rank() + 1) * share)


def all_sum(tensor: Tensor) -> Tensor:
    if world_size() > 1:
        tensor = tensor.clone()
        dist.all_reduce(tensor)
    return tensor


def all_gather(tensor: Tensor) -> Tensor:
    """Every rank's tensor, joined along the first axis in order of rank."""
    if world_size() == 1:
        return tensor
    parts = tensor.new_empty(world_size(), *tensor.shape)
    dist.all_gather(list(parts), tensor.contiguous())
    return parts.flatten(0, 1)


@in_contact()
def all_gather_objects[Item](item: Item) -> list[Item]:
    items = [item] * world_size()
    if world_size() > 1:
        dist.all_gather_object(items, item, group=_host_group)
    return items


@in_contact()
def any_rank(flag: bool) -> bool:
    """Whether the flag is set on some rank. It travels between hosts, so no device waits for it."""
    if world_size() == 1:
        return flag
    count = torch.tensor(int(flag))
    dist.all_reduce(count, group=_host_group)
    return bool(count)


@contextmanager
def together() -> Iterator[None]:
    """Turn one rank's bad input or full disk into the same stop on all, with one message."""
    message = None
    try:
        yield
    except (UserError, OSError) as error:
        if world_size() == 1:
            raise
        message = str(error)
    if any_rank(message is not None):
        first = next(text for text in all_gather_objects(message) if text is not None)
        say(first)
        any_rank(True)  # a launcher kills the rest when one rank exits, so wait for the message
        raise ReportedError(first)


def say(message: str) -> None:
    """Tell the user something, once for all ranks."""
    if is_main():
        tell(message)
