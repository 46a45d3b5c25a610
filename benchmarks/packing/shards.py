"""How much `pack` writes to index shards from webdataset's own writer.

python -m benchmarks.packing.shards [GIGABYTES]
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil
import webdataset

import dist_sstal

ROWS, CHANNELS = 500, 512


def main(gigabytes: float = 2) -> None:
    values = np.random.default_rng(0).normal(size=(ROWS, CHANNELS)).astype("f4")
    videos = [f"v{number:06d}" for number in range(round(gigabytes * 1e9 / values.nbytes))]
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        with webdataset.ShardWriter(f"{folder}/part-%03d.tar", maxsize=2e8, verbose=0) as writer:
            for number, video in enumerate(videos):
                writer.write({"__key__": video, "npy": values + number})
        sizes = [shard.stat().st_size for shard in folder.iterdir()]
        pattern, size = f"{folder}/part-{{000..{len(sizes) - 1:03d}}}.tar", sum(sizes)
        labels = {video: [("walk", 10, 40), ("sit", 400, 450)] for video in videos[::10]}
        before, began = psutil.Process().io_counters().write_chars, time.process_time()
        dist_sstal.pack(
            features=pattern, unlabeled=pattern, annotations=labels, fps=1, out=folder / "data"
        )
        written = psutil.Process().io_counters().write_chars - before
        seconds = time.process_time() - began
        print(f"{len(videos):,} videos, {size / 1e9:.2f} GB: {seconds:.1f} CPU s")
        print(f"{written / 1e3:,.0f} kB written ({written / size:.4%})")


if __name__ == "__main__":
    main(*map(float, sys.argv[1:]))
