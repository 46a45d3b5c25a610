"""Many runs under one folder, which several jobs may share and any of them may resume."""

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

import orjson

from dist_sstal.cluster import collectives
from dist_sstal.config import Config, Settings
from dist_sstal.errors import UserError, some_of
from dist_sstal.files import DRAFT_SUFFIX, write_whole
from dist_sstal.runs.folder import RunFolder, may_change

FORMAT_VERSION = 2


def claim(record: Path, config: Config, facts: Settings) -> None:
    """Finished runs are skipped unseen, so they must come from this recipe and these `facts`."""
    out, settings = record.parent, config.settings()
    recipe = {k: v for k, v in settings.items() if k in ("labeled", "tiou") or not may_change(k)}
    recipe = {"version": FORMAT_VERSION} | recipe | facts
    present = [path.name for path in out.glob("*") if path.suffix != DRAFT_SUFFIX]
    if record.exists():
        before = orjson.loads(record.read_bytes())
        if changed := [key for key in recipe if before.get(key) != recipe[key]]:
            raise UserError(f"{out} was made with other {some_of(changed)}. Choose another --out.")
    elif present:
        raise UserError(f"--out {out} holds {some_of(present)}. Choose another --out.")
    else:
        write_whole(record, orjson.dumps(recipe))


def train_part(runs: Mapping[Path, Callable[[], object]], part: slice) -> bool:
    """Train the unfinished runs of `part`. True on the main rank, once every part is finished."""
    own = list(runs)[part]
    for number, folder in enumerate(own, 1):
        if collectives.any_rank(_unfinished([folder]) > 0):
            collectives.say(f"Run {number} of {len(own)}: {folder}")
            runs[folder]()
    if left := _unfinished(runs):
        collectives.say(f"{left} runs of other parts are unfinished. The last writes the results.")
    return collectives.is_main() and not left


def _unfinished(folders: Iterable[Path]) -> int:
    return sum(not RunFolder(folder).result.exists() for folder in folders)
