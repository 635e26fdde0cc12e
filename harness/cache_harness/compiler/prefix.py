"""Tier 1: the tools, the system instructions and the routing index, fixed for a conversation's life."""

from collections.abc import Iterable, Sequence

from msgspec import Struct

from cache_harness.compiler.catalogue import require_unique
from cache_harness.compiler.contributions import Contribution
from cache_harness.compiler.regions import RegionRow, normalise_ttl_ladder, plan_regions
from cache_harness.compiler.tools import AgentTool
from cache_harness.core.messages import Breakpoint, Tool


class Prefix(Struct, frozen=True):
    tools: tuple[Tool, ...]
    system: tuple[str, ...]  # one text a region
    breakpoints: tuple[Breakpoint, ...]  # where cached regions end


def declare(tools: Iterable[AgentTool]) -> tuple[Tool, ...]:
    declared = sorted((tool.declaration() for tool in tools), key=lambda tool: (tool.deferred, tool.name))
    require_unique(tool.name for tool in declared)
    return tuple(declared)


def compile_prefix(tools: tuple[Tool, ...], contributions: Sequence[Contribution]) -> Prefix:
    """Contributions keep their order within a layer. Volatile ones are checked and left out."""
    ordered = sorted(contributions, key=lambda contribution: contribution.layer)
    regions = normalise_ttl_ladder(plan_regions(RegionRow(c.id, c.layer, c.directive, c.text) for c in ordered))
    stable = [region for region in regions if not region.layer.volatile]
    cached = [region for region in stable if region.directive.cacheable]
    return Prefix(
        tools=tools,
        system=tuple(region.text for region in stable),
        breakpoints=tuple(Breakpoint("system", region.index, bool(region.directive.rank)) for region in cached),
    )
