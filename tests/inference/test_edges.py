import numpy as np
import pytest

from dist_sstal.inference.localizer import Localizer
from dist_sstal.inference.torch_network import TorchNetwork
from dist_sstal.model.model_file import build_detector
from dist_sstal.timeline import Timeline
from tests.model.helpers import decoding, small_card


@pytest.mark.parametrize(
    ("snap", "expected"),
    [(True, [[0, 1], [1.4, 1.8], [2, 4]]), (False, [[0.6, 1], [1.4, 1.8], [2, 3.4]])],
)
def test_an_action_cut_at_the_outer_rows_reaches_the_videos_ends(snap, expected):
    card = small_card(decoding(snap=snap))
    localizer = Localizer(card, TorchNetwork(build_detector(card)))
    on_grid = np.array([[-0.5, 0.5], [1.5, 2.5], [3, 6.5]])
    localizer._candidates = lambda *_: [(on_grid, np.zeros(3, int), np.array([0.9, 0.8, 0.7]))]
    found = localizer.detect(np.zeros((7, card.channels)), Timeline(stride=4, window=16, fps=10))
    assert found.segments == pytest.approx(np.array(expected))
