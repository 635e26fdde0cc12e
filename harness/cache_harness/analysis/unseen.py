"""Calls whose prompt the log does not show. Their bills still show where reads fell, and sometimes why."""

from cache_harness.analysis.attribution import fell_short, finding
from cache_harness.analysis.changes import Change
from cache_harness.analysis.records import Record
from cache_harness.analysis.threads import Threads
from cache_harness.core.usage import Finding

_LONG_TTL_SECONDS = 3600


class UnseenCalls:
    def __init__(self, threads: Threads) -> None:
        self._threads = threads
        self._last: dict[tuple[str, ...], tuple[str, int, Record]] = {}
        self._long_lived: set[str] = set()  # threads that have asked for the longer lifetime

    def place(self, index: int, record: Record) -> tuple[str, int | None, tuple[Finding, ...]]:
        """The call's thread, parent and findings. Its parent is its session's last billed call."""
        chain = (record.session,) if record.session else (record.file, record.model.name)
        thread, parent, earlier = self._last.get(chain) or (self._threads.new_thread(), None, None)
        if record.reported is None:
            return thread, parent, ()
        findings = self._findings(earlier, record, thread in self._long_lived) if earlier else ()
        self._last[chain] = thread, index, record
        if record.reported.long_write_tokens:
            self._long_lived.add(thread)
        return thread, parent, findings

    def _findings(self, earlier: Record, record: Record, long_lived: bool) -> tuple[Finding, ...]:
        before, now = earlier.reported, record.reported
        assert before is not None and now is not None
        stored = before.cache_read_tokens + before.cache_write_tokens
        expected = min(stored if earlier.model.cache == "anthropic" else before.input_tokens, now.input_tokens)
        if expected < record.model.minimum_tokens or not fell_short(now.cache_read_tokens, expected):
            return ()
        ttl_seconds = record.model.ttl_seconds or float("inf")
        ttl_seconds = max(ttl_seconds, _LONG_TTL_SECONDS) if long_lived else ttl_seconds
        change = Change("unexplained")
        if earlier.model.cache_name != record.model.cache_name:
            change = Change("model_changed", path="model", name=record.model.name)
        elif earlier.time is not None and record.time is not None and record.time - earlier.time > ttl_seconds:
            change = Change("expired")
        return (finding(change, expected - now.cache_read_tokens, record.model, now),)
