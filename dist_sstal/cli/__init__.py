"""The `dist-sstal` command: it parses the words, calls a function of `dist_sstal`, and prints."""

import importlib.metadata
import io
import sys
from collections.abc import Sequence

from dist_sstal.cli import helptext
from dist_sstal.cli.commands import COMMANDS
from dist_sstal.cli.flags import parse
from dist_sstal.cluster.preemption import EXIT_STOPPED, Stopped
from dist_sstal.errors import ReportedError, UserError, did_you_mean, tell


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
    except Stopped:
        sys.exit(EXIT_STOPPED)
    except KeyboardInterrupt:
        sys.exit(130)


def _run(name: str = "--help", *words: str) -> None:
    command = COMMANDS.get(name)
    if name == "--version":
        print(f"dist-sstal {importlib.metadata.version('dist-sstal')}")
    elif {"--help", "-h"} & {name, *words}:
        print(helptext.of(command) if command else helptext.overview())
    elif command:
        command.run(*parse(command, words))
    else:
        raise UserError(f"Unknown command {name}. {did_you_mean(name, COMMANDS)}")
