import pytest
import torch

from dist_sstal import UserError, check_backbone
from dist_sstal.model.backbones import BUILT_IN
from dist_sstal.model.head.points import Points
from dist_sstal.model.model_file import build_detector
from examples.wide_kernel import WideKernel
from tests.model.helpers import ARCHITECTURES, CHANNELS, crop_of, small_card, stirred


@pytest.mark.parametrize("levels", [1, 2, 5])
@pytest.mark.parametrize("backbone", [*BUILT_IN, WideKernel])
def test_every_backbone_keeps_the_contract(backbone, levels):
    check_backbone(backbone, levels=levels)


def changed(**attributes):
    class Changed(WideKernel):
        def __init__(self, config):
            super().__init__(config)
            for name, value in attributes.items():
                setattr(self, name, value)

    return Changed


class Unmasked(WideKernel):
    def forward(self, x, crop, gates):
        return super().forward(x, torch.ones_like(crop), gates)


class Flat(WideKernel):
    def forward(self, x, crop, gates):
        return [x] * self.config.levels


@pytest.mark.parametrize(
    ("backbone", "message"),
    [
        (changed(reach=20), "states a reach of 20, but sees at least"),
        (changed(gap=8), "neighbouring video change level"),
        (changed(spare=torch.nn.Linear(1, 1)), "never uses its weight spare"),
        (Unmasked, "padding or a neighbouring video"),
        (Flat, "returns the shapes"),
        (torch.nn.Linear, "must be a subclass of dist_sstal.Backbone"),
        ("no_such_module:Thing", "cannot be imported"),
    ],
)
def test_a_broken_contract_is_named(backbone, message):
    with pytest.raises(UserError, match=message):
        check_backbone(backbone)


@pytest.mark.parametrize("finest", [0, 1, 2])
@pytest.mark.parametrize("name", ["transformer", "cnn", "maxpool", "unet"])
def test_no_point_sees_beyond_the_detectors_reach(name, finest):
    card = small_card(**ARCHITECTURES[name] | {"levels": 4, "finest_level": finest})
    detector = stirred(build_detector(card))
    x, crop = torch.randn(1, 512, CHANNELS, requires_grad=True), crop_of(512, (0, 512))[None]
    points = Points.of(crop, card.model.pyramid)
    detector(x, crop).logits[0, points.time == 256].sum().backward()
    assert 0 < (x.grad[0].any(1).nonzero() - 256).abs().max() <= detector.reach < 256
