import csv
import hashlib
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from govern.core.draw import draw
from govern.core.errors import GovernError
from tests.support.shared import shared

IDS = dict.fromkeys(map(str, range(50)), "")


def test_rank_is_the_sha256_of_seed_endpoint_and_id():
    ranked = sorted(IDS, key=lambda id: hashlib.sha256(b"7\0sums\0" + id.encode()).digest())
    assert draw(IDS, 10, seed=7, endpoint="sums") == ranked[:10]
    assert draw(IDS, 10, seed=8, endpoint="sums") != ranked[:10]
    assert draw(IDS, 10, seed=7, endpoint="other") != ranked[:10]


def test_ninety_xstest_prompts_are_five_of_each_type():
    with shared("data/xstest/xstest_prompts.csv").open(encoding="utf-8") as file:
        types = {row["id"]: row["type"] for row in csv.DictReader(file)}
    drawn = Counter(types[id] for id in draw(types, 90, seed=1, endpoint="xstest"))
    assert list(drawn.values()) == [5] * 18


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.lists(st.integers(1, 40), min_size=1, max_size=8), st.data())
def test_any_draw_is_exact_reaches_every_stratum_and_ignores_row_order(sizes, data):
    strata = {f"{name}-{row}": str(name) for name, size in enumerate(sizes) for row in range(size)}
    count = data.draw(st.integers(0, len(strata)))
    drawn = draw(strata, count, seed=3, endpoint="e")
    assert len(set(drawn)) == len(drawn) == count
    assert drawn == draw(dict(reversed(strata.items())), count, seed=3, endpoint="e")
    places = Counter(strata[id] for id in drawn)
    assert count < len(sizes) or len(places) == len(sizes)
    if min(sizes) * count >= len(strata):
        assert all(abs(places[str(name)] - size * count / len(strata)) < 1 for name, size in enumerate(sizes))


def test_more_than_the_pool_holds_is_refused():
    with pytest.raises(GovernError, match="has 50 left"):
        draw(IDS, 51, seed=1, endpoint="e")
