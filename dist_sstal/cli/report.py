"""The command that shows a run."""

from pathlib import Path


def report(run: Path) -> None:
    """Write RUN/report.html: scores, errors, timelines and curves in one file that works offline.

    Args:
        run: A run folder of train, finished or not.
    """
    from dist_sstal.tools.report import write_report

    print(write_report(run))
