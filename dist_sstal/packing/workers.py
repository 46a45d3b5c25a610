"""Turning feature files into shards, several at a time."""

import os
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from threading import Event
from typing import BinaryIO

import numpy as np
import xxhash
from tqdm import tqdm

from dist_sstal.formats.features import is_finite
from dist_sstal.memory import keep_freed_memory
from dist_sstal.packing.out_folder import PackFolder
from dist_sstal.packing.plan import Item
from dist_sstal.packing.time_base import Extraction
from dist_sstal.store.manifest import Index
from dist_sstal.store.writer import SHARD_BYTES, Video, in_shards, write_shard

MAX_WORKERS = 8


@dataclass(frozen=True)
class Conversion:
    """All that decides, besides its file and entry, what is stored for a video."""

    extraction: Extraction
    channels: int
    channels_first: bool
    float16: bool

    def video(self, item: Item) -> Video:
        values = item.source.read(self.channels, channels_first=self.channels_first)
        fps, duration = self.extraction.clock(item.source, item.entry, len(values))
        values = _halved(values) if self.float16 else values
        return Video(item.id, item.role, values, fps, duration, item.entry.actions)


def pack_shards(
    items: list[Item],
    conversion: Conversion,
    folder: PackFolder | None,
    workers: int | None,
    shard_bytes: int = SHARD_BYTES,
) -> list[Index]:
    """The index of each new shard in `folder`; without one, of shards that are thrown away."""
    old = folder.old if folder else None
    first_shard, first_key = (len(old.manifest.shards), len(old.ids)) if old else (0, 0)
    stamps = _stamps(items)
    # Cut by the sizes of the files, so that no shard depends on another or on the workers.
    runs = [[*run] for run in in_shards(items, lambda i: stamps[i.source.path][0], shard_bytes)]
    keys = np.cumsum([first_key, *map(len, runs)]).tolist()
    title = "Packing" if folder else "Comparing"
    progress = tqdm(desc=title, total=len(items), unit=" videos", disable=None, leave=False)
    stopped = Event()

    def videos(run: list[Item]) -> Iterator[Video]:
        for item in run:
            if stopped.is_set():
                raise InterruptedError
            yield conversion.video(item)

    def write(number: int, file: BinaryIO) -> Index:
        return write_shard(file, first_shard + number, keys[number], videos(runs[number]))

    def pack(number: int) -> Index:
        if folder is None:
            with Path(os.devnull).open("wb") as nowhere:
                return write(number, nowhere)
        inputs = xxhash.xxh3_128(ascii((conversion, keys[number])).encode())
        for item in runs[number]:
            facts = (item.id, item.role, item.entry.fps, item.entry.duration, str(item.source))
            inputs.update(ascii((facts, stamps[item.source.path])).encode())
        return folder.shard(first_shard + number, inputs.hexdigest(), partial(write, number))

    keep_freed_memory()
    workers = workers or min(MAX_WORKERS, os.cpu_count() or 1)
    parts = []
    with progress, ThreadPoolExecutor(workers) as pool:
        try:
            for part in pool.map(pack, range(len(runs))):
                parts.append(part)
                progress.update(len(part.rows))
        finally:
            stopped.set()
    return parts


def _stamps(items: list[Item]) -> dict[Path, tuple[int, int]]:
    """Each file's size per video, and when it was written."""
    stamps = {}
    for path, videos in Counter(item.source.path for item in items).items():
        status = path.stat()
        stamps[path] = status.st_size // videos, status.st_mtime_ns
    return stamps


def _halved(values: np.ndarray) -> np.ndarray:
    with np.errstate(over="ignore"):
        half = values.astype("<f2", copy=False)
    return half if is_finite(half) else values
