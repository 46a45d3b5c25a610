"""The lowest score to show of each class, as a user gives it."""

import re
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from dist_sstal.errors import UserError, did_you_mean

if TYPE_CHECKING:
    from dist_sstal.model.card import ModelCard

# One score for all classes, scores by class, or text such as "0.3,groom=0.4,rear=0.2".
type Threshold = float | str | Mapping[str, float]

_FORM = "Give scores from 0 to 1, as in 0.3 or groom=0.4,rear=0.2."
# A bare score, or NAME=SCORE with any commas in the name, or else a mistake.
_PART = re.compile(r"\s*[\d.eE+-]+\s*(?=,|$)|[^,].*?=[^,=]*(?=,|$)|[^,]+")


def thresholds_of(card: ModelCard, given: Threshold | None = None) -> dict[str, float]:
    """By class, in the model's order. A class that is not named keeps the model's threshold."""
    named: dict[str | None, Any]
    if isinstance(given, str):
        named = _parsed(given)
    elif isinstance(given, Mapping):
        named = {str(name): score for name, score in given.items()}
    else:
        named = {} if given is None else {None: given}
    own = {name: card.class_thresholds.get(name, card.threshold) for name in card.classes}
    for name in named:
        if name is not None and name not in own:
            hint = did_you_mean(name, card.classes)
            raise UserError(f"--threshold names {name}, which the model does not know. {hint}")
    scores = {name: _score(value) for name, value in named.items()}
    return {name: scores.get(name, scores.get(None, usual)) for name, usual in own.items()}


def _parsed(text: str) -> dict[str | None, Any]:
    named: dict[str | None, Any] = {}
    for part in _PART.findall(text) or [text]:
        name, _, score = part.rpartition("=")
        if (key := name.strip() or None) in named:
            raise UserError(f"--threshold {text} sets {key or 'all classes'} twice. {_FORM}")
        named[key] = score
    return named


def _score(value: Any) -> float:
    try:
        if 0 <= float(value) <= 1:
            return float(value)
    except TypeError, ValueError:
        pass
    raise UserError(f"--threshold {value!s:.60} is not a score. {_FORM}")
