"""All the places that features may come from: files, folders, shards and memory."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from dist_sstal.errors import UserError
from dist_sstal.formats.features import InMemory, Source, find_features
from dist_sstal.formats.features.finding import feature_files
from dist_sstal.formats.text import clean
from dist_sstal.packing.users_shards import TAR, find_members
from dist_sstal.store.remote import is_url, without_secrets

type Location = str | os.PathLike[str]


def find_sources(
    place: Location | Mapping[Any, Any], besides: Path | None = None
) -> Mapping[str, Source]:
    """Each video's features by id. `besides` holds something else, and may lie among them."""
    if isinstance(place, Mapping):
        return _in_memory(place)
    text = os.fspath(place)
    if text.startswith("pipe:"):
        raise UserError("A pipe: location runs a command, which is never done. Give a path or URL.")
    if is_shards(text):
        return find_members([text])
    if is_url(text):
        raise UserError(f"{without_secrets(text)}: by URL, features must be .tar shards.")
    path = Path(text)
    tars = sorted(str(file) for file in path.glob("[!.]*") if TAR.search(file.name))
    if tars and not feature_files(path, besides):
        return find_members(tars)
    return find_features(path, besides)


def is_shards(place: Location) -> bool:
    """Whether it names a tar, or several by a pattern such as `part-{000..099}.tar`."""
    shown = without_secrets(os.fspath(place))
    return bool(TAR.search(shown.rstrip("}"))) and not Path(shown).is_dir()


def _in_memory(arrays: Mapping[Any, Any]) -> dict[str, Source]:
    found: dict[str, Source] = {
        clean(str(video)): InMemory(values, f"The array of {video}")
        for video, values in arrays.items()
    }
    if len(found) < len(arrays) or "" in found:
        raise UserError("Features in memory need an id of their own for each video. Rename them.")
    return dict(sorted(found.items()))
