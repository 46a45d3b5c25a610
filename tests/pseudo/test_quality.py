import numpy as np
import pytest
import torch

from dist_sstal.pseudo.quality import summary, tally
from dist_sstal.streams.batch import Instances
from dist_sstal.streams.rows import Crop
from tests.helpers import prepared


def test_worked_example(tiny_data):
    training = prepared(tiny_data, {"labeled": ["v1", "v2", "v3", "v4", "v5", "v6", "v7"]})[
        0
    ].training
    segments, classes, _ = training.hidden_labels(0)
    start, end = segments[0] + 32
    shortened = [start, start + 0.8 * (end - start)]
    labels = [shortened, shortened, segments[1] + 32, segments[2] + 32, segments[3] + 32]
    names = [classes[0], classes[0], classes[1], classes[2] + 1, classes[3]]
    weight = torch.tensor([[1, 1, 1, 1, 0]])  # a match, its double, a match, a wrong class, unused
    pseudo = Instances(torch.tensor(np.array([labels])), torch.tensor([names]), weight, None)
    crop = Crop(video=0, start=0, rows=int(training.rows[0]), at=32)
    assert summary(tally(pseudo, [[crop]], training)) == pytest.approx(
        {"pseudo_precision": 2 / 4, "pseudo_recall": 2 / len(segments), "pseudo_tiou": 0.9}
    )
