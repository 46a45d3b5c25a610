"""Commands that train."""

import sys
from pathlib import Path

from dist_sstal.errors import tell
from dist_sstal.training import preemption


def train(
    *,
    out: Path,
    config: Path | None = None,
    data: str | None = None,
    labeled: str | None = None,
    init: str | None = None,
    method: str | None = None,
    steps: int | None = None,
    burn_in: int | None = None,
    seed: int | None = None,
    precision: str | None = None,
    zero: int | None = None,
    log_every: int | None = None,
    checkpoint_every: int | None = None,
    **keys: str,
) -> None:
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
        precision: auto, fp32 or bf16. auto is bf16 where the hardware has it.
        zero: The ZeRO stage, 0 to 3.
        log_every: Steps between lines of metrics.jsonl.
        checkpoint_every: Steps between checkpoints.
        keys: Any other config key, as --section.key VALUE.
    """
    flags = {name: value for name, value in locals().items() if value is not None}
    with preemption.listening() as warned:
        from dist_sstal.metrics.average_precision import format_score

        settings = given_settings(config, flags | keys)
        from dist_sstal.training import run

        try:
            result = run.train(out, settings, warned)
        except preemption.Stopped as stop:
            tell(str(stop))
            sys.exit(preemption.EXIT_STOPPED)
    if result:
        print(format_score(result))


def given_settings(config: Path | None, flags: dict[str, object]) -> dict[str, object]:
    from dist_sstal.config import Config, read_settings

    not_keys = ("out", "config", "keys", "local_rank")  # DeepSpeed's launcher adds the last
    settings = read_settings(config) if config else {}
    settings |= {name: value for name, value in flags.items() if name not in not_keys}
    Config.of(settings)  # refuse a mistake before the slow imports
    return settings
