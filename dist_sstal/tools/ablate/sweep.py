"""Training the runs that are still missing, then writing the tables."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from threading import Event

from dist_sstal.cluster import collectives
from dist_sstal.cluster.joining import join_ranks
from dist_sstal.config import Config, Settings
from dist_sstal.errors import UserError
from dist_sstal.store.manifest import Role
from dist_sstal.tools.ablate.plan import plan, with_default_share
from dist_sstal.tools.ablate.plots import write_plots
from dist_sstal.tools.ablate.tables import read_scores, read_trust, write_tables
from dist_sstal.tools.sweeps import claim, train_part
from dist_sstal.training.whole_run import opened, prepare, train

_RECORD = "ablation.json"


def ablate(
    out: Path, given: Settings, tables: Sequence[str], splits: int, part: slice, warned: Event
) -> str | None:
    """Train `part` of the runs. Once all are finished, the main rank returns the tables."""
    config = Config.of(given)
    join_ranks(config.runtime.timeout, config.device)
    runs = list(plan(out, given, tables, splits))
    with collectives.together():
        if collectives.is_main():
            _claim(out, with_default_share(given))
    trainings = {run.folder: partial(train, run.folder, run.settings, warned) for run in runs}
    if not train_part(trainings, part):
        return None
    scores = read_scores(runs)
    write_plots(out, runs, scores)
    return write_tables(out, scores, read_trust(runs[0]))


def _claim(out: Path, given: Settings) -> None:
    with opened(Config.of(given).data) as data:
        if not len(data.videos(Role.EVALUATION)):
            raise UserError(
                f"The data {data.folder} has no evaluation subset. Pack it with --holdout."
            )
        claim(out / _RECORD, prepare(data, given)[1], {"data": data.fingerprint})
