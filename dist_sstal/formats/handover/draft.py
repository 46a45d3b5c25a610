"""A recording's proposed labels, as each tool's writer takes them."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from dist_sstal.formats.detections import in_milliseconds
from dist_sstal.formats.stretches import marked, touching
from dist_sstal.segments import Actions


@dataclass(frozen=True)
class Draft:
    actions: Actions
    stretches: np.ndarray | None = None  # the parts to check; None for the whole recording
    medium: Path | None = None  # the file to play beside the labels

    def rows(self) -> list[tuple[int, int, str]]:
        """Start and end in milliseconds, and label: the stretches' marks and the actions there."""
        actions = marked(touching(self.actions, self.stretches), self.stretches)
        return sorted(
            (*in_milliseconds(max(start, 0), end), label)
            for (start, end), label in zip(actions.segments.tolist(), actions.labels, strict=True)
        )
