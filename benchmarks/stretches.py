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
    data: PackedData, videos: np.ndarray, seconds: Sequence[float], seed: int, tiles: bool = False
) -> list[Row]:
    """A stretch of each length, each in another of `videos` while they last. None overlap.

    A uniform start seldom covers a video's ends. `tiles` makes every moment about as likely.
    """
    random, rows = np.random.default_rng(seed), list[Row]()
    for size in sorted(seconds, reverse=True):
        fitting = random.permutation(videos[data.index.duration[videos] >= size])
        used = [row[0] for row in rows]
        for video in sorted(np.tile(fitting, 100), key=lambda video: used.count(data.ids[video])):
            name, room = data.ids[video], data.index.duration[video] - size
            starts = np.linspace(0, room, round(room / size) + 1)
            start = random.choice(starts) if tiles else random.uniform(0, room)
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
    figures = {"Minutes": whole.sum() / 60, "Whole recordings": trained(out / "npl", settings)}
    for name, tiles in (("stretches", False), ("tiles", True)):
        rows = random_stretches(data, data.videos(Role.LABELED), seconds, seed, tiles)
        table = write_labeled(out / f"{name}.csv", rows)
        figures[name.title()] = trained(out / name, settings | {"labeled": table})
    return figures


if __name__ == "__main__":
    run_trials(trial_parser("stretches", __doc__, ["accel"]), stretches)
