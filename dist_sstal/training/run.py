"""A whole run: check the input, train, deliver the teacher and score it."""

import tempfile
from contextlib import ExitStack, closing
from pathlib import Path
from threading import Event
from typing import Any

import numpy as np
import orjson

from dist_sstal import distributed
from dist_sstal.config import Config, Settings
from dist_sstal.data.detections import write_detections
from dist_sstal.data.packed import PackedData, Role
from dist_sstal.data.split import choose_labeled
from dist_sstal.data.survey import Survey
from dist_sstal.data.synthetic import write_synthetic
from dist_sstal.data.training_set import TrainingSet
from dist_sstal.errors import some_of
from dist_sstal.files import write_whole
from dist_sstal.inference.localizer import Localizer
from dist_sstal.inference.predict import detect_packed
from dist_sstal.metrics.average_precision import score
from dist_sstal.model.weights import ModelCard, save_model
from dist_sstal.training import checkpoints
from dist_sstal.training.process import join_ranks
from dist_sstal.training.recipe import resolve
from dist_sstal.training.run_folder import RunFolder
from dist_sstal.training.tracking import Tracker

Result = dict[str, Any]


def train(out: Path, given: Settings, warned: Event | None = None) -> Result | None:
    """Train into the run folder `out`, or resume it. The main rank returns the score, if any."""
    asked = Config.of(given)
    join_ranks(asked.runtime.timeout)
    folder, main = RunFolder(out), distributed.is_main()
    with ExitStack() as stack:
        with distributed.together():
            saved = folder.saved_settings()
            data = _open_data(asked, stack)
            labeled = choose_labeled(data, asked.labeled, asked.seed)
            survey = Survey(TrainingSet(data, labeled, asked.model))
            config = resolve(given, survey, distributed.world_size(), saved)
        with distributed.together():
            if main:
                stack.enter_context(folder.locked())
                run = (config, data.fingerprint, [data.ids[video] for video in labeled])
                folder.check_same_run(*run)
                folder.begin(*run)
        _describe(survey.training, config)

        from dist_sstal.training.trainer import Trainer  # slow, so only once the input is sound

        with distributed.together():
            resumed = checkpoints.load_newest(folder.checkpoints)
        card = _model_card(survey.training, config)
        trainer = Trainer(card, survey, config, resumed)
        del resumed
        tracker = None
        with distributed.together():
            if main:
                tracker = Tracker(folder, config, trainer.progress.step)
                stack.enter_context(closing(tracker))
        trainer.fit(folder, tracker, warned or Event())

        weights = trainer.engines.weights(trainer.engines.teacher)
        with distributed.together():
            if tracker:
                tracker.bar.close()
                save_model(folder.model, card, weights)
        result = _evaluate(
            Localizer(card, card.build(weights), config.precision), data, config, folder
        )
        if tracker and result:
            tracker.show({"step": config.steps} | {k: result[k] for k in ("mAP", "average_mAP")})
        return result


def _open_data(config: Config, stack: ExitStack) -> PackedData:
    if config.data is not None:
        return PackedData(Path(config.data))
    folder = Path(stack.enter_context(tempfile.TemporaryDirectory())) / "synthetic"
    write_synthetic(folder)
    return PackedData(folder)


def _describe(training: TrainingSet, config: Config) -> None:
    data, say = training.data, distributed.say
    say(
        f"{config.data or 'Built-in synthetic set'}: {len(training.labeled):,} labelled and "
        f"{len(training.unlabeled):,} unlabelled videos, {len(training.classes):,} classes."
    )
    absent = sorted(set(data.manifest.classes) - set(training.classes))
    if absent and not config.model.class_agnostic:
        say(f"No labelled video shows {some_of(absent)}, so the model cannot learn to find them.")
    if config.method == "npl" and not len(training.unlabeled):
        say("There are no unlabelled videos, so this run is supervised.")
    elif config.method == "npl" and config.burn_in >= config.steps:
        say("--burn_in is not below --steps, so no unlabelled video is used.")
    if not len(data.videos(Role.EVALUATION)):
        say("The data has no evaluation subset, so this run writes no result.json.")


def _model_card(training: TrainingSet, config: Config) -> ModelCard:
    manifest, rates = training.data.manifest, np.unique(training.data.index.fps)
    return ModelCard(
        model=config.model,
        decode=config.decode,
        channels=manifest.channels,
        classes=training.classes,
        stride=manifest.stride,
        window=manifest.window,
        fps=rates[0] if len(rates) == 1 else None,
    )


def _evaluate(
    localizer: Localizer, data: PackedData, config: Config, folder: RunFolder
) -> Result | None:
    videos, result = data.videos(Role.EVALUATION), None
    if not len(videos):
        return None
    with distributed.together():
        own = detect_packed(localizer, data, videos[distributed.rank() :: distributed.world_size()])
    found = {name: a for share in distributed.all_gather_objects(own) for name, a in share.items()}
    with distributed.together():
        if distributed.is_main():
            truth = {data.ids[video]: data.actions(video) for video in videos}
            detections = {name: found[name] for name in truth}
            write_detections(folder.detections, detections)
            result = score(truth, detections, config.tiou)
            write_whole(folder.result, orjson.dumps(result, option=orjson.OPT_APPEND_NEWLINE))
    return result
