"""How far a score could be off by the choice of videos, found by drawing the videos again."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from statistics import NormalDist
from typing import Any

import numpy as np

from dist_sstal.errors import some_of

FEWEST_VIDEOS = 5
FEWEST_ACTIONS = 20
_TOO_FEW = "to trust this score: it takes at least"
_DRAWS = 1000
_CELLS = 1 << 20  # of one block of draws, which bounds the memory


def draws(units: np.ndarray, detections: int, widest: int) -> Iterator[np.ndarray]:
    """Blocks of [draws, videos]: how often each video is drawn. Those of one unit go together.

    The draws depend on `units` alone, so that two scores on the same videos can be compared.
    `widest` is the most detections that one class has.
    """
    count = units.max(initial=0) + 1
    total = _DRAWS if detections < 200_000 else _DRAWS // 5
    block = max(1, _CELLS // max(widest, len(units), 1))
    random = np.random.default_rng(0)
    for done in range(0, total, block):
        drawn = random.multinomial(count, np.full(count, 1 / count), min(block, total - done))
        yield drawn.astype(np.float32).take(units, axis=1)


def interval(estimate: float, redrawn: np.ndarray, units: int) -> list[float]:
    """The 95% interval. With few units plain percentiles are too narrow, so they move outwards.

    This is Hesterberg's expanded percentile interval, with a series for Student's quantile.
    """
    z, freedom = NormalDist().inv_cdf(0.975), max(units - 1, 1)
    student = z + (z**3 + z) / (4 * freedom) + (5 * z**5 + 16 * z**3 + 3 * z) / (96 * freedom**2)
    tail = NormalDist().cdf(-student * (units / freedom) ** 0.5)
    low, high = np.nanquantile(np.append(redrawn, estimate), [tail, 1 - tail]).tolist()
    return [min(low, estimate), max(high, estimate)]


def cautions(
    units: int, unit: str, instances: int, scored: Collection[str], classes: Sequence[str]
) -> list[str]:
    """Sentences that say why neither a score nor its interval can be trusted."""
    said = []
    counts = [(units, FEWEST_VIDEOS, unit), (instances, FEWEST_ACTIONS, "actions")]
    if few := [(count, least, name) for count, least, name in counts if count < least]:
        has = " and ".join(f"{name} ({count})" for count, _, name in few)
        needs = " and ".join(f"{least} {name}" for _, least, name in few)
        said.append(f"Too few {has} {_TOO_FEW} {needs}.")
    if absent := [name for name in classes if name not in scored]:
        said.append(
            f"Too few classes to trust this score for all {len({*classes, *scored}):,}: "
            f"the scored videos have no {some_of(absent)}."
        )
    return said


def too_few(result: Mapping[str, Any]) -> bool:
    """Whether a score rests on so little that even its interval cannot be trusted."""
    return any(_TOO_FEW in sentence for sentence in result.get("cautions", ()))


def trust(result: Mapping[str, Any]) -> list[str]:
    """The sentences that go with a printed mAP: its interval, or why it has none worth giving."""
    said = [*result.get("cautions", ())]
    if "interval" in result and not too_few(result):
        low, high = result["interval"]
        said.insert(0, f"95% interval of the average, over videos: {low:.1f} to {high:.1f}.")
    return said
