"""Training the runs that are still missing, then writing the tables."""

from collections.abc import Sequence
from pathlib import Path
from threading import Event

import orjson

from dist_sstal.cluster import collectives
from dist_sstal.cluster.joining import join_ranks
from dist_sstal.config import Config, Settings
from dist_sstal.errors import UserError, some_of
from dist_sstal.files import DRAFT_SUFFIX, write_whole
from dist_sstal.runs.folder import RunFolder, may_change
from dist_sstal.store.manifest import Role
from dist_sstal.tools.ablate.plan import plan, with_default_share
from dist_sstal.tools.ablate.plots import write_plots
from dist_sstal.tools.ablate.tables import read_scores, write_tables
from dist_sstal.training.whole_run import opened, prepare, train

_RECORD = "ablation.json"


def ablate(
    out: Path, given: Settings, tables: Sequence[str], splits: int, part: slice, warned: Event
) -> str | None:
    """Train `part` of the runs. Once all are finished, the main rank returns the tables."""
    config = Config.of(given)
    join_ranks(config.runtime.timeout, config.device)
    runs = list(plan(out, given, tables, splits))
    distinct = list({run.folder: run.settings for run in runs}.items())
    with collectives.together():
        if collectives.is_main():
            _claim(out, with_default_share(given))

    def unfinished(folders: Sequence[Path]) -> int:
        return sum(not RunFolder(folder).result.exists() for folder in folders)

    for number, (folder, settings) in enumerate(distinct[part], 1):
        if collectives.any_rank(unfinished([folder]) > 0):
            collectives.say(f"Run {number} of {len(distinct[part])}: {folder}")
            train(folder, settings, warned)
    if not collectives.is_main():
        return None
    if left := unfinished([folder for folder, _ in distinct]):
        collectives.say(f"{left} runs of other parts are unfinished. The last writes the tables.")
        return None
    scores = read_scores(runs)
    write_plots(out, runs, scores)
    return write_tables(out, scores)


def _claim(out: Path, given: Settings) -> None:
    """Finished runs are skipped unseen, so they must come from this recipe and this data."""
    with opened(Config.of(given).data) as data:
        if not len(data.videos(Role.EVALUATION)):
            raise UserError(
                f"The data {data.folder} has no evaluation subset. Pack it with --holdout."
            )
        settings = prepare(data, given)[1].settings()
    recipe = {k: v for k, v in settings.items() if k in ("labeled", "tiou") or not may_change(k)}
    recipe["data"] = data.fingerprint
    present = [path.name for path in out.glob("*") if path.suffix != DRAFT_SUFFIX]
    if (out / _RECORD).exists():
        before = orjson.loads((out / _RECORD).read_bytes())
        if changed := [key for key in recipe if before.get(key) != recipe[key]]:
            raise UserError(f"{out} was made with other {some_of(changed)}. Choose another --out.")
    elif present:
        raise UserError(f"--out {out} holds {some_of(present)}. Choose another --out.")
    else:
        write_whole(out / _RECORD, orjson.dumps(recipe))
