"""Time `extract` on a generated clip, beside another checkout: `python -m benchmarks.extraction`.

Times are processor seconds of the whole command with one thread, so other load matters little.
"""

import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import av
import fire
import numpy as np
import torch
from torch.utils.flop_counter import FlopCounterMode

from benchmarks.bench import CHECKOUT
from benchmarks.programs.machine import flops, name
from dist_sstal.cluster.device import CPU
from dist_sstal.formats.extractor_record import read_extractor
from dist_sstal.video.extractor import VideoFeatures
from dist_sstal.video.feature_folder import DEFAULT_BACKBONE


def write_pan(path: Path, frames: int, height: int) -> Path:
    """H.264 at 30 fps of a camera panning over a texture, at the bit rate of streamed video."""
    width = height * 16 // 9 // 2 * 2
    noise = np.random.default_rng(0).integers(0, 255, (height // 8, width // 4, 3), np.uint8)
    scene = av.VideoFrame.from_ndarray(noise).to_ndarray(width=2 * width, height=height)
    with av.open(path, "w") as file:
        stream = file.add_stream("libx264", 30, {"preset": "veryfast"})
        codec = stream.cctx
        codec.width, codec.height, codec.bit_rate = width, height, 4 * width * height
        for number in range(frames):
            view = scene[:, 3 * number % width :][:, :width]
            file.mux(stream.encode(av.VideoFrame.from_ndarray(view.astype(np.uint8))))
        file.mux(stream.encode())
    return path


def extracted(checkout: Path, video: Path, backbone: str) -> tuple[float, Path]:
    """The processor seconds of one command, and the folder that it wrote."""
    out = Path(tempfile.mkdtemp(dir=video.parent))
    command = [sys.executable, "-m", "dist_sstal", "extract", video, "--out", out]
    alone = {"PYTHONPATH": str(checkout), "OMP_NUM_THREADS": "1", "CUDA_VISIBLE_DEVICES": ""}
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.check_output(
        [*command, "--backbone", backbone], cwd=checkout, env=os.environ | alone
    )
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, out


def share_of_products(folder: Path, rows_a_second: float) -> float:
    """The backbone's products at this speed, as a share of the rate of one large product."""
    extractor = read_extractor(folder)
    assert extractor
    backbone = VideoFeatures(extractor, CPU).backbone
    backbone.model.set_attn_implementation("eager")  # the counter misses the fused one
    with FlopCounterMode(display=False) as counter:
        backbone(np.zeros((1, backbone.window, *backbone.shape_for(16 / 9), 3), np.uint8))
    best = flops(torch.bfloat16 if backbone.bf16 else torch.float32, CPU, time.process_time)
    return rows_a_second * counter.get_total_flops() / best


def main(
    against: str | None = None,
    backbone: str = DEFAULT_BACKBONE,
    seconds: int = 30,
    height: int = 720,
    repeats: int = 3,
) -> None:
    """Let this checkout and the one at `against` take turns. Start-up is a clip of one frame."""
    torch.set_num_threads(1)
    backbone = str(Path(backbone).resolve()) if Path(backbone).is_dir() else backbone
    checkouts = [CHECKOUT, *([Path(against).resolve()] if against else [])]
    print(f"{name(CPU)}, one thread, {seconds} s of {height}p\n")
    print("| Checkout | Start-up, s | Rows/s after it | Of the product rate | Rows/s in all |")
    print("|---|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as scratch:
        clips = [write_pan(Path(scratch, f"{n}.mp4"), n, height) for n in (1, 30 * seconds)]
        cases = [(checkout, clip) for checkout in checkouts for clip in clips]
        rounds = [{case: extracted(*case, backbone) for case in cases} for _ in range(repeats)]
        for checkout in checkouts:
            start, whole = (statistics.median(r[checkout, c][0] for r in rounds) for c in clips)
            folder = rounds[0][checkout, clips[1]][1]
            rows = len(np.load(folder / f"{clips[1].stem}.npy"))
            rate = (rows - 1) / (whole - start)
            share = share_of_products(folder, rate)
            print(
                f"| {checkout.name} | {start:.1f} | {rate:.1f} | {share:.0%} | {rows / whole:.1f} |"
            )


if __name__ == "__main__":
    fire.Fire(main)
