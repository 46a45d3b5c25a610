"""Raven's selection tables, of one recording or of a sequence of them."""

from dist_sstal.formats.annotations.entry import NO_LABEL, Entry, Instance
from dist_sstal.formats.annotations.naming import medium_path, recording_of
from dist_sstal.formats.annotations.reading import Reading
from dist_sstal.formats.instances import from_rows
from dist_sstal.formats.sheets import Sheet
from dist_sstal.formats.tables import Row, Table, has_columns, table_of

_HEADINGS = {
    "selection": ["selection"],
    "start": ["begintimes"],
    "end": ["endtimes"],
    "label": ["annotation|species|label|class"],
    "video": ["beginpath", "beginfile"],
    "time": ["fileoffsets"],
}


def recognises(sheet: Sheet, _reading: Reading) -> bool:
    return has_columns(sheet, ["selection", "start", "end"], headings=_HEADINGS)


def read(sheet: Sheet, reading: Reading) -> dict[str, Entry]:
    own_name, other_ids = recording_of(reading.relative(sheet.path))
    if not table_of(sheet, ["selection", "start", "end"], headings=_HEADINGS).rows:
        return {own_name: Entry(from_rows([]), other_ids=other_ids)}
    required, optional = ["selection", "start", "end", "label"], ["video", "time"]
    table = table_of(sheet, required, optional, reading.columns, _HEADINGS)
    files = len({row.cells.get("video") for row in table.rows})
    # A selection has a row for each view of it, such as the waveform and the spectrogram.
    selections: dict[str, dict[tuple[str, Instance], None]] = {}
    for row in table.rows:
        name = medium_path(table.name(row, "video")) if "video" in table.headings else own_name
        label = table.name(row, "label") if "label" in row.cells else NO_LABEL
        instance = (label, *_span(table, row, files))
        selections.setdefault(name, {})[table.name(row, "selection"), instance] = None
    other_ids = (own_name, *other_ids) if files == 1 else ()
    return {
        name: Entry(from_rows([instance for _, instance in own]), other_ids=other_ids)
        for name, own in selections.items()
    }


def _span(table: Table, row: Row, files: int) -> tuple[float, float]:
    """Begin and end run on across a sequence of files; the offset is within the file."""
    start, end = table.seconds(row, "start"), table.seconds(row, "end")
    offset = table.seconds(row, "time") if "time" in table.headings else None
    if offset is not None and abs(offset - start) < 1e-3:  # the offset has fewer decimals
        return start, end
    if offset is not None and "video" in table.headings:
        return offset, round(offset + end - start, 9)
    if offset is None and files == 1:
        return start, end
    raise table.error(
        row,
        "Raven's times run on across several files. Add the measurements Begin File and "
        "File Offset in Raven, and save the table again.",
    )
