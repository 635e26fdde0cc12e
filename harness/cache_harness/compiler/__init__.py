"""Builds requests whose prefix cannot break: a fixed Tier 1, and everything else appended."""

from cache_harness.caches.placement import MAX_CACHE_BREAKPOINTS
from cache_harness.compiler.budget import Budget, BudgetError, Omission
from cache_harness.compiler.compiler import Compiler, Tenant
from cache_harness.compiler.contributions import CacheDirective, CacheTtl, Contribution, Kind, Layer
from cache_harness.compiler.conversation import Conversation
from cache_harness.compiler.handles import GenaiHandles, Handles, HandleStore
from cache_harness.compiler.regions import CacheRegion, CacheRegionError, RegionRow, normalise_ttl_ladder, plan_regions
from cache_harness.compiler.tools import AgentTool, Mode
from cache_harness.compiler.workspace import Note, Workspace, load_workspace

__all__ = [
    "MAX_CACHE_BREAKPOINTS",
    "AgentTool",
    "Budget",
    "BudgetError",
    "CacheDirective",
    "CacheRegion",
    "CacheRegionError",
    "CacheTtl",
    "Compiler",
    "Contribution",
    "Conversation",
    "GenaiHandles",
    "HandleStore",
    "Handles",
    "Kind",
    "Layer",
    "Mode",
    "Note",
    "Omission",
    "RegionRow",
    "Tenant",
    "Workspace",
    "load_workspace",
    "normalise_ttl_ladder",
    "plan_regions",
]
