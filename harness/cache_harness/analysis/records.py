"""Replay's first stage: each call becomes a small record, independently of the others."""

from collections.abc import Iterable, Iterator

from msgspec import Struct

from cache_harness.core.call import Call
from cache_harness.core.errors import UserError
from cache_harness.core.models import Model
from cache_harness.core.prompt import Prompt
from cache_harness.core.usage import Usage
from cache_harness.providers.blocks import SHAPE_ERRORS
from cache_harness.providers.parser import Parser, identify


class Record(Struct, kw_only=True):
    model: Model
    prompt: Prompt
    time: float | None = None
    first_byte_time: float | None = None
    session: str | None = None
    failed: bool = False
    reported: Usage | None = None
    output_tokens: int = 0  # counted from the response, where the log has one


def read_records(calls: Iterable[Call], parser: Parser) -> Iterator[Record]:
    for call in calls:
        try:
            yield _record(call, parser)
        except UserError as error:
            raise UserError(error.cause, file=error.file or call.file or None, line=call.line, fix=error.fix) from None
        except SHAPE_ERRORS as error:
            cause = f"the call is not what its API takes ({type(error).__name__}: {error})"
            fix = "Log each request and its usage as they were sent."
            raise UserError(cause, file=call.file or None, line=call.line, fix=fix) from None


def _record(call: Call, parser: Parser) -> Record:
    api, model = identify(call)
    has_reply = call.response is not None and not call.failed
    return Record(
        model=model,
        prompt=parser.parse(call),
        time=call.time,
        first_byte_time=call.first_byte_time,
        session=call.session,
        failed=call.failed,
        reported=api.read_usage(call.usage) if call.usage else None,
        output_tokens=parser.output_tokens(api.read_reply(call.response or {}), model) if has_reply else 0,
    )
