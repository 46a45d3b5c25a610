"""The `dist-sstal` command. Commands import their work lazily, so that each starts quickly."""

import io
import os
import sys
from collections.abc import Callable, Sequence

import fire

from dist_sstal.cli import check, convert, data, models, report, training, video
from dist_sstal.cli.flags import bind
from dist_sstal.errors import ReportedError, UserError, did_you_mean, tell

COMMANDS: dict[str, Callable[..., None]] = {
    "pack": data.pack,
    "check": check.check,
    "train": training.train,
    "evaluate": data.evaluate,
    "predict": models.predict,
    "ablate": training.ablate,
    "extract": video.extract,
    "report": report.report,
    "suggest": models.suggest,
    "convert": convert.convert,
}


def main(argv: Sequence[str] | None = None) -> None:
    """Run a command. A user's mistake exits 2 with one message and no traceback."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # class names may be in any script
    try:
        _run(*(sys.argv[1:] if argv is None else argv))
    except (UserError, OSError) as error:
        if not isinstance(error, ReportedError):
            tell(str(error))
        sys.exit(2)
    except KeyboardInterrupt:
        sys.exit(130)


def _run(name: str = "--help", *words: str) -> None:
    if {"--help", "-h"} & {name, *words}:
        os.environ["PAGER"] = "cat"
        topic = [name] if name in COMMANDS else []
        fire.Fire(COMMANDS, [*topic, "--", "--help"], name="dist-sstal")
    if name not in COMMANDS:
        raise UserError(f"Unknown command {name}. {did_you_mean(name, COMMANDS)}")
    bind(COMMANDS[name], words)()
