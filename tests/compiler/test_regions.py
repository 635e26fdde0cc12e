from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cache_harness import (
    MAX_CACHE_BREAKPOINTS,
    CacheDirective,
    CacheRegion,
    CacheRegionError,
    CacheTtl,
    Layer,
    RegionRow,
    normalise_ttl_ladder,
    plan_regions,
)

SHORT, HOUR = CacheDirective(True), CacheDirective(True, CacheTtl.ONE_HOUR)
directives = st.builds(CacheDirective, st.booleans(), st.sampled_from([None, *CacheTtl]))
row_parts = st.tuples(st.sampled_from(Layer), directives, st.sampled_from(["", " ", "a", "b c"]))


@pytest.mark.parametrize(
    ("directive", "marker"),
    [
        (CacheDirective(), None),
        (CacheDirective(False, CacheTtl.ONE_HOUR), None),
        (SHORT, {"type": "ephemeral"}),
        (CacheDirective(True, CacheTtl.FIVE_MINUTES), {"type": "ephemeral"}),
        (HOUR, {"type": "ephemeral", "ttl": "1h"}),
        (CacheDirective(True, "1h"), {"type": "ephemeral", "ttl": "1h"}),
    ],
)
def test_marker(directive, marker):
    assert directive.marker() == marker


def test_a_marker_is_rebuilt_each_time():
    SHORT.marker()["ttl"] = "1h"
    assert SHORT.marker() == {"type": "ephemeral"}


def test_a_region_joins_its_rows_and_annotates_itself():
    rows = [RegionRow("a", Layer.SYSTEM, HOUR, "one"), RegionRow("b", Layer.SYSTEM, HOUR, "two")]
    (region,) = plan_regions(rows)
    assert region.contribution_ids == ("a", "b")
    assert region.annotation() == {"type": "text", "text": "one\n\ntwo", "cache_control": HOUR.marker()}
    assert region.digest != plan_regions(rows[::-1])[0].digest


def test_a_volatile_row_cannot_be_cached():
    with pytest.raises(CacheRegionError, match=r"(?s)'clock'.*Leave it uncached"):
        plan_regions([RegionRow("clock", Layer.TURN, SHORT, "09:00")])


def test_the_fifth_cached_region_is_named():
    rows = [RegionRow(f"c{n}", Layer.SYSTEM, [SHORT, HOUR][n % 2], "text") for n in range(5)]
    assert len(plan_regions(rows[:4])) == 4
    with pytest.raises(CacheRegionError, match="'c4'"):
        plan_regions(rows)


@given(st.lists(row_parts, max_size=8))
def test_regions_keep_every_filled_row_in_order_or_are_refused(parts):
    rows = [RegionRow(str(n), *part) for n, part in enumerate(parts)]
    filled = [row for row in rows if row.text.strip()]
    keys = [(row.layer, row.directive.marker()) for row in filled]
    runs = [key for n, key in enumerate(keys) if n == 0 or key != keys[n - 1]]
    cached = [layer for layer, marker in runs if marker]
    if Layer.TURN in cached or len(cached) > MAX_CACHE_BREAKPOINTS:
        with pytest.raises(CacheRegionError):
            plan_regions(rows)
        return
    regions = plan_regions(rows)
    assert [(region.layer, region.directive.marker()) for region in regions] == runs
    assert [region.index for region in regions] == list(range(len(runs)))
    assert [id for region in regions for id in region.contribution_ids] == [r.contribution_id for r in filled]


@given(st.lists(directives, max_size=8))
def test_the_ladder_raises_only_what_it_must(wanted):
    before = [CacheRegion(n, Layer.SYSTEM, directive, "text", (str(n),)) for n, directive in enumerate(wanted)]
    after = normalise_ttl_ladder(before)
    assert normalise_ttl_ladder(after) == after
    assert all(a.directive.rank >= b.directive.rank for a, b in pairwise(r for r in after if r.directive.cacheable))
    for n, (old, new) in enumerate(zip(before, after, strict=True)):
        if old.directive.cacheable:
            assert new.directive.rank == max(directive.rank for directive in wanted[n:] if directive.cacheable)
        else:
            assert new == old
