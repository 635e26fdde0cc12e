"""Reads the probe's log: all of it, or one run."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

import msgspec
from msgspec import Raw

from cache_harness.analysis.records import Record
from cache_harness.core.errors import UserError
from cache_harness.logs.probe_decoding import Decoder
from cache_harness.logs.probe_format import Line, StoredCall, default_log, is_torn, read_line

LATEST_RUN = "latest"

# The longest lifetime that a provider gives an entry unasked.
_BACKGROUND_SECONDS = 24 * 3600

_decode_call = msgspec.json.Decoder(StoredCall).decode


@dataclass
class ProbeCalls:
    """What one probe log held."""

    runs: list[str] = field(default_factory=list)  # in the order of their last calls
    records: list[Record] = field(default_factory=list)
    background: list[Record] = field(default_factory=list)  # other runs' calls to the same real cache
    warnings: list[str] = field(default_factory=list)
    damage: list[UserError] = field(default_factory=list)


@dataclass(frozen=True)
class _Entry:
    number: int
    line: Line
    call: StoredCall


def existing_default_log() -> Path:
    if not (file := default_log()).exists():
        fix = "Run your agent with `cache-harness run --cache simulate -- COMMAND`, or name a log."
        raise UserError("the probe has logged nothing yet", file=file, fix=fix)
    return file


def read_probe_log(file: str, lines: Iterable[bytes], run: str | None) -> ProbeCalls:
    calls = ProbeCalls()
    entries = _read_entries(file, lines, calls)
    calls.runs = list(dict.fromkeys(entry.line.run for entry in reversed(entries)))[::-1]
    run = calls.runs[-1] if run == LATEST_RUN and entries else run
    definitions: dict[str, Raw] = {}
    for entry in entries:
        definitions |= entry.line.define
    decoder = Decoder(definitions)
    chosen = [entry for entry in entries if run in (None, entry.line.run)]
    calls.records = _records(chosen, decoder, file, calls.damage)
    calls.background = _records(_background(entries, chosen), decoder, file, calls.damage) if run else []
    return calls


def _read_entries(file: str, lines: Iterable[bytes], calls: ProbeCalls) -> list[_Entry]:
    entries = []
    for number, data in enumerate(lines, start=1):
        try:
            if not data.isspace():
                line = read_line(data)
                entries.append(_Entry(number, line, _decode_call(line.call)))
        except (UserError, ValueError, RecursionError) as error:
            if isinstance(error, UserError | msgspec.ValidationError) or not is_torn(data):
                calls.damage.append(_damage(error, file, number))
            else:
                calls.warnings.append(
                    f"{file}:{number}: the probe was cut off as it wrote this call, which is left out."
                )
    return entries


def _background(entries: list[_Entry], chosen: list[_Entry]) -> list[_Entry]:
    """The calls of other observed runs that may have warmed the cache for the chosen one."""
    times = [entry.call.time for entry in chosen if entry.line.mode == "observe" and entry.call.time is not None]
    if not times:
        return []
    start, run = min(times) - _BACKGROUND_SECONDS, chosen[0].line.run
    return [e for e in entries if e.line.mode == "observe" and e.line.run != run and (e.call.time or 0) >= start]


def _records(entries: list[_Entry], decoder: Decoder, file: str, damage: list[UserError]) -> list[Record]:
    records = []
    for entry in entries:
        try:
            record = decoder.record(entry.call, entry.line.run, entry.line.mode)
        except (UserError, KeyError, ValueError, RecursionError) as error:
            damage.append(_damage(error, file, entry.number))
        else:
            record.file, record.line = file, entry.number
            records.append(record)
    return records


def _damage(error: Exception, file: str, number: int) -> UserError:
    cause, fix = str(error), "Mend or remove that line."
    if isinstance(error, UserError):
        cause, fix = error.cause, error.fix
    elif isinstance(error, KeyError):
        cause, fix = "the call needs blocks from a line that is gone", "Use the whole log, and choose calls with --run."
    return UserError(cause, file=file, line=number, fix=fix)
