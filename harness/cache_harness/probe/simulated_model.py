"""The model behind the simulated provider: it refuses or replies, and its usage is what replay predicts."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import msgspec
from msgspec.structs import replace

from cache_harness.analysis.held import HeldState
from cache_harness.analysis.records import Record, read_record
from cache_harness.analysis.replay import Replayer
from cache_harness.analysis.threads import Turn
from cache_harness.caches.lookup import Lookup, token_offsets
from cache_harness.caches.shared import SharedCache
from cache_harness.core.call import Body, Call, field
from cache_harness.core.errors import UserError
from cache_harness.core.examples import example_of
from cache_harness.core.messages import Json, Message, Text, ToolCall
from cache_harness.core.prompt import Prompt
from cache_harness.core.usage import CacheUsage
from cache_harness.probe.cached_contents import CachedContents
from cache_harness.probe.script import Script
from cache_harness.providers.api import WireApi
from cache_harness.providers.assembly import without
from cache_harness.providers.blocks import SHAPE_ERRORS
from cache_harness.providers.parser import Parser, api_of_url
from cache_harness.providers.serving import Demand, Offer, Offers, RefusedError, Serving

DEFAULT_REPLY = "OK."


@dataclass(frozen=True)
class Served:
    """One model call. Made-up usage is never "reported", so only `event.predicted` has it."""

    call: Call
    record: Record  # as it was read, before any held state is put back
    event: CacheUsage
    is_main: bool


class MalformedError(RefusedError):
    """A body that no replay could read."""


@contextmanager
def refusing_bad_shapes() -> Iterator[None]:
    try:
        yield
    except UserError as error:
        raise MalformedError(error.cause) from None
    except SHAPE_ERRORS as error:
        detail = f"it has no {error}" if isinstance(error, KeyError) else error
        raise MalformedError(f"the request body is not what this API takes: {detail}") from None


class SimulatedModel:
    def __init__(self) -> None:
        self.cached_contents = CachedContents()
        self._parser = Parser(keep_text=True)
        self._replayer = Replayer()
        # A reply is chosen from the whole prompt, before the replayer sees the call.
        self._held = HeldState()
        self._offers: dict[str | None, Offers] = {}  # the tools that each held response or cache object carries
        self._calls = 0

    def whole_prompt(self, call: Call) -> Prompt:
        sent = self._parser.parse(call)
        prompt, _ = self._held.rebuild(sent)
        if prompt is None and sent.handle:
            self.cached_contents.get(sent.handle.name, call.time or 0)
        if prompt is None:
            message = f"Previous response with id '{sent.previous_response_id}' not found."
            raise RefusedError(message, param="previous_response_id", code="previous_response_not_found")
        return prompt

    def serve(self, api: WireApi, serving: Serving, call: Call, script: Script) -> tuple[Served, Json]:
        """The call, and the response for its client. A `RefusedError` leaves the caches and the script alone."""
        body, reply_id = call.body or {}, f"{self._calls + 1:06}"
        with refusing_bad_shapes():
            prompt = self.whole_prompt(replace(call, response_id=reply_id))  # a new cache object is named by it
            self._check(prompt, call)
            held_name = prompt.handle.name if prompt.handle else prompt.previous_response_id
            offers = {**self._offers.get(held_name, {}), **serving.read_offers(body)}
            demand = serving.read_demand(body)
            default = _default_reply(demand, offers, reply_id)
            model_name = api_of_url(call.url)[1] or field(body, "model")
            is_stored = field(body, "store") is not False
            if prompt.handle and prompt.handle.action != "use":
                resource = self.cached_contents.put(prompt.handle, body, prompt.tokens, call.time or 0)
                served = self._step(replace(call, status=200, response=without(resource, "usageMetadata")))
                self._hold(prompt.handle.name, prompt, served.record, offers)
                return served, resource
        is_main = not demand.is_prewarm and script.is_main(prompt)
        response = api.render_reply((script.reply_to(prompt) if is_main else None) or default, model_name, reply_id)
        serving.fit_reply(response, offers, demand)
        served = self._step(replace(call, status=200, response=response), is_main)
        if served.record.response_id and is_stored:
            self._hold(served.record.response_id, prompt, served.record, offers)
        return served, response | serving.render_usage(served.event.usage)

    def refuse(self, serving: Serving, call: Call, error: RefusedError) -> Served:
        body = None if isinstance(error, MalformedError) else call.body
        return self._step(replace(call, body=body, status=error.status, response=serving.render_error(error)))

    def _check(self, prompt: Prompt, call: Call) -> None:
        body: Body = call.body or {}
        if prompt.handle:
            self.cached_contents.check(prompt.handle, body, call.time or 0)
            if prompt.handle.action == "renew":
                return
        if not prompt.blocks:
            raise MalformedError("the request has no messages, or no new lifetime for a cached content")
        if not isinstance(api_of_url(call.url)[1] or field(body, "model"), str):
            raise MalformedError("model: Field required", param="model")
        # Whether markers are refused does not depend on what is cached, so an empty cache can say.
        if refusal := SharedCache().serve(Lookup(prompt, token_offsets(prompt))).refusal:
            raise RefusedError(refusal.refusal, param=refusal.path)

    def _step(self, call: Call, is_main: bool = False) -> Served:
        record = read_record(call, self._parser)
        _, event = self._replayer.step(self._calls, record, call.time or 0)
        self._calls += 1
        return Served(call, record, event, is_main)

    def _hold(self, name: str, prompt: Prompt, record: Record, offers: Offers) -> None:
        turn = Turn(index=self._calls, prompt=prompt, session=None, tools=b"", system=b"", history=b"")
        self._held.remember(turn, record)
        self._offers[name] = offers


def _default_reply(demand: Demand, offers: Offers, reply_id: str) -> Message:
    if demand.is_prewarm:
        return Message("assistant", ())
    if demand.tools is not None and (names := demand.tools or tuple(offers)):
        arguments = example_of(offers.get(names[0], Offer()).schema)
        call = ToolCall(f"call_forced_{reply_id}", str(names[0]), arguments if isinstance(arguments, dict) else {})
        return Message("assistant", (call,))
    text = DEFAULT_REPLY if demand.schema is None else msgspec.json.encode(example_of(demand.schema)).decode()
    return Message("assistant", (Text(text),))
