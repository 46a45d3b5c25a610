"""Completing the user's settings by rules about the labelled videos; see docs/configuration.md."""

import math

import numpy as np

from dist_sstal.config import Config, Settings, without_autos
from dist_sstal.errors import UserError
from dist_sstal.streams.survey import Survey

LONGEST_ROW = 2304
SHORT_ACTION = 8  # rows; moving or hiding a few would wipe out anything shorter


def resolve(given: Settings, survey: Survey, ranks: int) -> Config:
    settings = without_autos(given)

    def rule(key: str, value: object) -> Config:
        settings.setdefault(key, value)
        return Config.of(settings)

    if not len(survey.action_lengths):
        raise UserError(
            "No labelled action lies within its video. Check that times are in seconds."
        )
    training = survey.training
    long_action = float(np.percentile(survey.action_lengths, 98))
    instances = int(training.class_counts.sum())

    config = rule("model.levels", _within(math.ceil(math.log2(long_action / 4)), 2, 10))
    stride = config.model.coarsest_stride
    row_length = _within(_multiple(3 * long_action, 128), 512, max(LONGEST_ROW, 4 * stride))
    config = rule("batch.row_length", _multiple(training.resize or row_length, stride))
    packed = int(training.class_rates.sum() * config.batch.row_length)  # from several short videos
    densest = max(survey.most_instances(config.batch.row_length), packed)
    rule("batch.instances", _within(_multiple(2 * densest, 16), 16, 512))
    rule("decode.span", LONGEST_ROW)
    config = rule("decode.detections", max(200, 3 * survey.most_instances(LONGEST_ROW)))
    rule("decode.candidates", 10 * config.decode.detections)
    for lanes in ("batch.labeled", "batch.unlabeled"):
        rule(lanes, _multiple(config.batch.minimum, ranks))

    width = min(_power_of_two(2 * math.sqrt(instances)), _power_of_two(training.channels))
    config = rule("model.width", _within(width, 64, 512))
    rule("optimizer.learning_rate", 2e-3 * min(1, 64 / config.model.width))

    rule("augment.drop", round(float(np.clip(math.log2(training.channels / 8) / 8, 0, 0.5)), 2))
    # Where a video shows few of the classes, its mean features tell which, and must stay.
    config = rule("augment.offset", round(survey.share_of_classes_per_video, 2))
    rule("npl.scenes", config.augment.offset >= 0.5)
    gentle = np.median(survey.action_lengths) < SHORT_ACTION
    rule("augment.shift", 0 if gentle else 0.5)
    rule("augment.mask", 0 if gentle else 0.15)

    snippets_per_step = config.batch.labeled * config.batch.row_length
    passes = 30 * survey.video_lengths.sum() / snippets_per_step
    config = rule("steps", _within(_multiple(passes, 100), 1000, 100_000))
    rule("burn_in", config.steps * 2 // 5)
    rule("optimizer.warmup", config.steps // 20)
    # Pseudo labels come late, and teach little if the rate has fallen by then.
    rule("optimizer.hold", config.steps * 2 // 3)
    config = rule("optimizer.teacher_decay", round(1 - 10 / max(config.steps, 100), 6))
    _check(config, ranks)
    return config


def _check(config: Config, ranks: int) -> None:
    model, batch = config.model, config.batch
    for key, value, divisor, meaning in (
        ("batch.labeled", batch.labeled, ranks, "the number of ranks"),
        ("batch.unlabeled", batch.unlabeled, ranks, "the number of ranks"),
        ("batch.row_length", batch.row_length, model.coarsest_stride, "the coarsest stride"),
        ("model.width", model.width, 2 * model.heads, "twice model.heads"),
    ):
        if value % divisor:
            raise UserError(f"{key} is {value}, and must be a multiple of {divisor}, {meaning}.")
    if model.window % 2 == 0:
        raise UserError(f"model.window is {model.window}, and must be odd.")
    if (model.positions or model.global_last_level) and not model.resize:
        raise UserError("model.positions and model.global_last_level need model.resize.")
    if config.runtime.cuda_graph and config.zero:
        raise UserError("runtime.cuda_graph needs --zero 0.")


def _within(value: int, low: int, high: int) -> int:
    return max(low, min(value, high))


def _multiple(value: float, of: int) -> int:
    return math.ceil(value / of) * of


def _power_of_two(value: float) -> int:
    return 1 << max(0, math.ceil(math.log2(value)))
