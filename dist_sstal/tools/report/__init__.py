"""A run as one HTML file. Python gathers the figures; the page's script draws them with Plotly."""

import base64
import gzip
from importlib.resources import files
from pathlib import Path
from string import Template
from typing import Any

import orjson
from plotly.offline import get_plotlyjs

from dist_sstal.files import write_whole

FILE_NAME = "report.html"
_SCRIPTS = ("drawing", "scores", "training", "errors", "player", "timeline", "detections", "page")


def write_report(run: Path, shown: dict[str, Any]) -> Path:
    """`shown` has the keys of `content.content_of`."""
    content = orjson.dumps(shown, option=orjson.OPT_SERIALIZE_NUMPY)
    page = Template(_asset("page.html")).substitute(
        style=_asset("page.css"),
        plotly=get_plotlyjs(),
        script="\n".join(_asset(f"{name}.js") for name in _SCRIPTS),
        # Small, and no name that a user chose can be taken for markup.
        content=base64.b64encode(gzip.compress(content, compresslevel=4, mtime=0)).decode(),
    )
    write_whole(run / FILE_NAME, page.encode())
    return run / FILE_NAME


def _asset(name: str) -> str:
    return (files(__name__) / name).read_text(encoding="utf-8")
