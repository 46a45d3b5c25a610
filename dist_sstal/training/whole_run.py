"""A whole run: check the input, train, deliver the teacher and score it."""

import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from threading import Event

import torch

from dist_sstal.cluster import collectives
from dist_sstal.cluster.joining import describe, join_ranks
from dist_sstal.cluster.preemption import saving_on_interrupt
from dist_sstal.cluster.threads import choose_threads
from dist_sstal.config import Config, Settings, without_autos
from dist_sstal.errors import UserError, some_of
from dist_sstal.model.detector import Detector
from dist_sstal.model.model_file import build_detector
from dist_sstal.packing.synthetic import write_synthetic
from dist_sstal.runs import checkpoints
from dist_sstal.runs.folder import RunFolder
from dist_sstal.runs.results import Result, deliver, model_card, note_burn_in
from dist_sstal.runs.tracking import Tracker
from dist_sstal.store.cautions import cautions, scored_videos
from dist_sstal.store.contents import Contents
from dist_sstal.store.reader import PackedData
from dist_sstal.store.remote import without_secrets
from dist_sstal.streams.split import choose_labeled
from dist_sstal.streams.survey import Survey
from dist_sstal.streams.training_set import TrainingSet
from dist_sstal.training.deepspeed_config import read_overlay
from dist_sstal.training.defaults import resolve
from dist_sstal.training.initial_weights import inherited_settings
from dist_sstal.training.parts import Parts


def train(
    out: Path, given: Settings, warned: Event | None = None, data: PackedData | None = None
) -> Result | None:
    """Train into the run folder `out`, or resume it. The main rank returns the score, if any.

    `data` stands in for the data that `given` names.
    """
    asked = Config.of(given)
    join_ranks(asked.runtime.timeout, asked.device)
    folder, main = RunFolder(out), collectives.is_main()
    with ExitStack() as stack:
        with collectives.together():
            data = data or stack.enter_context(opened(asked.data))
            survey, config = prepare(data, given, folder)
            parts = Parts.of(config, given)
        with collectives.together():
            if main:
                stack.enter_context(folder.locked())
                run = (config, data.fingerprint, survey.training.split.listing(data))
                folder.check_same_run(*run)
                folder.begin(*run, chosen=without_autos(given))
        positions = (config.batch.labeled * config.batch.row_length) >> config.model.finest_level
        choose_threads(positions * config.model.width**2 // collectives.world_size())
        _describe(survey.training, config, parts)

        from dist_sstal.training.loop import Trainer  # slow, so only once the input is sound

        with collectives.together():
            resumed = checkpoints.load_newest(folder.checkpoints)
        card = model_card(survey, config)
        trainer = Trainer(card, survey, config, parts, resumed)
        del resumed
        tracker = None
        with collectives.together():
            if main:
                tracker = Tracker(folder, config, trainer.progress.step)
                stack.enter_context(closing(tracker))

        def teacher() -> Detector:
            return build_detector(
                card, trainer.engines.weights(trainer.engines.teacher), parts.backbone
            )

        def after_burn_in() -> None:
            if parts.method.uses_unlabeled and len(survey.training.unlabeled):
                note_burn_in(card, teacher(), survey.training, config, folder)

        try:
            with saving_on_interrupt(warned := warned or Event()):
                trainer.fit(folder, tracker, warned, after_burn_in)
        except torch.OutOfMemoryError as error:
            advice = "Try --runtime.accumulate 2 or --runtime.recompute true."
            raise UserError(f"The GPU is out of memory. {advice}") from error

        result = deliver(card, teacher(), survey.training, config, folder)
        if tracker and result:
            tracker.show({"step": config.steps} | {k: result[k] for k in ("mAP", "average_mAP")})
        return result


def prepare(
    data: PackedData, given: Settings, folder: RunFolder | None = None
) -> tuple[Survey, Config]:
    """The videos and the complete recipe of a new run, or of the one in `folder`."""
    settings = without_autos(given)
    if folder and (kept := folder.kept_settings()):
        settings = kept | settings
    elif Config.of(settings).init:
        settings = inherited_settings(data, settings)
    asked = Config.of(settings)
    survey = Survey(TrainingSet(data, choose_labeled(data, asked.labeled, asked.seed), asked.model))
    if asked.data:  # the config is stored and shown
        settings["data"] = without_secrets(asked.data)
    if folder and isinstance(asked.labeled, tuple):  # they may be too many for a config file
        settings["labeled"] = folder.labeled
    config = resolve(settings, survey, collectives.world_size())
    read_overlay(config)  # only to refuse a mistake in it now
    return survey, config


@contextmanager
def opened(data: str | None) -> Iterator[PackedData]:
    """The packed data at a path or URL, or without one the built-in set."""
    if data is not None:
        yield PackedData(data)
        return
    with tempfile.TemporaryDirectory() as scratch:
        write_synthetic(Path(scratch) / "synthetic")
        yield PackedData(Path(scratch) / "synthetic")


def _describe(training: TrainingSet, config: Config, parts: Parts) -> None:
    data, say = training.data, collectives.say
    say(
        f"{config.data or 'Built-in synthetic set'}: {len(training.labeled):,} labelled and "
        f"{len(training.unlabeled):,} unlabelled videos, {len(training.classes):,} classes."
    )
    say(describe(config.precision))
    if parts.method.uses_unlabeled and (pool := training.rows[training.unlabeled].sum()):
        batch, steps = config.batch, max(0, config.steps - config.burn_in)
        passes = steps * batch.unlabeled * batch.row_length / pool
        amount = (
            f"about {passes:.0f} times" if passes >= 1.5 else f"in part: about {min(passes, 1):.0%}"
        )
        say(f"In {config.steps:,} steps, the run reads the unlabelled videos {amount}.")
    absent = sorted(set(data.manifest.classes) - set(training.classes))
    if absent and not config.model.class_agnostic:
        say(f"No labelled video shows {some_of(absent)}, so the model cannot learn to find them.")
    if parts.method.uses_unlabeled and not len(training.unlabeled):
        say("There are no unlabelled videos, so this run is supervised.")
    elif parts.method.uses_unlabeled and config.burn_in >= config.steps:
        say("--burn_in is not below --steps, so no unlabelled video is used.")
    if config.optimizer.warmup >= config.steps:
        say("--optimizer.warmup is not below --steps, so the learning rate only rises.")
    for caution in cautions(Contents.stored_in(data)):
        say(caution)
    if not len(scored_videos(data.index)):
        say("The data has no evaluation subset, so this run writes no result.json.")
