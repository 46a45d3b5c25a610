import math

import numpy as np
import pytest
import torch

from dist_sstal.inference import localizer
from dist_sstal.inference.torch_network import TorchNetwork
from dist_sstal.model.model_file import build_detector
from tests.model.helpers import CHANNELS, decoding, small_card, stirred


@pytest.mark.parametrize(
    "model", [{"window": 3}, {"window": 9}, {"backbone": "cnn", "window": 3}], ids=str
)
def test_a_video_in_pieces_gives_what_it_gives_whole(model, monkeypatch):
    # Neither limit is reached and no score is lowered, so every point shows in the result.
    card = small_card(decoding(candidates=10**4, detections=10**4, sigma=1e12), **model)
    detector = stirred(build_detector(card))
    lengths = []
    detector.register_forward_pre_hook(lambda _, inputs: lengths.append(inputs[0].shape[1]))
    features = np.random.default_rng(0).standard_normal((601, CHANNELS), np.float32)

    def detect():
        return localizer.Localizer(card, TorchNetwork(detector, "fp32")).detect(
            features, card.timeline()
        )

    whole = detect()
    monkeypatch.setattr(localizer, "PIECE_ROWS", 4)
    pieces = detect()

    assert len(lengths) >= 4 and max(lengths[1:]) < lengths[0]
    assert len(pieces) == len(whole) > len(features)
    ours, expected = (
        np.column_stack([found.segments, found.scores, [*map(ord, found.labels)]])
        for found in (pieces, whole)
    )
    distances = torch.cdist(torch.tensor(ours), torch.tensor(expected), p=math.inf)
    assert distances.amin(0).max() < 5e-5 and distances.amin(1).max() < 5e-5


@torch.inference_mode()
def test_a_long_video_keeps_the_best_candidates_of_all_pieces(monkeypatch):
    card = small_card(decoding(candidates=40, span=100))
    finder = localizer.Localizer(card, TorchNetwork(stirred(build_detector(card)), "fp32"))
    features = np.random.default_rng(0).standard_normal((2000, CHANNELS), np.float32)
    monkeypatch.setattr(localizer, "PIECE_ROWS", 4)
    every = [
        score for *_, scores in finder._candidates(features, np.arange(2000)) for score in scores
    ]
    assert len(every) > 2 * 800
    assert sorted(finder._best_candidates(features)[2]) == sorted(every)[-800:]
