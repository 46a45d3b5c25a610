"""Label Studio's tasks with predictions, and the labelling config that shows them."""

from collections.abc import Mapping, Sequence
from typing import Any
from urllib.parse import quote
from xml.etree.ElementTree import Element, SubElement, indent, tostring

import orjson

from dist_sstal.formats.annotations.labeling_tools.label_studio import OWN_ID
from dist_sstal.formats.handover.draft import Draft
from dist_sstal.formats.stretches import LABELED

_CONTROL, _TIMELINE = "actions", "timeline"


def tasks(drafts: Mapping[str, Draft]) -> bytes:
    listed = [_task(video, draft) for video, draft in drafts.items()]
    return orjson.dumps(listed, option=orjson.OPT_INDENT_2)


def config(classes: Sequence[str]) -> bytes:
    """Regions lie on an audio timeline, which counts seconds where the video's counts frames."""
    view = Element("View")
    SubElement(view, "Video", name="video", value="$video_url", sync=_TIMELINE)
    labels = SubElement(view, "Labels", name=_CONTROL, toName=_TIMELINE)
    for name in classes:
        # A $ in a value names task data, so such a class is shown with a wide $ and saved as it is.
        shown = name.replace("$", "\N{FULLWIDTH DOLLAR SIGN}")
        SubElement(labels, "Label", {"value": shown} | ({"alias": name} if shown != name else {}))
    SubElement(labels, "Label", value=LABELED, background="#bbbbbb")
    # Without decoding, it also opens silent videos, and long ones at once.
    SubElement(view, "Audio", name=_TIMELINE, value="$video_url", sync="video", decoder="none")
    indent(view)
    return tostring(view, "unicode").encode() + b"\n"


def _task(video: str, draft: Draft) -> dict[str, Any]:
    regions = [
        {
            "id": f"r{number}",
            "type": "labels",
            "from_name": _CONTROL,
            "to_name": _TIMELINE,
            "value": {"start": start / 1000, "end": end / 1000, "labels": [label]},
        }
        for number, (start, end, label) in enumerate(draft.rows())
    ]
    file = draft.medium.resolve().as_posix().lstrip("/") if draft.medium else f"{video}.mp4"
    return {
        "data": {"video_url": f"/data/local-files/?d={quote(file)}", OWN_ID: video},
        "predictions": [{"model_version": "dist-sstal", "result": regions}],
    }
