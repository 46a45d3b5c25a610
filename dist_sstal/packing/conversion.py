"""From one video's source to what is stored for it."""

from collections import Counter
from dataclasses import dataclass, field, replace

import numpy as np

from dist_sstal.formats.features import Layout
from dist_sstal.formats.features.arrays import is_finite
from dist_sstal.formats.features.pooling import pooled
from dist_sstal.formats.features.reading import Rows, rows_of
from dist_sstal.formats.features.source import Loaded
from dist_sstal.formats.features.table import Table
from dist_sstal.packing.labels.times import check_count_from_first_row
from dist_sstal.packing.plan import Item
from dist_sstal.packing.time_base import Extraction
from dist_sstal.store.manifest import Manifest
from dist_sstal.store.writer import Video

_JUDGED_ROWS = 256


@dataclass(frozen=True)
class Conversion:
    """All that decides, besides its source and entry, what is stored for a video."""

    extraction: Extraction
    layout: Layout
    width: int  # channels in a file
    float16: bool
    # By id, what was loaded to decide all this. It is not read a second time.
    loaded: dict[str, Loaded] = field(default_factory=dict, repr=False)

    def blank_manifest(self) -> Manifest:
        stored = self.extraction.grid.pooled(self.layout.pool)
        return Manifest.blank(
            stride=stored.stride,
            window=stored.window,
            channels=self.width * self.layout.statistics,
            extractor=self.extraction.extractor,
            layout=self.layout,
        )

    def load(self, item: Item) -> Loaded:
        return self.loaded.pop(item.id) if item.id in self.loaded else item.source.load()

    def rows(self, item: Item, loaded: Loaded) -> tuple[Rows, Extraction]:
        """With the time base that holds for them."""
        rate = self.layout.rate or self.extraction.stated_rate(item.entry)
        rows = rows_of(loaded, item.source, self.layout, self.width, rate, rate)
        return rows, replace(self.extraction, rate=rows.rate)

    def video(self, item: Item, loaded: Loaded, remarks: Counter[str]) -> Video:
        rows, extraction = self.rows(item, loaded)
        extraction.check_rates({item.id: item.entry})
        fps, duration = extraction.clock(item.source, item.entry, len(rows.values))
        if rows.remarks["late"] and isinstance(loaded, Table) and loaded.clock:
            start = loaded.clock.late_start(loaded.clock.rate(rows.rate, item.source) or 1)
            check_count_from_first_row(item.source, item.entry, start, duration)
        values = pooled(rows.values, self.layout)
        values = _halved(values) if self.float16 else values
        remarks.update(rows.remarks)
        remarks["kept wide"] += self.float16 and values.itemsize > 2
        return Video(item.id, item.role, values, fps, duration, item.entry.actions)


def _halved(values: np.ndarray) -> np.ndarray:
    """As float16, unless that overflows or blurs the changes in over 1% of the channels."""
    with np.errstate(over="ignore"):
        half = values.astype("<f2", copy=False)
    if half is values or not is_finite(half):
        return values
    some = slice(None, None, 1 + len(values) // _JUDGED_ROWS)
    exact = values[some].astype(np.float64)
    error, spread = np.abs(half[some] - exact).mean(0), exact.std(0)
    bearable = np.where(spread > 0, spread / 50, np.abs(exact[0]) / 1000)
    return values if (error > bearable).mean() > 0.01 else half
