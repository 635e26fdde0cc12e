"""What a played conversation leaves for the checks: the bytes on the wire, and what the script knows."""

import json
from collections.abc import Sequence
from dataclasses import dataclass

from cache_harness.compiler import Mode
from cache_harness.core.call import Call
from cache_harness.core.prompt import Prompt
from cache_harness.core.usage import CacheUsage
from cache_harness.suite.results import Failure, RunResult


@dataclass(frozen=True)
class Named:
    """A text that checks look for, and what to call it."""

    what: str
    text: str

    def is_in(self, sent: str) -> bool:
        """Gemini takes a tool's result as JSON, so the text may be escaped."""
        return self.text in sent or json.dumps(self.text, ensure_ascii=False)[1:-1] in sent


@dataclass(frozen=True)
class Moment:
    """The script's side of one call."""

    turn: int
    label: str = ""
    mode: Mode | None = None
    may_miss: bool = False  # an expiry was declared just before it
    may_break: bool = False  # and so was a compaction or another break
    needed: tuple[Named, ...] = ()
    private: tuple[Named, ...] = ()
    asks_to_write: bool = False  # its reply calls a tool that is not read-only
    writes: tuple[str, ...] = ()  # tools that are not read-only and really ran on its reply


@dataclass(frozen=True)
class Sent:
    call: Call
    moment: Moment


@dataclass(frozen=True)
class Trace:
    result: RunResult
    moments: Sequence[Moment]
    prompts: Sequence[Prompt]
    events: Sequence[CacheUsage]

    def failure(self, call: int, cause: str, detail: str, path: str | None = None, fix: str = "") -> Failure:
        turn = self.moments[call].turn
        return Failure(cause=cause, detail=detail, run=self.result.name, turn=turn, call=call, path=path, fix=fix)
