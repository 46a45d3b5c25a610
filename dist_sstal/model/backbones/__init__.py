"""Backbones turn packed rows into a pyramid of features. Each is one file, and listed here."""

from dist_sstal import plugins
from dist_sstal.model.backbones.cnn import Cnn
from dist_sstal.model.backbones.contract import Backbone
from dist_sstal.model.backbones.maxpool import MaxPool
from dist_sstal.model.backbones.transformer import Transformer
from dist_sstal.model.backbones.unet import UNet

BUILT_IN: dict[str, type[Backbone]] = {
    "transformer": Transformer,
    "cnn": Cnn,
    "maxpool": MaxPool,
    "unet": UNet,
}


def find_backbone(named: plugins.Plugin, flag: str = "--model.backbone") -> type[Backbone]:
    return plugins.find(named, Backbone, BUILT_IN, flag)
