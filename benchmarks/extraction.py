"""`extract` against its backbone alone on ready tensors: `python -m benchmarks.extraction`."""

import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import av
import fire
import numpy as np

from dist_sstal.video.extractor import VideoFeatures
from dist_sstal.video.feature_folder import DEFAULT_BACKBONE


def write_pan(path: Path, seconds: int, height: int) -> None:
    """H.264 at 30 fps of a camera panning over a texture, at the bit rate of streamed video."""
    width = height * 16 // 9 // 2 * 2
    noise = np.random.default_rng(0).integers(0, 255, (height // 8, width // 4, 3), np.uint8)
    scene = av.VideoFrame.from_ndarray(noise).to_ndarray(width=2 * width, height=height)
    with av.open(path, "w") as file:
        stream = file.add_stream("libx264", 30, {"preset": "veryfast"})
        stream.width, stream.height, stream.bit_rate = width, height, 4 * width * height
        for number in range(30 * seconds):
            view = scene[:, 3 * number % width :][:, :width]
            file.mux(stream.encode(av.VideoFrame.from_ndarray(view.astype(np.uint8))))
        file.mux(stream.encode())


def clocked(work: Callable[[], object]) -> tuple[float, float]:
    """Seconds on the wall, and on the processor over all threads."""
    wall, processor = time.perf_counter(), time.process_time()
    work()
    return time.perf_counter() - wall, time.process_time() - processor


def main(
    video: str | None = None,
    backbone: str = DEFAULT_BACKBONE,
    seconds: int = 10,
    height: int = 720,
    repeats: int = 3,
) -> None:
    """Time both in turn, on `video` or on a generated one. Loading the model is in neither."""
    features_of = VideoFeatures.of(backbone)
    model, batch_size = features_of.backbone, features_of.batch_size
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(video or f"{scratch}/pan.mp4")
        if not video:
            write_pan(path, seconds, height)
        rows = len(features_of(path)[0])  # also warms up
        shape = (batch_size, model.window, model.size, model.size, 3)
        ready = model.prepare(np.random.default_rng(0).integers(0, 255, shape, np.uint8))

        def alone() -> None:
            outputs = [model.embed(ready[: rows - done]) for done in range(0, rows, batch_size)]
            outputs[-1].cpu()  # waits for the device

        def whole() -> None:
            np.save(f"{scratch}/rows.npy", features_of(path)[0])

        pairs = [(clocked(alone), clocked(whole)) for _ in range(repeats)]
    print(f"{features_of.extractor} on {model.device}, {'bf16' if model.bf16 else 'fp32'}")
    for clock, name in enumerate(["wall time", "processor time"]):
        rates = [rows / statistics.median(pair[side][clock] for pair in pairs) for side in (0, 1)]
        print(
            f"By {name}: backbone {rates[0]:.2f} rows/s, extract {rates[1]:.2f} rows/s, "
            f"{rates[1] / rates[0]:.0%}"
        )


if __name__ == "__main__":
    fire.Fire(main)
