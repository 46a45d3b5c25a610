"""Checking a command's flags before it runs.

Left alone, fire calls the function first and rejects unknown flags afterwards, and it guesses
types: `2024_01` becomes a number. Here it only splits the words, and the annotations convert them.
"""

import functools
import inspect
import re
from collections.abc import Callable, Mapping, Sequence
from inspect import Parameter
from typing import Any

import fire
import pydantic

from dist_sstal.errors import UserError, did_you_mean


def bind(command: Callable[..., None], words: Sequence[str]) -> Callable[[], None]:
    """`command` with its arguments converted and filled in. Its `**keys`, if any, stay text."""
    parameters = inspect.signature(command).parameters
    named = {name: p for name, p in parameters.items() if p.kind is Parameter.KEYWORD_ONLY}
    takes_any = any(p.kind is Parameter.VAR_KEYWORD for p in parameters.values())
    positional, flags = _split(_with_values(words, named))

    keywords: dict[str, Any] = {}
    for name, text in flags.items():
        if name not in named and (name in parameters or not takes_any):
            raise UserError(f"Unknown flag --{name}. {did_you_mean(name, named, '--')}")
        if not text:
            raise UserError(f"--{name} needs a value.")
        keywords[name] = _convert(text, named[name], f"--{name}") if name in named else text
    arguments = _positionals(positional, parameters)
    for name, parameter in named.items():
        if parameter.default is Parameter.empty and name not in keywords:
            raise UserError(f"{command.__name__} needs --{name}. See --help.")
    return functools.partial(command, *arguments, **keywords)


def _with_values(words: Sequence[str], named: Mapping[str, Parameter]) -> list[str]:
    """Spell every flag as `--name=value`, so that a switch never swallows the word after it."""
    spelled, rest = [], list(words)
    while rest:
        word = rest.pop(0)
        if word.startswith("--") and "=" not in word:
            parameter = named.get(word[2:].replace("-", "_"))
            has_value = bool(rest) and not rest[0].startswith("--")
            if parameter and parameter.annotation is bool:
                spoken = has_value and rest[0].lower() in ("true", "false")
                word += f"={rest.pop(0) if spoken else True}"
            else:
                word += f"={rest.pop(0) if has_value else ''}"
        spelled.append(word)
    return spelled


def _split(words: list[str]) -> tuple[list[str], dict[str, str]]:
    positional: list[str] = []
    flags: dict[str, str] = {}

    @fire.decorators.SetParseFn(str)
    def collect(*args: str, **kwargs: str) -> None:
        positional.extend(args)
        flags.update(kwargs)

    if stray := [word for word in words if re.match(r"-(-=|[^-]|$)", word)]:
        name = stray[0].partition("=")[0]
        raise UserError(f"Unexpected argument {name}. Flags are written --name VALUE.")
    fire.Fire(collect, words)
    return positional, flags


def _positionals(words: list[str], parameters: Mapping[str, Parameter]) -> list[Any]:
    arguments, rest = [], list(words)
    for name, parameter in parameters.items():
        if parameter.kind in (Parameter.KEYWORD_ONLY, Parameter.VAR_KEYWORD):
            continue
        if not rest:
            raise UserError(f"{name.upper()} is missing. See --help.")
        count = len(rest) if parameter.kind is Parameter.VAR_POSITIONAL else 1
        arguments += [_convert(rest.pop(0), parameter, name.upper()) for _ in range(count)]
    if rest:
        raise UserError(f"Unexpected argument {rest[0]}. Flags are written --name VALUE.")
    return arguments


def _convert(text: str, parameter: Parameter, spelling: str) -> Any:
    if not text:
        raise UserError(f"{spelling} is empty.")
    try:
        return pydantic.TypeAdapter(parameter.annotation).validate_python(text)
    except pydantic.ValidationError as error:
        raise UserError(f"{spelling} {text}: {error.errors()[0]['msg']}.") from error
