"""The part of a model's card that needs no library, so that an exported model runs without."""

import math
from collections.abc import Mapping
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, cast

from dist_sstal.errors import UserError
from dist_sstal.formats.features import Layout
from dist_sstal.timeline import Timeline

if TYPE_CHECKING:
    from dist_sstal.model.card import ModelCard


class TimeBase:
    stride: float
    window: float
    fps: float | None

    def timeline(self, fps: float | None = None) -> Timeline:
        if fps is not None and not 0 < fps < math.inf:
            raise UserError(f"fps {fps} is not a frame rate. Give a positive number.")
        fps = fps or self.fps
        if fps is None:
            raise UserError("The model's training videos had several frame rates. Give --fps.")
        return Timeline(self.stride, self.window, fps)


class _PlainCard(TimeBase, SimpleNamespace):
    pass


def plain_card(fields: Mapping[str, Any]) -> ModelCard:
    """A card's JSON with the attributes of a `ModelCard`. `ModelCard.of` makes it a real one."""
    sections = {name: SimpleNamespace(fields[name]) for name in ("model", "decode")}
    return cast("ModelCard", _PlainCard({**fields, **sections}, layout=Layout(**fields["layout"])))
