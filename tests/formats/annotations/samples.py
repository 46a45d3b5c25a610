"""Made-up files in the layout of each labelling tool, from rows of (label, start, end)."""

import csv
import io
import json
from xml.sax.saxutils import escape, quoteattr

import openpyxl


def rows(entries):
    return {
        video: [(a, *b) for a, b in zip(e.actions.labels, e.actions.segments.tolist(), strict=True)]
        for video, e in entries.items()
    }


def delimited(lines, delimiter=","):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows(lines)
    return text.getvalue()


def workbook(**sheets):
    book, content = openpyxl.Workbook(), io.BytesIO()
    book.remove(book.active)
    for title, lines in sheets.items():
        sheet = book.create_sheet(title)
        for line in lines:
            sheet.append(line)
    book.save(content)
    return content.getvalue()


def table(actions):
    return [("video", "label", "start", "end"), *(("pond", *action) for action in actions)]


def aggregated(actions, source="player #1:C:\\field\\pond.mp4", lengths="900", offset=0):
    header = "Observation id,Source,Time offset (s),Media duration (s),Subject,Behavior"
    header += ",Behavioral category,Behavior type,Start (s),Stop (s),Media file name"
    medium = source.partition(":")[2].split(";")[0]
    lines = [
        (
            "first",
            source,
            offset,
            lengths,
            "",
            label,
            "all",
            "STATE" if a < b else "POINT",
            a,
            b,
            medium,
        )
        for label, a, b in actions
    ]
    return delimited([header.split(","), *lines])


def tabular(actions):
    """The older layout, with the observation's facts above the header."""
    above = [
        ("Observation id", "first"),
        (),
        ("Player #1", "/field/pond.avi"),
        ("Time offset (s)", 0),
    ]
    header = ("Time", "Media file path", "Subject", "Behavior", "Status")
    events = [
        (time, "/field/pond.avi", f"duck {number}", label, status)
        for number, (label, *span) in enumerate(actions)
        for time, status in zip(span, ("START", "STOP"), strict=True)
    ]
    return delimited([*above, header, *sorted(events)], "\t")


def audacity(actions):
    return "".join(f"{a:f}\t{b:f}\t{label}\n\\\t300.0\t900.0\n" for label, a, b in actions)


def raven(actions):
    header = ("Selection", "View", "Begin Time (s)", "End Time (s)", "Annotation")
    lines = [
        (number, view, a, b, label)
        for number, (label, a, b) in enumerate(actions, 1)
        for view in ("Waveform 1", "Spectrogram 1")
    ]
    return delimited([header, *lines], "\t")


def elan(header="", more="", **tiers):
    slots, body = [], ""
    for tier, actions in tiers.items():
        body += f"<TIER TIER_ID={quoteattr(tier)}>"
        for label, *span in actions:
            n = len(slots)
            slots += [
                f'<TIME_SLOT TIME_SLOT_ID="t{n + k}" TIME_VALUE="{t * 1000:.0f}"/>'
                for k, t in enumerate(span)
            ]
            body += (
                f'<ANNOTATION><ALIGNABLE_ANNOTATION ANNOTATION_ID="a{n}" TIME_SLOT_REF1="t{n}" '
                f'TIME_SLOT_REF2="t{n + 1}"><ANNOTATION_VALUE>{escape(label)}</ANNOTATION_VALUE>'
                "</ALIGNABLE_ANNOTATION></ANNOTATION>"
            )
        body += "</TIER>"
    return (
        f"<ANNOTATION_DOCUMENT><HEADER>{header}</HEADER><TIME_ORDER>{''.join(slots)}</TIME_ORDER>"
        f"{body}{more}</ANNOTATION_DOCUMENT>"
    )


def via(actions):
    options = {str(number): label for number, (label, *_) in enumerate(actions)}
    return {
        "attribute": {"1": {"aname": "doing", "type": 4, "options": options}},
        "file": {"7": {"fname": "pond.mp4"}},
        "view": {"2": {"fid_list": [7]}},
        "metadata": {
            f"m{n}": {"vid": "2", "z": span, "xy": [], "av": {"1": str(n)}}
            for n, (_, *span) in enumerate(actions)
        },
    }


def label_studio(actions):
    regions = [{"value": {"start": a, "end": b, "labels": [label]}} for label, a, b in actions]
    data = {"video_url": "/data/upload/1/00ff00ff-pond.mp4", "note": "x"}
    return [{"data": data, "annotations": [{"result": regions}]}]


# By the name of the file. Each is about the recording `pond`.
FORMS = {
    "table.csv": lambda actions: delimited(table(actions)),
    "table.xlsx": lambda actions: workbook(notes=[["Draft"]], labels=table(actions)),
    "pond.tsv": lambda actions: delimited([line[1:] for line in table(actions)], "\t"),
    "aggregated.csv": aggregated,
    "tabular.tsv": tabular,
    "pond_labels.txt": audacity,
    "pond.Table.1.selections.txt": raven,
    "pond.eaf": lambda actions: elan(doing=actions),
    "via.json": lambda actions: json.dumps(via(actions)),
    "label_studio.json": lambda actions: json.dumps(label_studio(actions)),
}
