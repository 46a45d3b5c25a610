import torch

from dist_sstal.model.centering import PRIOR_ROWS, local_means
from dist_sstal.model.layers import zero_padding
from tests.model.helpers import crop_of, small_card


def test_local_means_equal_a_plain_loop():
    config, videos = small_card(centering=8).model, [(0, 37), (44, 6)]
    crop = crop_of(56, *videos)[None]
    x = zero_padding(torch.randn(1, 56, 3), crop)
    means = local_means(x, crop, config)[0]
    for start, length in videos:
        for at in range(start, start + length, 4):
            near = x[0, max(start, at - 8) : min(start + length, at + 4 + 8)]
            torch.testing.assert_close(means[at // 4], near.sum(0) / (len(near) + PRIOR_ROWS))
