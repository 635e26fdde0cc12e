"""`cache_probe`: a read-only tool that shows an agent its own recent cache figures."""

import os
import time
from pathlib import Path

import msgspec

from cache_harness.analysis.losses import Loss
from cache_harness.analysis.replay import Replay
from cache_harness.analysis.totals import summarise
from cache_harness.analysis.warmth import cache_status
from cache_harness.compiler.tools import AgentTool, object_schema
from cache_harness.core.errors import UserError
from cache_harness.core.messages import Json
from cache_harness.core.usage import CacheUsage, Usage
from cache_harness.logs import ReadOptions, replay_logs
from cache_harness.logs.probe_log import LOG_VARIABLE, RUN_VARIABLE
from cache_harness.logs.probe_reading import LATEST_RUN, existing_default_log

# The answer goes into the agent's context, so it stays small however long the run is.
_DEFAULT_CALLS = 5
_MOST_CALLS = 20
_MOST_CAUSES = 3
_MOST_THREADS = 3


def cache_probe(last_calls: int = _DEFAULT_CALLS) -> str:
    """Show this run's prompt-cache figures as JSON: totals, recent calls, causes of misses, and what is warm.

    Args:
        last_calls: How many of the most recent calls to list, from 0 to 20.
    """
    return _answer(None, last_calls)


def cache_probe_tool(log: str | Path | None = None) -> AgentTool:
    """`cache_probe` for a `Workspace`. With `log`, it reads that log's latest run."""

    def run(last_calls: int = _DEFAULT_CALLS) -> str:
        return _answer(log, last_calls)

    last_calls = {"type": "integer", "description": f"How many recent calls to list, from 0 to {_MOST_CALLS}."}
    description = "Show this run's prompt-cache figures: totals, recent calls, causes of misses, and what is warm."
    return AgentTool("cache_probe", description, object_schema(0, last_calls=last_calls), run, read_only=True)


def _answer(log: str | Path | None, last_calls: int) -> str:
    run = LATEST_RUN if log else os.environ.get(RUN_VARIABLE) or LATEST_RUN
    try:
        replay = replay_logs([log or os.environ.get(LOG_VARIABLE) or existing_default_log()], ReadOptions(run=run))
        answer = _figures(replay, min(max(int(last_calls), 0), _MOST_CALLS))
    except UserError as error:  # a look at the figures must not end the agent's run
        answer = {"error": error.cause, "fix": error.fix}
    return msgspec.json.encode(answer).decode()


def _figures(replay: Replay, last_calls: int) -> Json:
    stats = summarise(replay)
    totals = {"measured": stats.measured, "simulated" if stats.simulated_calls else "modelled": stats.modelled}
    return {
        "calls": stats.calls,
        "totals": {
            source: {**_tokens(total.usage), "hit_rate": round(total.hit_rate or 0, 3), "cost_usd": total.cost_usd}
            for source, total in totals.items()
            if total
        },
        "upper_bound_models": stats.upper_bound_models,
        "last_calls": list(map(_call, replay.events[max(stats.calls - last_calls, 0) :])),
        "causes": list(map(_cause, stats.causes[:_MOST_CAUSES])),
        "threads": [
            {"thread": each.thread, "model": each.model, "warm": each.warm, "is_upper_bound": each.is_upper_bound}
            for each in cache_status(replay, time.time(), _MOST_THREADS).threads
        ],
        **({"unreadable_lines": len(replay.damage)} if replay.damage else {}),
    }


def _tokens(usage: Usage) -> Json:
    return {"input_tokens": usage.input_tokens, "read": usage.cache_read_tokens, "written": usage.cache_write_tokens}


def _call(event: CacheUsage) -> Json:
    asides = {"failed": event.failed, "causes": [finding.cause for finding in event.findings]}
    return {"call": event.index, "thread": event.thread, **_tokens(event.usage), **_given(asides)}


def _cause(loss: Loss) -> Json:
    fields = ("cause", "path", "name", "volatile", "calls", "lost_tokens", "lost_usd", "fix")
    return _given({field: getattr(loss, field) for field in fields})


def _given(values: Json) -> Json:
    return {name: value for name, value in values.items() if value}
