import math
from pathlib import Path

import pytest
import torch
import torch.nn.functional as F
from torch._dynamo.testing import CompileCounterWithBackend
from torch.testing import assert_close

from dist_sstal.config import Config, read_settings
from dist_sstal.model.backbones import find_backbone
from dist_sstal.model.decoding import Candidates, best_pairs
from dist_sstal.model.detector import Detector
from dist_sstal.model.head.points import Points
from dist_sstal.model.model_file import build_detector
from tests.model.helpers import ARCHITECTURES, CHANNELS, crop_of, small_card, stirred

each_architecture = pytest.mark.parametrize("model", ARCHITECTURES.values(), ids=ARCHITECTURES)


def outputs_of(detector, x, crop, row, number):
    """One video's logits and segments, the latter from its own start."""
    logits, segments, *_ = detector(x, crop)
    own = Points.of(crop, detector.config.pyramid).crop[row] == number
    start = (crop[row] == number).nonzero().min()
    return logits[row, own], segments[row, own] - start


def gradients(detector, outputs):
    total = sum(part.sum() for part in outputs if part is not None)
    return torch.autograd.grad(total, [*detector.parameters()], materialize_grads=True)


@each_architecture
@pytest.mark.parametrize("length", [1, 7, 36, 131])
def test_a_video_is_the_same_alone_and_among_others(model, length):
    detector = stirred(build_detector(small_card(**model)))
    stride, video = detector.config.coarsest_stride, torch.randn(length, CHANNELS)
    room = math.ceil(length / stride) * stride
    x, crop = F.pad(video, (0, 0, 0, room - length))[None], crop_of(room, (0, length))[None]
    alone = outputs_of(detector, x, crop, 0, 1)

    # First in a row, in the middle and last, with the narrowest gaps allowed and noise in them.
    time = room + 2 * stride + 44
    layouts = [
        [(0, length), (room + stride, 44 + stride)],
        [(0, 20), (20 + stride, length), (20 + 2 * stride + room, 23)],
        [(0, 12), (12 + stride, 32), (time - room, length)],
    ]
    crop = torch.stack([crop_of(time, *spans) for spans in layouts])
    x = 10 * torch.randn(3, time, CHANNELS)
    for row in range(3):
        x[row, crop[row] == row + 1] = video
    expected = gradients(detector, alone)
    for row in range(3):
        among = outputs_of(detector, x, crop, row, row + 1)
        assert_close(among, alone, atol=1e-4, rtol=1e-4)
        assert_close(gradients(detector, among), expected, atol=2e-3, rtol=1e-3)


def test_only_a_global_last_level_sees_the_far_end():
    x, crop = torch.randn(1, 128, CHANNELS), crop_of(128, (0, 128))[None]
    changed = torch.cat([x[:, :-8], -x[:, -8:]], 1)
    first = Points.of(crop, range(3)).time == 0
    for is_global in (False, True):
        detector = stirred(build_detector(small_card(global_last_level=is_global)))
        moved = (detector(x, crop).logits != detector(changed, crop).logits)[0, first].any(1)
        assert moved[[0, 2, 4]].tolist() == [False, False, is_global]  # between them lies padding


@each_architecture
def test_recomputing_changes_no_gradient(model):
    detector = stirred(build_detector(small_card(**model)))
    x, crop = torch.randn(1, 64, CHANNELS), crop_of(64, (0, 30), (36, 25))[None]
    kept = gradients(detector, detector(x, crop))
    detector.backbone.recompute = True
    assert_close(gradients(detector, detector(x, crop)), kept)


@each_architecture
def test_bf16_gives_nearly_the_same_in_fp32_tensors(model):
    detector = stirred(build_detector(small_card(**model)))
    x, crop = torch.randn(1, 1024, CHANNELS), crop_of(1024, (0, 1024))[None]
    exact = detector(x, crop)
    detector.bf16 = True
    for rounded, part in zip(detector(x, crop)[:2], exact[:2], strict=True):
        assert rounded.dtype == torch.float32
        assert 0 < (rounded - part).abs().mean() < 0.05  # bf16 positions would be off by up to 2


@pytest.mark.parametrize("model", [ARCHITECTURES["cnn"], ARCHITECTURES["global"]])
def test_changing_batches_compile_to_one_graph(model):
    torch.compiler.reset()
    detector = stirred(build_detector(small_card(levels=2, **model)))
    counter = CompileCounterWithBackend("aot_eager")
    compiled = torch.compile(detector, fullgraph=True, backend=counter)
    for spans in ([(0, 96)], [(0, 9), (12, 50)], [(0, 1), (4, 31), (40, 56)]):
        x, crop = torch.randn(1, 96, CHANNELS), crop_of(96, *spans)[None]
        gates = torch.rand(1, detector.backbone.branches)
        ours, eager = compiled(x, crop, gates), detector(x, crop, gates)
        assert_close(ours, eager)
        assert_close(gradients(detector, ours), gradients(detector, eager), atol=1e-3, rtol=1e-4)
    assert counter.frame_count == 1


def test_the_thumos14_model_has_actionformers_parameter_count():
    config = Config.of(read_settings(Path(__file__).parents[2] / "configs" / "thumos14.yaml"))
    with torch.device("meta"):
        detector = Detector(
            config.model, channels=2048, classes=20, backbone=find_backbone(config.model.backbone)
        )
    assert sum(parameter.numel() for parameter in detector.parameters()) == 29_251_612


def test_decoding_ranks_pairs_of_point_and_class():
    scores = torch.tensor([[[0.2, 0.6], [0.9, 0.9], [0.7, 0.1]]])
    segments = torch.tensor([[[0.0, 1], [2, 3], [4, 5]]])
    best = Candidates(*best_pairs(scores * torch.tensor([[1], [0], [1]]), segments, 3))
    assert_close(best.scores, torch.tensor([[0.7, 0.6, 0.2]]))
    assert best.classes.tolist() == [[0, 1, 0]]
    assert best.segments.tolist() == [[[4, 5], [0, 1], [0, 1]]]
