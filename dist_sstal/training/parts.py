"""The classes that a run's settings name: its backbone, its method and its loss terms."""

from collections import Counter
from typing import Any, NamedTuple, Self

from dist_sstal import methods, plugins
from dist_sstal.config import Config, Settings
from dist_sstal.errors import UserError
from dist_sstal.losses.contract import LossTerm
from dist_sstal.losses.inside import Inside
from dist_sstal.methods.contract import Method
from dist_sstal.model import backbones
from dist_sstal.model.backbones.conformance import check_backbone
from dist_sstal.model.backbones.contract import Backbone


class Parts(NamedTuple):
    backbone: type[Backbone]
    method: type[Method]
    terms: tuple[type[LossTerm], ...]

    @classmethod
    def of(cls, config: Config, given: Settings) -> Self:
        """`given` is what the caller passed. A name that only a stored file has is not imported."""

        def named(key: str, name: str, place: int = 0) -> plugins.Plugin:
            if ":" in name and key not in given:
                raise UserError(f"{key} is {name}. If you trust that code, name it with --{key}.")
            passed: Any = given.get(key)
            passed = passed[place] if isinstance(passed, list | tuple) else passed
            return passed if isinstance(passed, type) else name

        backbone = backbones.find_backbone(named("model.backbone", config.model.backbone))
        if backbone not in backbones.BUILT_IN.values():
            check_backbone(backbone, **config.model.model_dump(exclude={"backbone"}))
        method = plugins.find(named("method", config.method), Method, methods.BUILT_IN, "--method")
        own = [named("loss.terms", name, place) for place, name in enumerate(config.loss.terms)]
        inside = [Inside] if config.model.head == "shared" else []
        terms = (
            *method.terms,
            *inside,
            *(plugins.find(term, LossTerm, {}, "--loss.terms") for term in own),
        )
        names = Counter(getattr(term, "name", None) for term in terms)
        for term in reversed(terms):
            if not hasattr(term, "name") or names[term.name] > 1:
                raise UserError(f"The loss term {plugins.name_of(term)} needs a name of its own.")
        return cls(backbone, method, terms)
