"""Finding actions in many videos."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from dist_sstal.api.arguments import Device, Location, Positive, Precision, command
from dist_sstal.api.model import Action, as_list, check_listing
from dist_sstal.errors import PartlyDoneError, UserError, some_of, tell
from dist_sstal.inference.thresholds import Threshold, thresholds_of
from dist_sstal.plugins import Plugin

if TYPE_CHECKING:
    from dist_sstal.inference.clip import Clip
    from dist_sstal.inference.inputs import Reader


@command
def predict(
    *inputs: Location,
    model: Location,
    out: Location | None = None,
    totals: Location | None = None,
    media: Location | None = None,
    fps: Positive | None = None,
    all: bool = False,
    threshold: Threshold | None = None,
    backbone: Plugin | None = None,
    device: Device = "auto",
    precision: Precision = "auto",
) -> dict[str, list[Action]]:
    """Find actions with a trained model.

    Args:
        inputs: Feature files, video files, folders of either, WebDataset shards, or packed data.
        model: A run folder, its model.safetensors, or a file that export wrote.
        out: A file ending in .json, .csv or .vtt; or, to correct the list, in .eaf (ELAN), .txt
            (Audacity) or label-studio.json. Without it, the list is only printed.
        totals: A .csv file for the count and duration of each class in each video.
        media: The folder of recordings that ELAN or Label Studio should play, if not the inputs.
        fps: The frame rate behind feature files, if not that of the training videos.
        all: Keep the long ranked list that mAP wants, not only the detections worth showing.
        threshold: The lowest score to show: 0.3 for all classes, or groom=0.4,rear=0.2 for some.
        backbone: Your own backbone as MODULE:CLASS, if the model has one.
        device: auto, cpu or cuda.
        precision: auto, fp32 or bf16. auto is bf16 where the hardware has it.
    """
    from dist_sstal.formats import handover
    from dist_sstal.formats.detections import check_detections_path, write_detections
    from dist_sstal.formats.totals import check_totals_path, write_totals
    from dist_sstal.inference.inputs import Inputs
    from dist_sstal.inference.opening import open_model
    from dist_sstal.inference.shortlist import shortlist
    from dist_sstal.store.remote import is_url

    check_listing(all, threshold)
    if not inputs:
        raise UserError("predict needs an input, such as a feature file or a folder of them.")
    if totals:
        check_totals_path(Path(totals))
        if out and Path(out).resolve() == Path(totals).resolve():
            raise UserError(f"--out and --totals both name {out}. Give each its own file.")
    localizer = open_model(Path(model), backbone, device, precision)
    card, needed = localizer.card, thresholds_of(localizer.card, threshold)
    readers = Inputs(card, device).find(inputs, fps)
    if for_tool := out and handover.is_for_tool(Path(out)):
        handover.check_tool_paths(Path(out), readers)
        recordings = handover.find_media(map(Path, [media] if media else inputs), readers)
    elif out:
        check_detections_path(Path(out), len(readers))

    found, shown, faults = {}, {}, dict[str, UserError]()
    for video, clip in _readable(readers, faults, remote=any(map(is_url, inputs))):
        ranked = localizer.detect(*clip)
        shown[video] = shortlist(ranked, card, needed)
        found[video] = ranked if all else shown[video]
    if out and found:
        if for_tool:
            out = handover.write_for_tool(
                Path(out), found, card.classes, media=recordings, videos=readers
            )
        else:
            write_detections(Path(out), found)
        count = sum(map(len, found.values()))
        tell(f"Wrote {count:,} detections in {len(found):,} videos to {out}.")
    if totals and found:
        write_totals(Path(totals), shown, card.classes)
        tell(f"Wrote the totals of {len(found):,} videos to {totals}.")
    result = {video: as_list(actions) for video, actions in found.items()}
    if faults:
        raise _left_out(faults, [name for name in readers if name not in result], result)
    return result


def _readable(
    readers: Mapping[str, Reader], faults: dict[str, UserError], remote: bool
) -> Iterator[tuple[str, Clip]]:
    """One bad file must not cost the hours spent on the others: its fault is kept for the end."""
    from dist_sstal.inference.localizer import with_progress

    for video, read in with_progress(readers):
        try:
            yield video, read()
        except UserError as error:
            faults[video] = UserError(str(error))  # without its traceback, which holds the rows
            if remote:  # a server that is gone would be waited for again for every video
                return


def _left_out(
    faults: Mapping[str, UserError], left: Sequence[str], result: Mapping[str, list[Action]]
) -> UserError:
    first = next(iter(faults.values()))
    if not result and len(left) == 1:
        return first
    counts = f"{len(left):,} of {len(left) + len(result):,} videos"
    return PartlyDoneError(f"Left out {counts}: {some_of(left, 20)}. {first}", result)
