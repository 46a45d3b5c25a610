"""Commands that use a trained model."""

from pathlib import Path
from typing import Annotated

from pydantic import Field

from dist_sstal.errors import UserError, tell


def predict(
    *inputs: Path,
    model: Path,
    out: Path | None = None,
    fps: Annotated[float, Field(gt=0, allow_inf_nan=False)] | None = None,
    all: bool = False,
    threshold: Annotated[float, Field(ge=0, le=1)] | None = None,
) -> None:
    """Find actions with a trained model.

    Args:
        inputs: Feature files, video files, folders of either, or packed data.
        model: A run folder or its model.safetensors.
        out: A file ending in .json, .csv or .vtt. Without it, the list is only printed.
        fps: The frame rate behind feature files, if not that of the training videos.
        all: Keep the long ranked list that mAP wants, not only the detections worth showing.
        threshold: The lowest score to show, instead of the one chosen in training.
    """
    from dist_sstal.data.detections import check_detections_path, write_detections
    from dist_sstal.inference.localizer import Localizer
    from dist_sstal.inference.predict import detect_all, find_inputs
    from dist_sstal.inference.shortlist import format_actions, shortlist
    from dist_sstal.model.weights import load_model

    if all and threshold is not None:
        raise UserError("--all keeps every score. Give either --all or --threshold.")
    card, detector = load_model(model)
    readers = find_inputs(inputs, card, fps)
    if out:
        check_detections_path(out, len(readers))
    found = detect_all(Localizer(card, detector), readers)
    if not all:
        found = {video: shortlist(actions, card, threshold) for video, actions in found.items()}
    if out:
        write_detections(out, found)
        tell(
            f"Wrote {sum(map(len, found.values())):,} detections in {len(found):,} videos to {out}."
        )
    if not out or (len(found) == 1 and not all):
        for video, actions in found.items():
            print(format_actions(video, actions))
