"""One score over the detections of all folds."""

from collections.abc import Sequence

import numpy as np
import orjson

from dist_sstal.config import Config
from dist_sstal.files import write_whole
from dist_sstal.formats.detections import as_json, read_detections
from dist_sstal.formats.instances import distinct
from dist_sstal.formats.totals import totals
from dist_sstal.inference.shortlist import shortlist
from dist_sstal.metrics.average_precision import ByVideo, gain, inside, score
from dist_sstal.metrics.bootstrap import too_few
from dist_sstal.model.model_file import read_model
from dist_sstal.runs.folder import RunFolder
from dist_sstal.runs.results import Result, as_annotations, true_actions
from dist_sstal.segments import Actions
from dist_sstal.tools.crossval.folder import CONTROL, METHOD, CrossvalFolder
from dist_sstal.tools.crossval.folds import Folds


def write_result(folder: CrossvalFolder, folds: Folds, config: Config, has_pool: bool) -> Result:
    data, videos = folds.data, folds.labeled.tolist()
    truth, stretches = true_actions(data, videos, config.model.class_agnostic)
    groups = {data.ids[video]: str(folds.groups[video]) for video in videos}
    scored = {video: distinct(own) for video, own in inside(truth, stretches).items()}
    result: Result = {}
    ranked = {}
    for method, file in folder.detections.items():
        runs = folder.runs(method if has_pool else METHOD, len(folds.videos))
        ranked[method], shown = _out_of_fold(runs)
        result[method] = score(
            truth, ranked[method], config.tiou, stretches=stretches, groups=groups
        ) | {"totals": errors_of_totals(scored, inside(shown, stretches))}
        write_whole(file, as_json(ranked[method]))
    result["gain"] = gain(
        truth, ranked[METHOD], ranked[CONTROL], config.tiou, stretches=stretches, groups=groups
    )
    result |= {"verdict": verdict(result, has_pool), "folds": folds.ids}
    write_whole(folder.truth, as_annotations(truth, stretches, data.index.duration[videos]))
    write_whole(folder.result, orjson.dumps(result, option=orjson.OPT_APPEND_NEWLINE))
    return result


def _out_of_fold(runs: Sequence[RunFolder]) -> tuple[ByVideo, ByVideo]:
    """The long ranked lists, and the short ones that `predict` would give with each model."""
    ranked, shown = dict[str, Actions](), dict[str, Actions]()
    for run in runs:
        card, found = read_model(run.model)[0], read_detections(run.detections)
        ranked |= found
        shown |= {video: shortlist(own, card) for video, own in found.items()}
    return ranked, shown


def errors_of_totals(truth: ByVideo, found: ByVideo) -> dict[str, dict[str, dict[str, float]]]:
    """For each class's count and seconds in a video: the true and found means, and the error's."""
    classes = sorted({name for own in (*truth.values(), *found.values()) for name in own.labels})

    def table(actions: ByVideo) -> np.ndarray:
        rows = totals({video: actions[video] for video in truth}, classes)
        return np.reshape([(row.count, row.seconds) for row in rows], (len(truth), len(classes), 2))

    true, detected = table(truth), table(found)
    tables = {"true": true, "found": detected, "error": abs(detected - true)}
    return {
        name: {
            measure: {key: float(own[:, row, column].mean()) for key, own in tables.items()}
            for column, measure in enumerate(("count", "seconds"))
        }
        for row, name in enumerate(classes)
    }


def verdict(result: Result, has_pool: bool) -> str:
    """Whether the unlabelled videos helped, in a sentence."""
    if not has_pool:
        return "No run had unlabelled videos to learn from, so both scores are the same."
    change, (low, high) = result["gain"]["average_mAP"], result["gain"]["interval"]
    if too_few(result[METHOD]):
        return (
            f"The labels are too few to tell whether the unlabelled videos helped ({change:+.1f})."
        )
    figures = f"{change:+.1f} mAP, with a 95% interval of {low:+.1f} to {high:+.1f}"
    if low <= 0 <= high:
        return f"It is not clear whether the unlabelled videos helped: {figures}."
    return f"The unlabelled videos {'helped' if low > 0 else 'did harm'}: {figures}."
