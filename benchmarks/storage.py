"""`pack` and the streams, against copying and reading the same bytes with their checksum.

The files lie in the page cache, and start-up is not counted.
"""

import json
from functools import partial

from benchmarks.bench import PROGRAMS, TIMED, Bench, Case, Finished, Lap, Result
from benchmarks.corpus import Corpus
from benchmarks.recipes import LARGE, SUPERVISED
from dist_sstal.files import remove


def plain(copy: bool, bench: Bench) -> Result:
    data, target = LARGE.sized(bench).corpus(bench), bench.folder() / "copy"

    def lap(done: Finished) -> Lap:
        remove(target)
        return _megabytes(data), done.answer

    return bench.repeat("MB", lap, f"{PROGRAMS}.plain", data.features, *([target] if copy else []))


def pack(bench: Bench) -> Result:
    data, out = LARGE.sized(bench).corpus(bench), bench.folder() / "packed"

    def lap(done: Finished) -> Lap:
        remove(out)
        return _megabytes(data), done.in_calls

    words = ["--features", data.features, "--annotations", data.annotations, "--out", out]
    words += ["--stride", data.source.stride, "--window", data.source.window]
    return bench.repeat("MB", lap, TIMED, "packing.pipeline:write", "pack", *words)


def stream(bench: Bench) -> Result:
    recipe = LARGE.sized(bench)
    settings = json.dumps(recipe.settings | SUPERVISED | {"data": str(recipe.corpus(bench).packed)})
    return bench.repeat("MB", lambda done: tuple(done.answer), f"{PROGRAMS}.stream", settings)


def _megabytes(data: Corpus) -> float:
    return sum(video.features.nbytes for video in data.videos) / 1e6


CASES = [
    Case("pack", "copying", partial(plain, True)),
    Case("pack", "ours", pack),
    Case("stream", "reading", partial(plain, False)),
    Case("stream", "ours", stream),
]
