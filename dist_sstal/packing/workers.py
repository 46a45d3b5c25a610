"""Turning features into shards, several at a time. A user's own shard is indexed where it lies."""

import os
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from itertools import groupby
from pathlib import Path
from threading import Event
from typing import BinaryIO

import numpy as np
import xxhash
from tqdm import tqdm

from dist_sstal.formats.features.source import Loaded
from dist_sstal.memory import keep_freed_memory
from dist_sstal.packing.conversion import Conversion
from dist_sstal.packing.out_folder import PackFolder, Part
from dist_sstal.packing.plan import Item
from dist_sstal.packing.users_shards import Member, UserShard
from dist_sstal.store.writer import (
    SHARD_BYTES,
    Video,
    in_shards,
    index_entry,
    index_of,
    write_shard,
)

MAX_WORKERS = 8


def pack_shards(
    items: list[Item],
    conversion: Conversion,
    folder: PackFolder | None,
    workers: int | None,
    shard_bytes: int = SHARD_BYTES,
) -> list[Part]:
    """Each new shard of `folder`; without one, shards that are thrown away."""
    old = folder.old if folder else None
    first_shard, first_key = (len(old.manifest.shards), len(old.ids)) if old else (0, 0)
    stamps = {item.id: item.source.stamp() for item in items}
    runs = [*_runs(items, stamps, shard_bytes)]
    keys = np.cumsum([first_key, *map(len, runs)]).tolist()
    title = "Packing" if folder else "Comparing"
    progress = tqdm(desc=title, total=len(items), unit=" videos", disable=None, leave=False)
    stopped = Event()

    def videos(run: list[Item], remarks: Counter[str]) -> Iterator[tuple[Loaded, Video]]:
        for item in run:
            if stopped.is_set():
                raise InterruptedError
            yield (loaded := conversion.load(item)), conversion.video(item, loaded, remarks)

    def target(shard: int) -> AbstractContextManager[BinaryIO]:
        return folder.writing(shard) if folder else Path(os.devnull).open("wb")

    def make(number: int) -> Part:
        run, shard = runs[number], first_shard + number
        theirs = _shard_of(run[0])
        if theirs and theirs.can_stay and (part := _indexed(run, videos(run, Counter()), shard)):
            return part
        remarks = Counter({"copied": int(bool(theirs))})
        with target(shard) as file:
            index = write_shard(file, shard, keys[number], (v for _, v in videos(run, remarks)))
        return Part(index, remarks)

    def pack(number: int) -> Part:
        if folder is None:
            return make(number)
        inputs = xxhash.xxh3_128(ascii((conversion, keys[number])).encode())
        for item in runs[number]:
            facts = (item.id, item.role, item.entry.fps, item.entry.duration, str(item.source))
            inputs.update(ascii((facts, stamps[item.id])).encode())
        theirs = _shard_of(runs[number][0])
        return folder.shard(first_shard + number, inputs.hexdigest(), lambda: make(number), theirs)

    keep_freed_memory()
    workers = workers or min(MAX_WORKERS, os.process_cpu_count() or 1)
    parts = []
    with progress, ThreadPoolExecutor(workers) as pool:
        try:
            for part in pool.map(pack, range(len(runs))):
                parts.append(part)
                progress.update(len(part.index.rows))
        finally:
            stopped.set()
    return parts


def _runs(
    items: list[Item], stamps: dict[str, tuple[int, int]], limit: int
) -> Iterator[list[Item]]:
    """Cut by the sizes of the files, so that no shard depends on another or on the workers."""
    for _, group in groupby(items, lambda item: (own := _shard_of(item)) and str(own.place)):
        same = [*group]
        if _shard_of(same[0]):
            yield same
        else:
            yield from ([*run] for run in in_shards(same, lambda item: stamps[item.id][0], limit))


def _shard_of(item: Item) -> UserShard | None:
    return item.source.shard if isinstance(item.source, Member) else None


def _indexed(run: list[Item], videos: Iterator[tuple[Loaded, Video]], shard: int) -> Part | None:
    """The index of a user's shard, if training can read every array in it as it lies."""
    entries = []
    for item, (stored, video) in zip(run, videos, strict=True):
        member, rows = item.source, video.features
        assert isinstance(member, Member) and isinstance(stored, np.ndarray)
        if not (
            member.name.lower().endswith(".npy")
            and (stored.dtype.str, rows.itemsize) in (("<f2", 2), ("<f4", 4), ("<f8", 4))
            and stored.flags.c_contiguous
            and stored.size == rows.size
            and (np.shares_memory(stored, rows) or _same_rows(stored, rows))
        ):
            return None
        values = stored.reshape(rows.shape)
        entries.append(index_entry(video, values, shard, member.span.stop - stored.nbytes))
    return Part(index_of(entries), Counter({"indexed": 1}))


def _same_rows(stored: np.ndarray, rows: np.ndarray) -> bool:
    return np.array_equal(stored.reshape(rows.shape).astype(rows.dtype), rows)
