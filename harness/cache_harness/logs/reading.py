"""From log files to calls."""

from collections.abc import Iterator

import msgspec

from cache_harness.core.call import Call
from cache_harness.core.errors import UserError
from cache_harness.logs.call_log import read_call
from cache_harness.logs.chunks import Chunk, Paths, lines_of, log_files
from cache_harness.logs.probe_format import is_probe_log
from cache_harness.providers.registry import is_model_call


def read_calls(paths: Paths) -> Iterator[Call]:
    """The calls in `paths`. A line that cannot be read raises."""
    for file in log_files(paths):
        if is_probe_log(file):
            raise UserError("a probe log holds no request bodies", file=file, fix="Read it with `replay_logs`.")
        for number, line in enumerate(lines_of(Chunk(file)), start=1):
            if call := call_in(line, str(file), number):
                yield call


def call_in(line: bytes, file: str, number: int) -> Call | None:
    try:
        call = None if line.isspace() else read_call(line, file, number)
    except UserError as error:
        raise UserError(error.cause, file=file, line=number, fix=error.fix) from None
    except (msgspec.DecodeError, RecursionError) as error:
        raise UserError(str(error), file=file, line=number, fix="Mend or remove that line.") from None
    return call if call and is_model_call(call.url) else None
