"""Users' own classes, named as `module:Class`. Only a name that the caller gives is imported."""

import pkgutil
import sys
from collections.abc import Mapping
from pathlib import Path

from dist_sstal.errors import UserError, did_you_mean

type Plugin = str | type


def name_of(plugin: Plugin) -> str:
    return plugin if isinstance(plugin, str) else f"{plugin.__module__}:{plugin.__qualname__}"


def find[Base](
    plugin: Plugin, base: type[Base], built_in: Mapping[str, type[Base]], flag: str
) -> type[Base]:
    """The subclass of `base` that `plugin` is or names."""
    found: object = plugin
    if isinstance(plugin, str):
        if plugin in built_in:
            return built_in[plugin]
        if ":" not in plugin:
            choices = " or ".join([*map(repr, built_in), "your own MODULE:CLASS"])
            hint = did_you_mean(plugin, built_in)
            raise UserError(f"{flag} {plugin} is unknown. Give {choices}. {hint}".rstrip())
        found = _imported(plugin, flag)
    if not (isinstance(found, type) and issubclass(found, base)):
        raise UserError(
            f"{flag} {name_of(plugin)} must be a subclass of dist_sstal.{base.__name__}."
        )
    return found


def _imported(name: str, flag: str) -> object:
    # A console script, unlike `python`, does not look in the current folder.
    if (here := str(Path.cwd())) not in sys.path:
        sys.path.append(here)
    try:
        return pkgutil.resolve_name(name)
    except (ImportError, AttributeError, ValueError) as error:
        raise UserError(
            f"{flag} {name} cannot be imported: {error}. "
            "Write MODULE:CLASS, with the module in the current folder or on PYTHONPATH."
        ) from error
