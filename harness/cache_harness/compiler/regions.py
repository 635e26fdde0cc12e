"""Joins contributions into regions, each of which can end in one cache marker."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

from cache_harness.caches.placement import MAX_CACHE_BREAKPOINTS
from cache_harness.compiler.contributions import CacheDirective, Layer
from cache_harness.core.errors import UserError
from cache_harness.core.messages import Json


class CacheRegionError(UserError, ValueError):
    """The contributions ask for something that no provider can cache."""


@dataclass(frozen=True)
class RegionRow:
    """All that a cache decision may depend on."""

    contribution_id: str
    layer: Layer
    directive: CacheDirective
    text: str


@dataclass(frozen=True)
class CacheRegion:
    index: int
    layer: Layer
    directive: CacheDirective
    text: str
    contribution_ids: tuple[str, ...]

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.text.encode()).hexdigest()

    def annotation(self) -> Json:
        block = {"type": "text", "text": self.text}
        marker = self.directive.marker()
        return {**block, "cache_control": marker} if marker else block


def plan_regions(rows: Iterable[RegionRow]) -> list[CacheRegion]:
    """Skip empty rows, and start a new region wherever the layer or the directive changes."""
    regions: list[CacheRegion] = []
    filled = (row for row in rows if row.text.strip())
    # Directives that ask for the same marker are the same directive.
    for _, group in groupby(filled, key=lambda row: (row.layer, row.directive.marker())):
        first, *_ = members = list(group)
        text = "\n\n".join(row.text for row in members)
        ids = tuple(row.contribution_id for row in members)
        regions.append(CacheRegion(len(regions), first.layer, first.directive, text, ids))
    cached = [region for region in regions if region.directive.cacheable]
    if volatile := next((region for region in cached if region.layer.volatile), None):
        raise CacheRegionError(
            f"contribution {volatile.contribution_ids[0]!r} is cacheable, but its layer, TURN, is volatile",
            fix="Leave it uncached, or move it to a stable layer.",
        )
    if len(cached) > MAX_CACHE_BREAKPOINTS:
        raise CacheRegionError(
            f"contribution {cached[MAX_CACHE_BREAKPOINTS].contribution_ids[0]!r} starts one of {len(cached)} "
            f"cached regions, and a request can mark only {MAX_CACHE_BREAKPOINTS}",
            fix="Give neighbouring contributions the same layer and directive, or leave some uncached.",
        )
    return regions


def normalise_ttl_ladder(regions: Sequence[CacheRegion]) -> list[CacheRegion]:
    """Raise each cached region to the longest TTL on its right, since providers refuse a rising ladder."""
    longest, raised = CacheDirective(), []
    for region in reversed(regions):
        if region.directive.cacheable and region.directive.rank < longest.rank:
            region = replace(region, directive=longest)
        elif region.directive.cacheable:
            longest = region.directive
        raised.append(region)
    return raised[::-1]
