"""Replay's first stage: each call becomes a small record, independently of the others."""

from collections.abc import Iterable, Iterator
from contextlib import suppress

from msgspec import Struct
from msgspec.structs import replace

from cache_harness.analysis.bills import has_rounds, side_rounds_usd, with_long_writes
from cache_harness.core.call import Call, Clues, field, split_body
from cache_harness.core.errors import UserError
from cache_harness.core.messages import Json
from cache_harness.core.models import Model, find_model
from cache_harness.core.prompt import Block, Prompt
from cache_harness.core.usage import Usage
from cache_harness.providers.api import WireApi
from cache_harness.providers.blocks import SHAPE_ERRORS
from cache_harness.providers.parser import Parser, api_of_url, identify
from cache_harness.providers.registry import is_model_call
from cache_harness.providers.usage import read_any_usage, usage_in


class Record(Struct, kw_only=True):
    model: Model
    prompt: Prompt | None = None
    time: float | None = None
    first_byte_time: float | None = None
    session: str | None = None
    failed: bool = False
    is_aside: bool = False  # a token count or the like: it keeps its place in the log, and meets no cache
    reported: Usage | None = None
    has_rounds: bool = False  # `reported` is not the size of the prompt
    side_rounds_usd: float | None = 0  # billed beside `reported`; None if unknown
    output_tokens: int = 0  # counted from the response, where the log has one
    # For a later request that names this one's response in place of sending the history.
    response_id: str | None = None
    reply: tuple[Block, ...] = ()
    identity: str | None = None
    clues: Clues | None = None
    file: str = ""
    line: int | None = None
    run: str | None = None  # the probe's run that logged it
    simulated: bool = False  # the probe played the provider

    @property
    def simulation(self) -> str | None:
        """Calls share caches and threads only if this is equal. It is None for all that met a real provider."""
        return self.run if self.simulated else None


def read_records(calls: Iterable[Call], parser: Parser) -> Iterator[Record]:
    return (read_record(call, parser) for call in calls)


def read_record(call: Call, parser: Parser) -> Record:
    try:
        return _record(call, parser)
    except UserError as error:
        if error.file:
            raise
        raise UserError(error.cause, file=call.file or None, line=call.line, fix=error.fix) from None
    except SHAPE_ERRORS as error:
        cause = f"the call is not what its API takes ({type(error).__name__}: {error})"
        fix = "Log each request and its usage as they were sent."
        raise UserError(cause, file=call.file or None, line=call.line, fix=fix) from None


def _record(call: Call, parser: Parser) -> Record:
    if not is_model_call(call.url):
        model = find_model(str(field(call.body or {}, "model", "unknown")), "gpt")
        return Record(model=model, time=call.time, is_aside=True, file=call.file, line=call.line)
    if call.body and "extra_body" in call.body:  # an SDK's argument, whose fields it sends as the body's own
        call = replace(call, body=call.body | split_body(field(call.body, "extra_body", {})))
    api, model = _identify_unseen(call) if call.body is None else identify(call)
    usage = call.usage or (usage_in(call.response) if call.response else None)
    record = Record(
        model=model,
        prompt=None if call.body is None else parser.parse(call),
        time=call.time,
        first_byte_time=call.first_byte_time,
        session=call.session,
        failed=call.failed,
        reported=read_any_usage(usage, api) if usage else None,
        identity=call.identity,
        clues=call.clues,
        file=call.file,
        line=call.line,
    )
    if usage and record.reported:
        _complete_bill(record, record.reported, usage)
    if api and record.prompt and not call.failed:
        record.model = record.prompt.model
        _add_reply(record, call, api, parser)
    return record


def _complete_bill(record: Record, reported: Usage, usage: Json) -> None:
    record.has_rounds = has_rounds(usage)
    if record.clues is None:  # a transcript's reader makes a call of each round
        record.side_rounds_usd = side_rounds_usd(usage, record.model)
    if record.prompt:
        record.reported = with_long_writes(reported, usage, record.prompt)


def _identify_unseen(call: Call) -> tuple[WireApi | None, Model]:
    api, model_in_url = api_of_url(call.url)
    name = call.model or model_in_url or str((call.response or {}).get("model") or "unknown")
    return api, find_model(name, api.usual_family if api else "gpt")


def _add_reply(record: Record, call: Call, api: WireApi, parser: Parser) -> None:
    if api.reply_blocks:
        record.response_id = call.response_id or str((call.response or {}).get("id") or "") or None
    # Logs often keep only part of a response, such as its id and usage. The reply is then not counted.
    with suppress(UserError, *SHAPE_ERRORS):
        if call.response and api.reply_blocks:
            record.reply = tuple(api.reply_blocks(call.response, parser.maker(api, record.model)))
        if call.response:
            record.output_tokens = parser.output_tokens(api.read_reply(call.response), record.model)
