"""Calls whose prompt the log does not show. Their bills still show where reads fell, and sometimes why."""

from math import inf

from msgspec import Struct

from cache_harness.analysis.attribution import NOTABLE_TOKENS, fell_short, finding
from cache_harness.analysis.changes import Change
from cache_harness.analysis.records import Record
from cache_harness.analysis.threads import Threads
from cache_harness.caches.lookup import Stored
from cache_harness.core.call import Clues
from cache_harness.core.usage import Finding, Usage

ASIDE_THREAD = "other"

_LONG_TTL_SECONDS = {"anthropic": 3600, "openai": 12 * 3600}
_PARTS = {"tools": "tools_changed", "system": "system_changed"}  # in prompt order
_NO_CLUES = Clues()


class _Billed(Struct, frozen=True):
    """A call, and what its bill says that it left in the cache."""

    index: int
    thread: str
    record: Record
    usage: Usage
    long_lived_tokens: int  # from the start of the prompt

    @property
    def stored_tokens(self) -> int:
        if self.record.model.cache == "anthropic":
            return self.usage.cache_read_tokens + self.usage.cache_write_tokens
        return self.usage.input_tokens

    def entries(self, time: float) -> list[Stored]:
        model = self.record.model
        entries = [Stored(self.stored_tokens, time + (model.ttl_seconds or inf))]
        if self.long_lived_tokens and model.cache in _LONG_TTL_SECONDS:
            entries.append(Stored(self.long_lived_tokens, time + _LONG_TTL_SECONDS[model.cache]))
        return entries


class UnseenCalls:
    def __init__(self, threads: Threads) -> None:
        self._threads = threads
        self._last: dict[tuple[str, ...], _Billed] = {}
        self._by_identity: dict[str | None, _Billed] = {}

    def place(self, index: int, record: Record) -> tuple[str, int | None, tuple[Finding, ...]]:
        """The call's thread, parent and findings. A fork's first parent is the call that it was forked at."""
        if record.is_aside:
            return ASIDE_THREAD, None, ()
        parent = self._last.get(_chain(record))
        thread = parent.thread if parent else self._threads.new_thread()
        parent = parent or self._by_identity.get((record.clues or _NO_CLUES).follows)
        findings: tuple[Finding, ...] = ()
        if usage := record.reported:
            findings = _findings(parent, record, usage) if parent else ()
            billed = self._last[_chain(record)] = _Billed(index, thread, record, usage, _long_lived(parent, usage))
            if record.identity:
                self._by_identity[record.identity] = billed
        return thread, parent.index if parent else None, findings

    def stored(self, record: Record) -> list[Stored]:
        """What the last call of `record`'s thread left in the cache."""
        last = self._last.get(_chain(record))
        if not last or last.stored_tokens < last.record.model.minimum_tokens or last.record.model.cache == "none":
            return []
        return last.entries(last.record.time or 0)


def _chain(record: Record) -> tuple[str, ...]:
    return (record.session,) if record.session else (record.file, record.model.name)


def _long_lived(parent: _Billed | None, usage: Usage) -> int:
    """A read renews an entry for the lifetime that it was written with."""
    if usage.long_write_tokens:
        return usage.cache_read_tokens + usage.long_write_tokens
    return min(parent.long_lived_tokens, usage.cache_read_tokens) if parent else 0


def _findings(parent: _Billed, record: Record, usage: Usage) -> tuple[Finding, ...]:
    expected = min(parent.stored_tokens, usage.input_tokens)
    lost_tokens = expected - usage.cache_read_tokens
    if expected < record.model.minimum_tokens or lost_tokens < NOTABLE_TOKENS or record.model.cache == "none":
        return ()
    change = _supported_change(parent, record, usage)
    if not change and 2 * usage.input_tokens < parent.usage.input_tokens:  # most likely another prompt altogether
        return ()
    if not (fell_short(usage.cache_read_tokens, expected) or _small_drop_counts(parent, record, usage, change)):
        return ()
    return (finding(change or Change("unexplained"), lost_tokens, record.model, usage),)


def _small_drop_counts(parent: _Billed, record: Record, usage: Usage, change: Change | None) -> bool:
    """Reads fall a little for no fault where a cache is best effort, a prompt shrank, or old thinking was stripped."""
    if not record.clues:
        return False
    if record.clues.is_compacted:
        return True
    if record.model.is_best_effort or usage.input_tokens < parent.usage.input_tokens:
        return False
    return not record.model.strips_old_thinking or bool(change and change.path != "messages")


def _supported_change(parent: _Billed, record: Record, usage: Usage) -> Change | None:
    """What was lost to a wait would have been lost whatever else changed, so that comes before the edits."""
    before, now = parent.record.clues or _NO_CLUES, record.clues or _NO_CLUES
    if parent.record.model.cache_name != record.model.cache_name:
        return Change("model_changed", path="model", name=record.model.name)
    if _has_expired(parent, record, usage):
        return Change("expired")
    if now.is_compacted:
        return Change("history_truncated", path="messages", name="compaction")
    changed = [path for path, value in now.settings.items() if before.settings.get(path, value) != value]
    for path, cause in _PARTS.items():
        if now.diagnosis == cause or (path in changed and not now.diagnosis):
            return Change(cause, path=path)
    if now.diagnosis == "model_changed":
        return Change("model_changed", path="model", name=record.model.name)
    if now.diagnosis and not _may_be_harmless(parent, record, usage):
        return Change(now.diagnosis, path="messages")
    return next((Change("params_changed", path=path) for path in changed if path not in _PARTS), None)


def _may_be_harmless(parent: _Billed, record: Record, usage: Usage) -> bool:
    """Messages also change when the user rewinds, and when a new turn strips old thinking."""
    return record.model.strips_old_thinking or usage.input_tokens < parent.usage.input_tokens


def _has_expired(parent: _Billed, record: Record, usage: Usage) -> bool:
    """Some entry has died, and the call did read those that had not."""
    if parent.record.time is None or record.time is None:
        return False
    entries = parent.entries(parent.record.time)
    alive_tokens = max((tokens for tokens, expires in entries if expires >= record.time), default=0)
    return alive_tokens - usage.cache_read_tokens < NOTABLE_TOKENS
