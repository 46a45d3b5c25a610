"""A folder with a file for each recording, or for several."""

from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np

from dist_sstal.errors import UserError
from dist_sstal.formats.annotations.entry import Entry, merged
from dist_sstal.formats.annotations.forms import ENDINGS, Part, UnknownFormError, read_file
from dist_sstal.formats.annotations.labeling_tools import audacity
from dist_sstal.formats.annotations.naming import ids_of_paths
from dist_sstal.formats.annotations.reading import Reading
from dist_sstal.formats.stretches import LABELED, is_mark, union
from dist_sstal.outputs import is_untouched
from dist_sstal.segments import length

_NOT_LABELS = (".", "~$", "readme", "license", "__macosx")  # ~$ begins Excel's lock files
_ACCEPT = "If you have checked a file and it is right, move it to another folder."


def read_folder(folder: Path, reading: Reading) -> list[Part]:
    """A file of no known form is passed over, unless files with its ending were read."""
    files = [
        file
        for file in sorted(folder.rglob("*"))
        if file.suffix.lower() in ENDINGS and file.is_file()
        if not any(part.lower().startswith(_NOT_LABELS) for part in reading.relative(file).parts)
    ]
    if not files:
        raise UserError(
            f"{folder} holds no file that ends in {', '.join(ENDINGS)}. Check the path."
        )
    files, parts, unknown = checked_by_someone(files, reading), [], {}
    for file in files:
        try:
            parts += read_file(file, reading)
        except UnknownFormError as error:
            unknown[file] = error
    endings = {file.suffix.lower() for file in files if file not in unknown}
    tracks = next((part.form for part in parts if part.form.read is audacity.read), None)
    for file, refusal in unknown.items():
        if tracks and audacity.is_empty_track(file):
            parts.append(Part(str(file), tracks, audacity.read_file(file, reading)))
        elif file.suffix.lower() in endings or not parts:
            raise refusal
        else:
            reading.note("Passed over, since they hold no annotations: {}.", file)
    return parts


def checked_by_someone(files: list[Path], reading: Reading) -> list[Path]:
    """Without a model's proposals that lie as it wrote them: they are not known to be true."""
    proposed = {file for file in files if file.is_file() and is_untouched(file)}
    if len(proposed) < len(files):
        for file in sorted(proposed):
            reading.note(
                f"Left out, as unchanged since the model wrote them: {{}}. {_ACCEPT}", file
            )
        return [file for file in files if file not in proposed]
    if reading.for_training:
        raise UserError(
            f"{reading.root} is unchanged since the model wrote it, and its mistakes would become "
            f"labels. Give the corrected file. {_ACCEPT}"
        )
    return files


def entries_of(parts: list[Part]) -> dict[str, Entry]:
    """Each video under its id. Two files may label one video only in separate stretches."""
    ids = ids_of_paths({name for part in parts if part.form.names_paths for name in part.entries})
    found = defaultdict(list)
    for part in parts:
        for name, entry in part.entries.items():
            if part.form.names_paths:
                found[ids[name]].append(
                    (part.source, replace(entry, other_ids=(name, *entry.other_ids)))
                )
            else:
                found[name].append((part.source, entry))
    for video, own in found.items():
        if len(own) > 1 and not _apart([entry for _, entry in own]):
            raise UserError(
                f"{own[0][0]} and {own[1][0]} both label {video}. Keep one, or mark in each "
                f"the stretches that it covers with the label {LABELED}."
            )
    return {video: merged([entry for _, entry in own], video) for video, own in found.items()}


def _apart(entries: list[Entry]) -> bool:
    marked = [
        union(entry.actions.segments[np.array([*map(is_mark, entry.actions.labels)], bool)])
        for entry in entries
    ]
    every = np.concatenate(marked)
    return all(map(len, marked)) and length(every).sum() <= length(union(every)).sum() + 1e-6
