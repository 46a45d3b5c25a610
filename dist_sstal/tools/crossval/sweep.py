"""Training the runs that are still missing, then scoring them together."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from threading import Event

from dist_sstal.cluster import collectives
from dist_sstal.cluster.joining import join_ranks
from dist_sstal.config import Config, Settings
from dist_sstal.errors import UserError
from dist_sstal.runs.results import Result
from dist_sstal.store.reader import PackedData
from dist_sstal.streams.split import choose_labeled
from dist_sstal.tools.crossval.folder import CONTROL, METHOD, CrossvalFolder
from dist_sstal.tools.crossval.folds import Folds
from dist_sstal.tools.crossval.scores import write_result
from dist_sstal.tools.sweeps import claim, train_part
from dist_sstal.training.parts import Parts
from dist_sstal.training.whole_run import opened, prepare, train


def crossval(
    out: Path, given: Settings, count: int | None, groups: Path | None, part: slice, warned: Event
) -> Result | None:
    """Train `part` of the runs. Once all are finished, the main rank returns the result."""
    asked, folder = Config.of(given), CrossvalFolder(out)
    if asked.method == CONTROL:
        raise UserError(f"crossval trains the {CONTROL} control anyway. Leave out --method.")
    join_ranks(asked.runtime.timeout, asked.device)
    given = {key: value for key, value in given.items() if key != "labeled"}  # the folds apply it
    with opened(asked.data) as data:
        with collectives.together():
            split = choose_labeled(data, asked.labeled, asked.seed)
            folds = Folds(data, split, groups, count, asked.seed)
            views = [folds.holding_out(fold) for fold in range(len(folds.videos))]
            config, has_pool = _prepared(views, given)
            if collectives.is_main():
                facts = {"data": data.fingerprint, "folds": folds.ids}
                facts["groups or labels"] = [view.fingerprint for view in views]
                claim(folder.record, config, facts)
        if not groups:
            collectives.say("If several videos show the same animal or person, give --groups.")

        # Without anything unlabelled, the control would be the same run again.
        recipes = {METHOD: given} | ({CONTROL: given | {"method": CONTROL}} if has_pool else {})
        trainings = {
            run.path: partial(train, run.path, settings, warned, view)
            for method, settings in recipes.items()
            for run, view in zip(folder.runs(method, len(views)), views, strict=True)
        }
        if not train_part(trainings, part):
            return None
        return write_result(folder, folds, config, has_pool)


def _prepared(views: Sequence[PackedData], given: Settings) -> tuple[Config, bool]:
    """Check every run before any begins. Gives a recipe, and whether any has unlabelled videos."""
    has_pool = False
    for number, view in enumerate(views, 1):
        try:
            survey, config = prepare(view, given)
        except UserError as error:
            raise UserError(f"With fold {number} held out: {error}") from error
        has_pool |= len(survey.training.unlabeled) > 0
    Parts.of(config, given)
    return config, has_pool
