"""Completing the user's settings by rules about the data; see docs/configuration.md."""

import math

import numpy as np

from dist_sstal.config import AS_ACTIONFORMER, Config, Settings, without_autos
from dist_sstal.errors import UserError
from dist_sstal.streams.survey import Survey

LONGEST_ROW = 2304
SHORT_ACTION = 8  # rows; moving or hiding a few would wipe out anything shorter
WIDEST_UNET = 128
USUAL_LANES, USUAL_STEPS, MOST_STEPS = 4, 1000, 100_000
_TRANSFORMERS = ("heads", "window", "drop_path", "positions", "global_last_level")


class _Recipe:
    """The settings so far. A rule sets a key only if the user has not."""

    def __init__(self, given: Settings) -> None:
        self.settings = without_autos(given)
        self.config = Config.of(self.settings)

    def __call__(self, key: str, value: object) -> Config:
        self.settings.setdefault(key, value)
        self.config = Config.of(self.settings)
        return self.config


def resolve(given: Settings, survey: Survey, ranks: int) -> Config:
    rule = _Recipe(given)
    if not len(survey.action_lengths):
        raise UserError(
            "No labelled action lies whole within its video or stretch. "
            "Check that times are in seconds."
        )
    _model(rule, survey)
    _batch(rule, survey, ranks)
    _augmentation(rule, survey)
    _pseudo_labels(rule, survey)
    _schedule(rule, survey)
    _check(rule.config, ranks)
    return rule.config


def _model(rule: _Recipe, survey: Survey) -> None:
    training = survey.training
    width = _power_of_two(min(2 * math.sqrt(training.class_counts.sum()), training.channels))
    if survey.overlaps_freely:  # each point must tell of several classes at once
        width = max(width, min(_power_of_two(len(training.classes)), WIDEST_UNET))
    width = rule("model.width", _within(width, 64, 512)).model.width
    wants_transformer = any(f"model.{key}" in rule.settings for key in _TRANSFORMERS)
    backbone = "transformer" if wants_transformer or width > WIDEST_UNET else "unet"
    light = rule("model.backbone", backbone).model.backbone == "unet"

    levels = math.ceil(math.log2(_long_action(survey) / 4))
    if light:  # it has no attention, so it needs coarse levels to see an action's neighbours
        video = float(np.median(training.rows[training.labeled]))
        levels = max(levels, min(6, int(math.log2(video / 8))))
    model = rule("model.levels", _within(levels, 2, 10)).model
    rows = _multiple(3 * _long_action(survey), 128)
    rows = _within(rows, 512, max(LONGEST_ROW, 4 * model.coarsest_stride))
    rows = rule("batch.row_length", model.aligned(training.resize or rows)).batch.row_length

    short_action = np.percentile(survey.action_lengths, 10)
    finest = min(int(short_action >= 3) + int(short_action >= 24), model.levels - 1)
    light_parts = {"head": "shared", "finest_level": finest, "centering": rows // 2}
    for key, value in (light_parts if light else AS_ACTIONFORMER).items():
        rule(f"model.{key}", value)
    rule("loss.center_radius", 1 if light else 1.5)

    # The light model can afford three looks, whose many near misses must then fade faster.
    rule("decode.speeds", (1, 0.87, 1.15) if light else (1,))
    rule("decode.sigma", 0.3 if len(rule.config.decode.speeds) > 1 else 0.5)
    rule("decode.leveling", not model.class_agnostic)
    rule("decode.span", LONGEST_ROW)
    config = rule("decode.detections", max(200, 3 * survey.most_instances(LONGEST_ROW)))
    rule("decode.candidates", 10 * config.decode.detections)


def _batch(rule: _Recipe, survey: Survey, ranks: int) -> None:
    batch = rule.config.batch
    for lanes in ("batch.labeled", "batch.unlabeled"):
        rule(lanes, _multiple(batch.minimum, ranks))
    packed = int(survey.training.class_rates.sum() * batch.row_length)  # from several short videos
    densest = max(survey.most_instances(batch.row_length), packed)
    rule("batch.instances", _within(_multiple(2 * densest, 16), 16, 512))


def _augmentation(rule: _Recipe, survey: Survey) -> None:
    doublings = math.log2(survey.training.channels / 8)
    rule("augment.drop", round(float(np.clip(doublings / 8, 0, 0.5)), 2))
    # Where a video shows few of the classes, its mean features tell which, and must stay.
    rule("augment.offset", round(survey.share_of_classes_per_video, 2))
    gentle = np.median(survey.action_lengths) < SHORT_ACTION
    rule("augment.shift", 0 if gentle else 0.5)
    rule("augment.mask", 0 if gentle else 0.15)


def _pseudo_labels(rule: _Recipe, survey: Survey) -> None:
    rule("npl.balance_rows", survey.share_of_classes_per_video >= 0.8)
    # Among overlapping actions, pseudo labels have rough ends that must not outweigh true ones.
    rough = survey.overlaps_freely
    rule("npl.weight", 0.1 if rough else 2)
    rule("npl.regression", 0 if rough else 0.25)
    rule("npl.consistency", 0 if rough else 0.1)
    rule("npl.dense", rough and rule.config.model.head == "shared")


def _schedule(rule: _Recipe, survey: Survey) -> None:
    """The control gets the same schedule, though it does not read the pool."""
    training, batch = survey.training, rule.config.batch
    # A larger batch has less noise, so it takes fewer and longer steps.
    boost = math.sqrt(np.clip(batch.labeled / USUAL_LANES, 1, 16))
    for_labels = 30 * training.labeled_rows.sum() / (batch.labeled * batch.row_length)
    for_labels = _within(_multiple(max(for_labels, USUAL_STEPS / boost), 100), 100, MOST_STEPS)
    burn_in = rule.config.steps if "steps" in rule.settings else for_labels
    burn_in = rule("burn_in", burn_in * 2 // 5).burn_in
    for_pool = 2 * training.rows[training.unlabeled].sum() / (batch.unlabeled * batch.row_length)
    steps = rule("steps", _within(_multiple(burn_in + for_pool, 100), for_labels, MOST_STEPS)).steps

    rule("optimizer.learning_rate", 2e-3 * min(1, 64 / rule.config.model.width) * boost)
    rule("optimizer.warmup", steps // 20)
    # Pseudo labels come late, and teach little if the rate has fallen by then.
    rule("optimizer.hold", steps * 2 // 3)
    rule("optimizer.teacher_decay", round(1 - 10 / max(steps, 100), 6))


def _long_action(survey: Survey) -> float:
    return float(np.percentile(survey.action_lengths, 98))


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
    if model.finest_level >= model.levels:
        raise UserError(f"model.finest_level must be below model.levels, {model.levels}.")
    if model.window % 2 == 0:
        raise UserError(f"model.window is {model.window}, and must be odd.")
    if (model.positions or model.global_last_level) and not model.resize:
        raise UserError("model.positions and model.global_last_level need model.resize.")
    if config.npl.dense and model.head != "shared":
        raise UserError("npl.dense needs --model.head shared.")
    if config.runtime.cuda_graph and config.zero:
        raise UserError("runtime.cuda_graph needs --zero 0.")


def _within(value: int, low: int, high: int) -> int:
    return max(low, min(value, high))


def _multiple(value: float, of: int) -> int:
    return math.ceil(value / of) * of


def _power_of_two(value: float) -> int:
    return 1 << max(0, math.ceil(math.log2(value)))
