"""The command that looks at packed data before a run does."""

from pathlib import Path


def check(
    data: str, *, config: Path | None = None, labeled: str | None = None, **keys: str
) -> None:
    """Verify every shard, describe the data, and name what will hurt training.

    Args:
        data: A packed folder or URL.
        config: The YAML recipe that the run will use. Without one, sizes follow from the data.
        labeled: A share such as 0.1, or a file of ids, as for train.
        keys: Any other config key, as --section.key VALUE.
    """
    from dist_sstal.config import Config, read_settings
    from dist_sstal.store.reader import PackedData

    settings = read_settings(config) if config else {}
    settings |= keys | ({"labeled": labeled} if labeled else {})
    Config.of(settings)
    packed = PackedData(data)
    from dist_sstal.tools.check import report  # slow, so only once the input is sound

    for line in report(packed, settings):
        print(line, flush=True)
