import pytest
import torch
import torch.nn.functional as F

from dist_sstal.model import winograd


@pytest.mark.parametrize(("rows", "time"), [(1, 1), (1, 4), (3, 5), (2, 66), (1, 203)])
def test_it_is_the_convolution(rows, time):
    torch.manual_seed(time)
    x, weight, bias = torch.randn(rows, time, 7), torch.randn(3, 5, 7), torch.randn(5)
    expected = F.conv1d(x.mT, weight.permute(1, 2, 0), bias, padding=1).mT
    torch.testing.assert_close(winograd.convolve(x, weight, bias), expected, atol=5e-5, rtol=0)


def test_it_is_for_wide_layers_in_fp32():
    x, weight = torch.empty(1, 2304, 512), torch.empty(3, 512, 512)
    assert winograd.pays(x, weight) and not winograd.pays(x, weight[:, :20])
    with torch.autocast("cpu", torch.bfloat16):
        assert not winograd.pays(x, weight)
