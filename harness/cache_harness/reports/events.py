"""From logs to events in one call, for scripts and notebooks."""

from pathlib import Path
from typing import TYPE_CHECKING

from cache_harness.analysis.spending import spending
from cache_harness.core.usage import CacheUsage
from cache_harness.logs import replay_whole
from cache_harness.reports.frames import events_frame, sections_frame

if TYPE_CHECKING:
    from pandas import DataFrame


def read_events(*logs: str | Path) -> list[CacheUsage]:
    """One event a call, in input order. A line that cannot be read raises `UserError`."""
    return list(replay_whole(logs).events)


def read_frame(*logs: str | Path) -> "DataFrame":
    """`read_events` as a pandas frame, one row a call."""
    return events_frame(read_events(*logs))


def read_sections(*logs: str | Path) -> "DataFrame":
    """Where the input went: one row a section, with its bytes, tokens and dollars over all calls."""
    replay = replay_whole(logs)
    return sections_frame(spending(replay, range(len(replay.events))))
