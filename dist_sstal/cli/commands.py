"""How each function of `dist_sstal` appears on the command line."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from inspect import Parameter
from typing import Any

import dist_sstal
from dist_sstal.api.arguments import converted, signature_of
from dist_sstal.cli import printing, printing_scores
from dist_sstal.errors import PartlyDoneError


@dataclass(frozen=True)
class Command:
    """`show` prints the result. It gets the flags that it names, which may be its own."""

    name: str
    show: Callable[..., None] = printing.text
    positional: str | None = None  # the parameter that is written without a flag
    python_only: tuple[str, ...] = ()

    @property
    def function(self) -> Callable[..., Any]:
        return getattr(dist_sstal, self.name)

    @property
    def parameters(self) -> dict[str, Parameter]:
        own = signature_of(self.function).parameters
        both = dict(own) | {name: p for name, p in self._shown_with.items() if name not in own}
        return {name: p for name, p in both.items() if name not in self.python_only}

    def run(self, positional: Sequence[str], flags: Mapping[str, str]) -> None:
        own, known = signature_of(self.function).parameters, self.parameters
        shown = {n: converted(text, known[n]) for n, text in flags.items() if n in self._shown_with}
        passed = {name: text for name, text in flags.items() if name in own or name not in shown}
        try:
            self.show(self.function(*positional, **passed), **shown)
        except PartlyDoneError as error:
            self.show(error.result, **shown)
            raise

    @property
    def _shown_with(self) -> dict[str, Parameter]:
        parameters = signature_of(self.show).parameters
        return {name: p for name, p in parameters.items() if p.kind is Parameter.KEYWORD_ONLY}


COMMANDS = {
    command.name: command
    for command in (
        Command("pack"),
        Command("check", positional="data", python_only=("settings",)),
        Command("train", printing_scores.final_score, python_only=("settings",)),
        Command("evaluate", printing_scores.score),
        Command("predict", printing.detections, positional="inputs"),
        Command("export", positional="model"),
        Command("crossval", printing_scores.crossval, python_only=("settings",)),
        Command("ablate", python_only=("settings",)),
        Command("extract", positional="video"),
        Command("report", positional="run"),
        Command("suggest", printing.suggestions, positional="run"),
        Command("convert", positional="checkpoint"),
    )
}
