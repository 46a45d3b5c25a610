"""The data sets of the accuracy benchmark, and their splits."""

from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

import dist_sstal
from benchmarks.accuracy.overlapping import write_overlapping


@dataclass(frozen=True)
class Real:
    title: str
    folder: str
    features: str = "features"
    stride: int = 1
    window: int = 1
    share: float = 0.1

    def pack_flags(self, data: Path) -> dict:
        source = data / self.folder
        files = {"features": source / self.features, "annotations": source / "annotations.json"}
        return files | {"stride": self.stride, "window": self.window}

    def pack(self, data: Path, out: Path) -> None:
        dist_sstal.pack(**self.pack_flags(data), out=out)

    def labeled(self, data: Path, split: int) -> str:
        """The first splits are lists of ids. Later ones are drawn by the seed."""
        listed = sorted((data / self.folder / "splits").glob(f"*_{split}.txt"))
        return str(listed[0] if listed else self.share)


@dataclass(frozen=True)
class Generated:
    title: str
    classes: int

    def pack(self, data: Path, out: Path) -> None:
        write_overlapping(out, self.classes)

    def labeled(self, data: Path, split: int) -> str:
        return "0.25"


REAL = {
    "hapt": Real("HAPT", "hapt", stride=25, window=50),
    "accel": Real("50 Salads, accelerometers", "50salads", "features_accel"),
    "video": Real("50 Salads, video", "50salads"),
    "swim": Real("Swimming", "swim"),
    "pkummd": Real("PKU-MMD pairs", "pkummd", share=0.032),
}
SETS = REAL | {
    "overlap": Generated("10 overlapping classes", 10),
    "overlap65": Generated("65 overlapping classes", 65),
}


def packed(name: str, data: Path, out: Path) -> Path:
    """The set, packed under `out` once, however many trials begin together."""
    out.mkdir(parents=True, exist_ok=True)
    with FileLock(out / "data.lock"):
        if not (folder := out / "data").exists():
            SETS[name].pack(data, folder)
    return folder
