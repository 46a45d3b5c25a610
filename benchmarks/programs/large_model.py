"""`large_model.py FILE` predicts with the THUMOS14 model of the checkout that it runs in.

It prints the processor seconds a video. A missing FILE is written first, with random weights.
"""

import sys
import time
from pathlib import Path
from types import SimpleNamespace

import numpy as np

import dist_sstal
from benchmarks.prediction import untrained_model
from benchmarks.recipes import LARGE

ROWS = (400, 1300, 1500, 2900)

if __name__ == "__main__":
    if not (path := Path(sys.argv[1])).exists():
        untrained_model(LARGE, SimpleNamespace(folder=lambda: path.parent)).rename(path)
    videos = [
        np.random.default_rng(rows).random((rows, LARGE.source.channels), np.float32)
        for rows in ROWS
    ]
    model = dist_sstal.load(path)
    model(videos[0])
    began = time.process_time()
    for video in videos:
        model(video, all=True)
    print((time.process_time() - began) / len(videos))
