import pytest
import torch
import torch.nn.functional as F
from torch.testing import assert_close

from dist_sstal.model.backbones.attention import attend
from dist_sstal.model.layers import Conv, DepthwiseConv, max_pool, sinusoids, zero_padding
from tests.model.helpers import crop_of


def assert_same_with_gradients(ours, theirs, inputs):
    assert_close(ours, theirs)
    upstream = torch.randn_like(ours)
    assert_close(*(torch.autograd.grad(y, inputs, upstream) for y in (ours, theirs)))


@pytest.mark.parametrize("stride", [1, 2])
@pytest.mark.parametrize("bias", [None, 0.7])
def test_conv_is_conv1d_with_padding_read_as_zero(stride, bias):
    conv = Conv(4, 6, stride, bias).double()
    x = torch.randn(2, 12, 4, dtype=torch.float64, requires_grad=True)
    crop = torch.stack([crop_of(12, (0, 12)), crop_of(12, (0, 5), (8, 3))])
    masked = torch.where(crop[..., None] > 0, x, 0)
    expected = F.conv1d(masked.mT, conv.weight.permute(1, 2, 0), conv.bias, stride, 1).mT
    assert_same_with_gradients(conv(zero_padding(x, crop)), expected, [x, *conv.parameters()])


@pytest.mark.parametrize("stride", [1, 2])
def test_depthwise_conv_is_grouped_conv1d(stride):
    conv = DepthwiseConv(4, stride).double()
    x = torch.randn(2, 12, 4, dtype=torch.float64, requires_grad=True)
    expected = F.conv1d(x.mT, conv.weight.view(4, 1, 3), None, stride, 1, groups=4).mT
    assert_same_with_gradients(conv(x), expected, [x, conv.weight])


def test_pooling_ignores_padding():
    x = torch.tensor([-3.0, -1, -2, 9, 9, 9, -5, -4])[None, :, None]
    pooled = max_pool(x, crop_of(8, (0, 3), (6, 2))[None])
    assert pooled.flatten().tolist() == [-1, -1, 0, -4]


def test_positions_count_from_each_videos_start():
    waves = sinusoids(crop_of(12, (0, 4), (8, 4))[None], width=4)[0]
    angles = torch.tensor([3, 0.03])
    assert_close(waves[3], torch.stack([angles.sin(), angles.cos()], 1).flatten() / 2)
    assert_close(waves[8:], waves[:4])


def naive_attention(query, key, value, crop, heads, reach):
    time = torch.arange(crop.shape[1])
    allowed = (crop[:, :, None] == crop[:, None]) & ((time[:, None] - time).abs() <= reach)
    mixed = []
    for q, k, v in zip(*(x.chunk(heads, -1) for x in (query, key, value)), strict=True):
        scores = q @ k.mT / q.shape[-1] ** 0.5
        mixed.append(scores.masked_fill(~allowed, -torch.inf).softmax(-1) @ v)
    return torch.cat(mixed, -1)


@pytest.mark.parametrize("time", [1, 7, 50, 51, 96, 131])
@pytest.mark.parametrize("reach", [1, 9, 20, 200])
def test_windowed_attention_equals_a_masked_full_one(time, reach):
    inputs = [torch.randn(2, time, 8, dtype=torch.float64, requires_grad=True) for _ in range(3)]
    third = time // 3
    crop = torch.stack([crop_of(time, (0, time)), crop_of(time, (0, third), (third + 2, third))])
    real = crop > 0
    ours, naive = (f(*inputs, crop, 2, reach) for f in (attend, naive_attention))
    assert ours.isfinite().all()
    assert_same_with_gradients(ours[real], naive[real], inputs)
