"""What the labelled videos let a method expect of the classes in unlabelled rows."""

import itertools
from typing import NamedTuple

import numpy as np

from dist_sstal.config import Config
from dist_sstal.streams.rows import Crop, plan_row, row_labels
from dist_sstal.streams.survey import Survey

SIMULATED_CROPS = 500


class ClassFacts(NamedTuple):
    rates: np.ndarray  # [classes] instances per position
    coexisting: np.ndarray  # [classes, classes] whether the two were ever seen to overlap
    twins: np.ndarray  # [classes, classes] whether they often mark the very same span
    taught_rows: int  # how many rows of the global batch the teacher sees


def class_facts(survey: Survey, config: Config, gap: int) -> ClassFacts:
    rows = config.batch.unlabeled + config.batch.labeled * bool(survey.training.split.stretches)
    return ClassFacts(
        class_rates_in_rows(survey, config, gap), survey.coexisting, survey.twins, rows
    )


def class_rates_in_rows(survey: Survey, config: Config, gap: int) -> np.ndarray:
    """Instances of each class per position of an unlabelled row.

    Crops show a video's middle more often than its ends, so a class that opens or closes
    videos is rarer in rows than in the data. Cropping the labelled videos alike tells how much.
    """
    training, random = survey.training, np.random.default_rng(0)
    next_video = itertools.cycle(survey.videos).__next__
    crops: list[Crop] = []
    while len(crops) < max(SIMULATED_CROPS, len(survey.videos)):
        crops += plan_row(random, next_video, training, config, gap, labeled=False)[0]
    _, classes, cut = row_labels(crops, training.labels)

    def rates(classes: np.ndarray, rows: int) -> np.ndarray:
        return np.bincount(classes, minlength=len(training.classes)) / rows

    cropped = rates(classes[~cut], sum(crop.rows for crop in crops))
    uncut = rates(
        np.concatenate([c[~cut] for _, c, cut in survey.labels]), training.rows[survey.videos].sum()
    )
    bias = np.divide(cropped, uncut, out=np.ones(len(uncut)), where=cropped > 0)
    return training.class_rates * bias
