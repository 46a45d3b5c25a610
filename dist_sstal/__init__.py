"""Semi-supervised temporal action localization, from a laptop to a cluster.

Each name is imported when it is first used, so that a program pays only for what it calls.
"""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from dist_sstal.api.ablate import ablate as ablate
    from dist_sstal.api.check import check as check
    from dist_sstal.api.convert import convert as convert
    from dist_sstal.api.crossval import crossval as crossval
    from dist_sstal.api.evaluate import evaluate as evaluate
    from dist_sstal.api.export import export as export
    from dist_sstal.api.extract import extract as extract
    from dist_sstal.api.model import Action as Action
    from dist_sstal.api.model import Model as Model
    from dist_sstal.api.model import load as load
    from dist_sstal.api.pack import pack as pack
    from dist_sstal.api.predict import predict as predict
    from dist_sstal.api.report import report as report
    from dist_sstal.api.suggest import suggest as suggest
    from dist_sstal.api.train import train as train
    from dist_sstal.errors import UserError as UserError
    from dist_sstal.losses.contract import Lesson as Lesson
    from dist_sstal.losses.contract import LossTerm as LossTerm
    from dist_sstal.methods.contract import Method as Method
    from dist_sstal.model.backbones.conformance import check_backbone as check_backbone
    from dist_sstal.model.backbones.contract import Backbone as Backbone
    from dist_sstal.model.layers import max_pool as max_pool
    from dist_sstal.model.layers import zero_padding as zero_padding

_COMMANDS = (
    *("pack", "check", "train", "evaluate", "predict", "export"),
    *("crossval", "ablate", "extract", "report", "suggest", "convert"),
)
_HOMES = {
    **{name: f"api.{name}" for name in _COMMANDS},
    **dict.fromkeys(("Action", "Model", "load"), "api.model"),
    "UserError": "errors",
    **dict.fromkeys(("Lesson", "LossTerm"), "losses.contract"),
    "Method": "methods.contract",
    "Backbone": "model.backbones.contract",
    "check_backbone": "model.backbones.conformance",
    **dict.fromkeys(("max_pool", "zero_padding"), "model.layers"),
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
