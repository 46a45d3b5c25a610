"""`--help`, from the functions' docstrings. fire's own page shows short flags that do not exist."""

import inspect
import textwrap
from collections.abc import Iterable
from inspect import Parameter

from fire import docstrings

from dist_sstal.cli.commands import COMMANDS, Command
from dist_sstal.cli.flags import SHORT, is_required

_WIDTH = 100


def overview() -> str:
    rows = [(name, _about(command.function).summary) for name, command in COMMANDS.items()]
    return f"Usage: dist-sstal COMMAND [--help]\n       dist-sstal --version\n\n{_columns(rows)}"


def of(command: Command) -> str:
    about, parameters = _about(command.function), command.parameters
    meanings = {arg.name: arg.description for arg in about.args + (_about(command.show).args or [])}
    spelling = {name: _spelling(p, name == command.positional) for name, p in parameters.items()}
    needed = [spelling[name] for name, parameter in parameters.items() if is_required(parameter)]
    short = {long[2:]: f"{letter}, " for letter, long in SHORT.items()}
    rows = [(short.get(name, "") + spelling[name], meanings[name]) for name in parameters]
    usage = " ".join(["Usage: dist-sstal", command.name, *needed, "[FLAGS]"])
    return "\n\n".join(filter(None, [usage, about.summary, about.description, _columns(rows)]))


def _about(function: object) -> docstrings.DocstringInfo:
    return docstrings.parse(inspect.getdoc(function))


def _spelling(parameter: Parameter, positional: bool) -> str:
    name = parameter.name
    if positional:
        return name.upper() + "..." * (parameter.kind is Parameter.VAR_POSITIONAL)
    if parameter.kind is Parameter.VAR_KEYWORD:
        return "--KEY VALUE"
    return f"--{name}" if parameter.annotation is bool else f"--{name} {name.upper()}"


def _columns(rows: Iterable[tuple[str, str]]) -> str:
    rows = list(rows)
    indent = max(len(left) for left, _ in rows) + 4
    return "\n".join(
        textwrap.fill(
            right, _WIDTH, initial_indent=f"  {left}".ljust(indent), subsequent_indent=" " * indent
        )
        for left, right in rows
    )
