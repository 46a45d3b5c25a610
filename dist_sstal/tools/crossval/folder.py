"""What a `crossval` folder holds."""

from pathlib import Path

from dist_sstal.runs.folder import RunFolder

METHOD, CONTROL = "npl", "supervised"


class CrossvalFolder:
    def __init__(self, path: Path) -> None:
        self.path, self.record = path, path / "crossval.json"
        self.result, self.truth = path / "result.json", path / "truth.json"
        self.detections = {METHOD: path / "detections.json", CONTROL: path / "supervised.json"}

    def runs(self, method: str, folds: int) -> list[RunFolder]:
        return [RunFolder(self.path / "runs" / method / f"fold{n + 1}") for n in range(folds)]
