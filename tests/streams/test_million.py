import pytest

from benchmarks.million import CASES, measure


@pytest.mark.long
@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_a_million_videos_need_under_300_mb_more(case):
    (_, few), (_, many) = measure(1000, *case), measure(1_000_000, *case)
    assert many - few < 300
