"""Splitting a command line into its positional words and flags, all as text.

Left alone, fire calls the function first and rejects unknown flags afterwards, and it guesses
types: `2024_01` becomes a number. Here it only splits the words, and the annotations convert them.
"""

import re
from collections.abc import Mapping, Sequence
from inspect import Parameter

import fire

from dist_sstal.api.arguments import check_names
from dist_sstal.cli.commands import Command
from dist_sstal.errors import UserError

SHORT = {"-o": "--out"}
_FORM = "Flags are written --name VALUE."


def parse(command: Command, words: Sequence[str]) -> tuple[list[str], dict[str, str]]:
    named = command.parameters
    bare = named.pop(command.positional, None) if command.positional else None
    positional, flags = _split(_with_values(words, named))
    flags.pop("local_rank", None)  # DeepSpeed's launcher adds it

    check_names(flags, named)
    for name, text in flags.items():
        if not text:
            raise UserError(f"--{name} needs a value.")
    if bare and not (positional and all(positional)):
        raise UserError(
            f"{bare.name.upper()} is {'empty' if positional else 'missing'}. See --help."
        )
    many = bare and bare.kind is Parameter.VAR_POSITIONAL
    if not many and (extra := positional[1 if bare else 0 :]):
        raise UserError(f"Unexpected argument {extra[0]}. {_FORM}")
    for name, parameter in named.items():
        if is_required(parameter) and name not in flags:
            raise UserError(f"{command.name} needs --{name}. See --help.")
    return positional, flags


def is_required(parameter: Parameter) -> bool:
    return parameter.default is Parameter.empty and parameter.kind is not Parameter.VAR_KEYWORD


def _with_values(words: Sequence[str], named: Mapping[str, Parameter]) -> list[str]:
    """Spell every flag as `--name=value`, so that a switch never swallows the word after it."""
    spelled, rest = [], list(words)
    while rest:
        flag, equals, value = rest.pop(0).partition("=")
        word = SHORT.get(flag, flag) + equals + value
        if word.startswith("--") and not equals:
            parameter = named.get(word[2:].replace("-", "_"))
            has_value = bool(rest) and not rest[0].startswith("--") and rest[0] not in SHORT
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
        raise UserError(f"Unexpected argument {stray[0].partition('=')[0]}. {_FORM}")
    fire.Fire(collect, words)
    return positional, flags
