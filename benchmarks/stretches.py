"""Label random stretches, four for each recording of a split, in place of those recordings."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from benchmarks.trials import Figures, Trial, run_trials, trained, trial_parser
from dist_sstal.store.manifest import Role
from dist_sstal.store.reader import PackedData
from dist_sstal.streams.split import choose_labeled

PER_RECORDING = 4
type Row = tuple[str, float, float]


def random_stretches(
    data: PackedData, videos: np.ndarray, seconds: Sequence[float], seed: int
) -> list[Row]:
    """A stretch of each length, each in another of `videos` while they last. None overlap."""
    random, rows = np.random.default_rng(seed), list[Row]()
    for size in sorted(seconds, reverse=True):
        fitting = random.permutation(videos[data.index.duration[videos] >= size])
        used = [row[0] for row in rows]
        for video in sorted(np.tile(fitting, 100), key=lambda video: used.count(data.ids[video])):
            name, start = data.ids[video], random.uniform(0, data.index.duration[video] - size)
            if not any(v == name and a < start + size and start < b for v, a, b in rows):
                rows.append((name, start, start + size))
                break
        else:
            raise SystemExit(f"No video has room for a stretch of {size:.0f} s.")
    return rows


def write_labeled(path: Path, rows: Iterable[Row], whole: Iterable[str] = ()) -> Path:
    lines = [f"{video},," for video in whole] + [f"{v},{a:.3f},{b:.3f}" for v, a, b in rows]
    path.write_text("\n".join(["video,start,end", *lines, ""]))
    return path


def stretches(trial: Trial) -> Figures:
    out, settings, _ = trial
    data, seed = PackedData(settings["data"]), int(settings["seed"])
    whole = data.index.duration[choose_labeled(data, settings["labeled"], seed).videos]
    seconds = [whole.mean() / PER_RECORDING] * (PER_RECORDING * len(whole))
    rows = random_stretches(data, data.videos(Role.LABELED), seconds, seed)
    table = write_labeled(out / "stretches.csv", rows)
    return {
        "Minutes": whole.sum() / 60,
        "Stretches": trained(out / "stretches", settings | {"labeled": table}),
        "Whole recordings": trained(out / "npl", settings),
    }


if __name__ == "__main__":
    run_trials(trial_parser("stretches", __doc__, ["accel"]), stretches)
