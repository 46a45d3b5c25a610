"""Commands that train."""

import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import Event

from dist_sstal.cluster import preemption
from dist_sstal.errors import UserError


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
    with _stoppable() as warned:
        settings = _settings(config, flags | keys)
        from dist_sstal.metrics.average_precision import format_score
        from dist_sstal.training import whole_run

        if result := whole_run.train(out, settings, warned):
            print(format_score(result))


def ablate(
    *,
    out: Path,
    config: Path | None = None,
    tables: str = "vba,parts,reweight,selection,labels",
    splits: int = 3,
    part: str = "1/1",
    **keys: str,
) -> None:
    """Train the runs behind the ablation tables, skipping finished ones, and write the tables.

    Args:
        out: The folder for the runs, tables.md, tables.csv and the plots.
        config: A YAML recipe, as for train.
        tables: Which tables to make, with commas between.
        splits: How many draws of the labelled videos each row is run on.
        part: As 2/8, trains only the second of every eight runs, for job arrays.
        keys: Any flag of train, such as --data DATA. --labeled is 0.1 unless given.
    """
    numbers = re.fullmatch(r"(\d+)/(\d+)", part)
    if not numbers or not 1 <= int(numbers[1]) <= int(numbers[2]):
        raise UserError(f"--part {part} must be like 2/8, counted from 1.")
    if splits < 1:
        raise UserError("--splits must be at least 1.")
    with _stoppable() as warned:
        settings = _settings(config, dict(keys))
        from dist_sstal.tools.ablate import sweep

        names = list(dict.fromkeys(tables.replace(",", " ").lower().split()))
        own = slice(int(numbers[1]) - 1, None, int(numbers[2]))
        if markdown := sweep.ablate(out, settings, names, splits, own, warned):
            print(markdown)


@contextmanager
def _stoppable() -> Iterator[Event]:
    """Listen for the scheduler's warning from before the slow imports."""
    with preemption.listening() as warned:
        try:
            yield warned
        except preemption.Stopped as stop:
            from dist_sstal.cluster.collectives import say

            say(str(stop))
            sys.exit(preemption.EXIT_STOPPED)


def _settings(config: Path | None, flags: dict[str, object]) -> dict[str, object]:
    from dist_sstal.config import Config, read_settings

    not_keys = ("out", "config", "keys", "local_rank")  # DeepSpeed's launcher adds the last
    settings = read_settings(config) if config else {}
    settings |= {name: value for name, value in flags.items() if name not in not_keys}
    Config.of(settings)  # refuse a mistake before the slow imports
    return settings
