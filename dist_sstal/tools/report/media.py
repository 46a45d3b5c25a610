"""The recordings that the report plays. It links to them where they lie."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from urllib.parse import quote

from dist_sstal.errors import UserError, tell
from dist_sstal.formats.id_lists import ids_of, match_ids
from dist_sstal.video import VIDEO_ENDINGS

ENDINGS = (*VIDEO_ENDINGS, ".wav", ".mp3", ".m4a", ".flac", ".ogg", ".opus")
_PLAYED_EVERYWHERE = (".mp4", ".webm")


def find_media(place: Path) -> dict[str, Path]:
    """By id. Of one recording in several formats, one that browsers play is taken."""
    files = sorted(place.rglob("[!.]*") if place.is_dir() else [place] if place.exists() else [])
    files.sort(key=lambda file: file.suffix.lower() in _PLAYED_EVERYWHERE)
    last = {file.with_suffix(""): file for file in files if file.suffix.lower() in ENDINGS}
    if not last:
        raise UserError(f"--videos {place} holds no video or sound file. Check the path.")
    return ids_of(last.values(), place if place.is_dir() else None)


def links(ids: Sequence[str], media: Mapping[str, Path], page: Path) -> dict[str, str]:
    """Relative addresses, which still hold when the run and the recordings move together."""
    paired = match_ids(ids, media)
    if media and len(paired) < len(ids):
        lacking = next(name for name in ids if name not in paired)
        tell(f"--videos has no file for {len(ids) - len(paired):,} recordings, such as {lacking}.")
    return {
        name: quote(os.fsencode(os.path.relpath(media[key].absolute(), page.absolute())))
        for name, key in paired.items()
    }
