"""Checking a command's arguments against its annotations, whether they are values or typed text."""

import annotationlib
import functools
import inspect
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from inspect import Parameter
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, Literal

import pydantic

from dist_sstal.errors import UserError, did_you_mean

type Location = str | PathLike[str]
type Positive = Annotated[float, pydantic.Field(gt=0, allow_inf_nan=False)]
type Count = Annotated[int, pydantic.Field(ge=1)]
type Device = Literal["auto", "cpu", "cuda"]
type Precision = Literal["auto", "fp32", "bf16"]
type Labeled = float | Location | Sequence[str]

_ANY_CLASS = pydantic.ConfigDict(arbitrary_types_allowed=True)


def command[**P, Result](function: Callable[P, Result]) -> Callable[P, Result]:
    """Convert the arguments before the call. A bad one, or a bad path, raises `UserError`."""
    signature = signature_of(function)

    @functools.wraps(function)
    def checked(*args: P.args, **kwargs: P.kwargs) -> Result:
        check_names(kwargs, signature.parameters)
        try:
            bound = signature.bind(*args, **kwargs)
        except TypeError as error:
            raise UserError(f"{function.__name__}: {error}.") from None
        for name, value in bound.arguments.items():
            parameter = signature.parameters[name]
            if parameter.kind is Parameter.VAR_POSITIONAL:
                bound.arguments[name] = tuple(converted(one, parameter) for one in value)
            elif parameter.kind is not Parameter.VAR_KEYWORD:
                bound.arguments[name] = converted(value, parameter)
        try:
            return function(*bound.args, **bound.kwargs)
        except OSError as error:
            raise UserError(str(error)) from error

    return checked


def signature_of(function: Callable[..., object]) -> inspect.Signature:
    """Its result's type may be one that only type checkers import."""
    return inspect.signature(function, annotation_format=annotationlib.Format.FORWARDREF)


def check_names(given: Iterable[str], parameters: Mapping[str, Parameter]) -> None:
    """Refuse a flag that is none of the `parameters`, unless they end in `**keys`."""
    open_ended = (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD)
    named = [name for name, p in parameters.items() if p.kind not in open_ended]
    takes_any = any(p.kind is Parameter.VAR_KEYWORD for p in parameters.values())
    for name in given:
        if name not in named and (name in parameters or not takes_any):
            raise UserError(f"Unknown flag --{name}. {did_you_mean(name, named, '--')}")


def converted(value: object, parameter: Parameter) -> Any:
    try:
        return pydantic.TypeAdapter(parameter.annotation, config=_ANY_CLASS).validate_python(value)
    except pydantic.ValidationError as error:
        cause = error.errors()[0]["msg"]
        raise UserError(f"--{parameter.name} {value!s:.60}: {cause}.") from error


def own_part(part: str) -> slice:
    """The runs that `--part 2/8` stands for."""
    numbers = re.fullmatch(r"(\d+)/(\d+)", part)
    if not numbers or not 1 <= int(numbers[1]) <= int(numbers[2]):
        raise UserError(f"--part {part} must be like 2/8, counted from 1.")
    return slice(int(numbers[1]) - 1, None, int(numbers[2]))


def items(listed: str | Iterable[str]) -> list[str]:
    """A list, which the command line writes with commas between."""
    parts = listed.split(",") if isinstance(listed, str) else listed
    return [part.strip() for part in parts if part.strip()]


def gathered(
    config: Location | None, settings: Mapping[str, object] | None, flags: Mapping[str, object]
) -> dict[str, Any]:
    """The file, then `settings`, then the flags that are given. A mistake is refused at once."""
    from dist_sstal.config import Config, read_settings

    given = read_settings(Path(config)) if config else {}
    given |= {**(settings or {}), **{k: value for k, value in flags.items() if value is not None}}
    Config.of(given)
    return given
