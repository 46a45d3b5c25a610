"""Training a detector."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from dist_sstal.api.arguments import Labeled, Location, command, gathered
from dist_sstal.cluster import preemption

_NOT_SETTINGS = ("out", "config", "settings", "keys")


@command
def train(
    out: Location,
    *,
    config: Location | None = None,
    data: Location | None = None,
    labeled: Labeled | None = None,
    init: Location | None = None,
    method: str | type | None = None,
    steps: int | None = None,
    burn_in: int | None = None,
    seed: int | None = None,
    device: str | None = None,
    precision: str | None = None,
    zero: int | None = None,
    log_every: int | None = None,
    checkpoint_every: int | None = None,
    settings: Mapping[str, object] | None = None,
    **keys: object,
) -> dict[str, Any] | None:
    """Train a detector and score it. The same command again resumes the run.

    Args:
        out: The run folder.
        config: A YAML recipe. Flags override it; without one, sizes follow from the data.
        data: A packed folder. Without it, the built-in synthetic set.
        labeled: A share such as 0.1, or a file of ids. Other training videos count as unlabelled.
        init: A run or model file to start from. Its classes may be others.
        method: npl (the default), or supervised for the same recipe without unlabelled videos.
        steps: Optimizer steps.
        burn_in: Steps before pseudo labels start.
        seed: Decides the initial weights, the batches and the videos of a --labeled share.
        device: auto, cpu or cuda. auto is cuda where the machine shows a GPU.
        precision: auto, fp32 or bf16. auto is bf16 where the hardware has it.
        zero: The ZeRO stage, 0 to 3.
        log_every: Steps between lines of metrics.jsonl.
        checkpoint_every: Steps between checkpoints.
        keys: Any other config key, as --section.key VALUE.
    """
    flags = {name: value for name, value in locals().items() if name not in _NOT_SETTINGS}
    with preemption.listening() as warned:  # from before the slow imports
        given = gathered(config, settings, flags | keys)
        from dist_sstal.training import whole_run

        return whole_run.train(Path(out), given, warned)
