"""The public API. Import these names from `cache_harness`."""

from cache_harness.compiler import (
    MAX_CACHE_BREAKPOINTS,
    AgentTool,
    Budget,
    BudgetError,
    CacheDirective,
    CacheRegion,
    CacheRegionError,
    CacheTtl,
    Compiler,
    Contribution,
    Conversation,
    GenaiHandles,
    Handles,
    HandleStore,
    Kind,
    Layer,
    Mode,
    Note,
    Omission,
    RegionRow,
    Tenant,
    Workspace,
    load_workspace,
    normalise_ttl_ladder,
    plan_regions,
)
from cache_harness.core.errors import UserError
from cache_harness.core.home import load_key
from cache_harness.core.messages import Message
from cache_harness.core.redaction import Redactor
from cache_harness.logs.advising import advise
from cache_harness.probe.script import Use
from cache_harness.probe.tool import cache_probe, cache_probe_tool
from cache_harness.reports.events import read_events, read_frame, read_sections
from cache_harness.reports.frames import events_frame, findings_frame, history_frame, runs_frame
from cache_harness.suite.bench import BenchOptions, run_bench

__all__ = [
    "MAX_CACHE_BREAKPOINTS",
    "AgentTool",
    "BenchOptions",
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
    "Message",
    "Mode",
    "Note",
    "Omission",
    "Redactor",
    "RegionRow",
    "Tenant",
    "Use",
    "UserError",
    "Workspace",
    "advise",
    "cache_probe",
    "cache_probe_tool",
    "events_frame",
    "findings_frame",
    "history_frame",
    "load_key",
    "load_workspace",
    "normalise_ttl_ladder",
    "plan_regions",
    "read_events",
    "read_frame",
    "read_sections",
    "run_bench",
    "runs_frame",
]
