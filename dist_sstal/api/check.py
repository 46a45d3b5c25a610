"""Looking at packed data before a run does."""

import os
from collections.abc import Mapping

from dist_sstal.api.arguments import Labeled, Location, command, gathered


@command
def check(
    data: Location,
    *,
    config: Location | None = None,
    labeled: Labeled | None = None,
    settings: Mapping[str, object] | None = None,
    **keys: object,
) -> str:
    """Verify every shard, describe the data, and name what will hurt training.

    Args:
        data: A packed folder or URL.
        config: The YAML recipe that the run will use. Without one, sizes follow from the data.
        labeled: A share such as 0.1, or a file of ids, as for train.
        keys: Any other config key, as --section.key VALUE.
    """
    from dist_sstal.store.reader import PackedData
    from dist_sstal.tools.check import report

    given = gathered(config, settings, {"labeled": labeled} | keys)
    packed = PackedData(os.fspath(data))
    return "\n".join(report(packed, given))
