"""What the labelled videos let a method expect of the classes in unlabelled rows."""

import itertools
from typing import NamedTuple

import numpy as np

from dist_sstal.config import Config
from dist_sstal.streams.rows import Crop, plan_row, row_labels
from dist_sstal.streams.survey import Survey
from dist_sstal.streams.training_set import Labels, TrainingSet

SIMULATED_CROPS = 500


class ClassFacts(NamedTuple):
    rates: np.ndarray  # [classes] instances per position
    presence: np.ndarray  # [classes] the share of rows that hold an instance
    coexisting: np.ndarray  # [classes, classes] whether the two were ever seen to overlap
    twins: np.ndarray  # [classes, classes] whether they often mark the very same span
    taught_rows: int  # how many rows of the global batch the teacher sees


def class_facts(survey: Survey, config: Config, gap: int) -> ClassFacts:
    """The labelled videos are cropped into rows as unlabelled ones are, to see what those hold."""
    training, random = survey.training, np.random.default_rng(0)
    next_video = itertools.cycle(survey.videos).__next__
    rows: list[list[Crop]] = []
    while sum(map(len, rows)) < max(SIMULATED_CROPS, len(survey.videos)):
        rows.append(plan_row(random, next_video, training, config, gap, labeled=False)[0])
    counts = np.array([_whole(row_labels(row, training.labels), training) for row in rows])

    # Crops show a video's middle more often than its ends, so a class that opens or closes
    # videos is rarer in rows than in the data.
    cropped = counts.sum(0) / sum(crop.rows for row in rows for crop in row)
    uncut = sum(_whole(own, training) for own in survey.labels) / training.rows[survey.videos].sum()
    bias = np.divide(cropped, uncut, out=np.ones(len(cropped)), where=cropped > 0)
    return ClassFacts(
        rates=training.class_rates * bias,
        presence=(counts > 0).mean(0),
        coexisting=survey.coexisting,
        twins=survey.twins,
        taught_rows=config.batch.unlabeled + config.batch.labeled * bool(training.split.stretches),
    )


def _whole(labels: Labels, training: TrainingSet) -> np.ndarray:
    return np.bincount(labels.classes[~labels.cut], minlength=len(training.classes))
