"""Commands that use a trained model."""

import itertools
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from dist_sstal.errors import UserError, tell


def predict(
    *inputs: str,
    model: Path,
    out: Path | None = None,
    fps: Annotated[float, Field(gt=0, allow_inf_nan=False)] | None = None,
    all: bool = False,
    threshold: Annotated[float, Field(ge=0, le=1)] | None = None,
    precision: Literal["auto", "fp32", "bf16"] = "auto",
) -> None:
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
    from dist_sstal.inference.shortlist import format_actions, shortlist
    from dist_sstal.model.model_file import load_model

    if all and threshold is not None:
        raise UserError("--all keeps every score. Give either --all or --threshold.")
    card, detector = load_model(model)
    readers = Inputs(card).find(inputs, fps)
    if out:
        check_detections_path(out, len(readers))
    found = {
        video: actions if all else shortlist(actions, card, threshold)
        for video, actions in Localizer(card, detector, precision).each(readers)
    }
    if out:
        write_detections(out, found)
        tell(
            f"Wrote {sum(map(len, found.values())):,} detections in {len(found):,} videos to {out}."
        )
    if not out or (len(found) == 1 and not all):
        for video, actions in found.items():
            print(format_actions(video, actions))


def suggest(
    run: Path,
    *,
    count: Annotated[int, Field(ge=1)] = 5,
    data: str | None = None,
    out: Path | None = None,
) -> None:
    """List the unlabelled videos most worth labelling, and write proposals to correct.

    Args:
        run: A finished run.
        count: How many videos.
        data: The packed data, if it has moved or grown since the run.
        out: The file for the teacher's proposals. By default, a new suggest.csv in the run.
    """
    from dist_sstal.formats.detections import check_detections_path, write_detections
    from dist_sstal.tools import suggest
    from dist_sstal.training.whole_run import opened

    if out and out.exists():  # it may hold the user's corrections
        raise UserError(f"{out} exists. Choose another --out.")
    names = (run / f"suggestions{f'-{n}' if n > 1 else ''}.csv" for n in itertools.count(1))
    out = out or next(path for path in names if not path.exists())
    check_detections_path(out, count)
    with opened(data or suggest.run_config(run).data) as packed:
        chosen = suggest.suggest(packed, run, count)
    write_detections(out, {one.id: one.proposals for one in chosen})
    for one in chosen:
        print(f"{one.id}\t{one.reason}")
    tell(f"The teacher's proposals for them are in {out}.")
