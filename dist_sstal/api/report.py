"""Showing a run."""

from pathlib import Path

from dist_sstal.api.arguments import Location, command


@command
def report(run: Location) -> Path:
    """Write RUN/report.html: scores, errors, timelines and curves in one file that works offline.

    Args:
        run: A run folder of train, finished or not.
    """
    from dist_sstal.tools.report import write_report

    return write_report(Path(run))
