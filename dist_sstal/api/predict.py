"""Finding actions in many videos."""

import os
from pathlib import Path
from typing import Annotated

from pydantic import Field

from dist_sstal.api.arguments import Location, Positive, Precision, command
from dist_sstal.api.model import Action, as_list
from dist_sstal.errors import UserError, tell


@command
def predict(
    *inputs: Location,
    model: Location,
    out: Location | None = None,
    fps: Positive | None = None,
    all: bool = False,
    threshold: Annotated[float, Field(ge=0, le=1)] | None = None,
    precision: Precision = "auto",
) -> dict[str, list[Action]]:
    """Find actions with a trained model.

    Args:
        inputs: Feature files, video files, folders of either, or packed data.
        model: A run folder or its model.safetensors.
        out: A file ending in .json, .csv or .vtt. Without it, the list is only printed.
        fps: The frame rate behind feature files, if not that of the training videos.
        all: Keep the long ranked list that mAP wants, not only the detections worth showing.
        threshold: The lowest score to show, instead of the one chosen in training.
        precision: auto, fp32 or bf16. auto is bf16 where the hardware has it.
    """
    from dist_sstal.formats.detections import check_detections_path, write_detections
    from dist_sstal.inference.inputs import Inputs
    from dist_sstal.inference.localizer import Localizer
    from dist_sstal.inference.shortlist import shortlist
    from dist_sstal.model.model_file import load_model

    if all and threshold is not None:
        raise UserError("--all keeps every score. Give either --all or --threshold.")
    card, detector = load_model(Path(model))
    readers = Inputs(card).find([os.fspath(place) for place in inputs], fps)
    if out:
        check_detections_path(Path(out), len(readers))
    found = {
        video: actions if all else shortlist(actions, card, threshold)
        for video, actions in Localizer(card, detector, precision).each(readers)
    }
    if out:
        write_detections(Path(out), found)
        tell(
            f"Wrote {sum(map(len, found.values())):,} detections in {len(found):,} videos to {out}."
        )
    return {video: as_list(actions) for video, actions in found.items()}
