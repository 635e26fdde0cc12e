"""From log files to calls."""

from collections.abc import Iterable, Iterator
from os import PathLike
from pathlib import Path

import msgspec

from cache_harness.core.call import Call
from cache_harness.core.errors import UserError
from cache_harness.logs.call_log import read_call
from cache_harness.providers.registry import is_model_call

Paths = Iterable[str | PathLike[str]]


def read_calls(paths: Paths) -> Iterator[Call]:
    """The calls in `paths`. A line that cannot be read raises."""
    for each in calls_or_damage(paths):
        if isinstance(each, UserError):
            raise each
        yield each


def calls_or_damage(paths: Paths) -> Iterator[Call | UserError]:
    for path in map(Path, paths):
        for file in sorted(path.rglob("*.jsonl")) if path.is_dir() else [path]:
            try:
                with file.open("rb", buffering=1 << 20) as lines:
                    yield from _read_lines(lines, str(file))
            except OSError as error:
                raise UserError(f"cannot read it: {error.strerror}", file=file, fix="Check the path.") from None


def _read_lines(lines: Iterable[bytes], file: str) -> Iterator[Call | UserError]:
    for number, line in enumerate(lines, start=1):
        try:
            call = None if line.isspace() else read_call(line, file, number)
            if call and is_model_call(call.url):
                yield call
        except UserError as error:
            yield UserError(error.cause, file=file, line=number, fix=error.fix)
        except (msgspec.DecodeError, RecursionError) as error:
            yield UserError(str(error), file=file, line=number, fix="Mend or remove that line.")
