"""What every provider's requests keep to, whatever the history holds."""

import copy
import json

import httpx2
import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace
from pydantic import BaseModel

import wire
from cache_harness.caches.placement import place_breakpoints
from cache_harness.core.errors import UserError
from cache_harness.core.messages import Breakpoint, Message, Request, Text, ToolCall, ToolResult
from cache_harness.providers.gemini.render import cache_object, cache_object_arguments
from cache_harness.providers.parser import identify
from cache_harness.providers.registry import PROVIDERS
from cache_harness.providers.sdk import wire_response
from providers.sdks import SEALED, Sdk, dicts_in, holds_thinking, reply_elements, response
from providers.strict import RefusedError, validate, validate_cache_object
from providers.test_round_trip import DEPLOY, QUESTION, READ, REPLY, RESULT

each_provider = pytest.mark.parametrize("name", PROVIDERS)
CLAUDE_HOSTS = [("anthropic", None), ("bedrock", None), ("openai-chat", "anthropic/claude-sonnet-5")]
STABLE = (Breakpoint("tools", 0), Breakpoint("system", 0), Breakpoint("system", 1))
SYSTEM = (wire.prose("Rules", 5000), "Be brief.")


def render(name, *messages, model=None, long_lived=False, stable=STABLE, **changes):
    model = PROVIDERS[name].model(model)
    points = place_breakpoints(model, stable, messages, long_lived)
    return PROVIDERS[name].api.render(replace(Request(model.name, (READ,), SYSTEM, messages, points), **changes), model)


def call(name, body, model=None):
    return wire.call(body, url=PROVIDERS[name].url(model or PROVIDERS[name].default_model))


def received(name, answer):
    return PROVIDERS[name].api.read_reply(wire_response(answer))


def marked(body):
    return [each for each in dicts_in(body) if {"cache_control", "cachePoint", "prompt_cache_breakpoint"} & each.keys()]


def test_a_model_has_its_hosts_rules():
    assert [name for name, provider in PROVIDERS.items() if provider.model().deferred_tools] == ["anthropic", "openai"]
    assert not PROVIDERS["openai"].model("claude-sonnet-5").deferred_tools
    assert PROVIDERS["bedrock"].model("us.anthropic.claude-opus-4-7").minimum_tokens == 4096


@pytest.mark.parametrize("model", ["llama-4-scout", "deepseek-v4", "gpt-oss-120b", "gemma-4", "our-own"])
def test_any_model_on_vllm_is_paged_when_it_is_rendered_and_when_it_is_read(model):
    served = PROVIDERS["vllm"].model(model)
    assert (served.name, served.cache, served.step_tokens, served.ttl_seconds) == (model, "paged", 64, None)
    assert identify(call("vllm", render("vllm", QUESTION, model=model, cache_key="team")))[1] == served


@pytest.mark.parametrize(
    ("name", "model", "field"),
    [
        *((name, model, None) for name, model in CLAUDE_HOSTS),
        ("gemini", None, None),
        ("openai-chat", "deepseek-chat", None),
        ("openai", "grok-4", None),
        ("openai", None, "prompt_cache_key"),
        ("openai-chat", "gpt-4o", "prompt_cache_key"),
        ("vllm", None, "cache_salt"),
    ],
)
def test_the_cache_key_goes_only_where_it_is_taken(name, model, field):
    expected = render(name, QUESTION, model=model) | ({field: "team"} if field else {})
    assert render(name, QUESTION, model=model, cache_key="team") == expected


@each_provider
def test_the_validator_refuses_a_stray_key_at_any_depth(name):
    body = render(name, QUESTION, REPLY, RESULT, long_lived=True, cache_key="team")
    validate(name, body)
    free_form = (READ.schema, REPLY.tool_calls[0].arguments, {"output": "pass"})
    typed = [each for each in dicts_in(body) if each not in free_form]
    assert len(typed) > 8
    for each in typed:
        each["stray"] = 1
        with pytest.raises(RefusedError):
            validate(name, body)
        del each["stray"]


@each_provider
def test_the_sdk_sends_the_body_that_was_rendered(name):
    provider, sdk = PROVIDERS[name], Sdk(name, response(name, *REPLY.parts), response(name, Text("Done.")))
    reply = received(name, sdk.create(**provider.sdk_arguments(render(name, QUESTION), provider.default_model)))
    assert reply.parts == REPLY.parts
    reply = msgspec.json.decode(msgspec.json.encode(reply), type=Message)
    body = render(name, QUESTION, reply, RESULT, cache_key="team")
    before = copy.deepcopy(body)
    sdk.create(**provider.sdk_arguments(body, provider.default_model))
    assert body == before
    assert holds_thinking(name, body) and holds_thinking(name, sdk.sent[1].body)
    if name != "gemini":  # whose SDK respells some keys
        assert sdk.sent[1].body == body
    assert wire.events(call(name, sdk.sent[1].body))[0].predicted == wire.events(call(name, body))[0].predicted


class Answer(BaseModel):
    index: int


@pytest.mark.parametrize("name", ["anthropic", "openai", "openai-chat"])
def test_what_an_sdk_parsed_does_not_go_back(name):
    answer = response(name, Text('{"index": 1}'), ToolCall("c1", "read", {"parsed": None, "index": 2}))
    client, model = Sdk(name, answer).client, PROVIDERS[name].default_model
    if name == "anthropic":
        parsed = client.messages.parse(model=model, max_tokens=9, messages=[], output_format=Answer)
    elif name == "openai":
        parsed = client.responses.parse(model=model, input=[], text_format=Answer)
    else:
        parsed = client.chat.completions.parse(model=model, messages=[], response_format=Answer)
    assert "Answer(index=1)" in repr(parsed)
    assert received(name, parsed) == received(name, answer)


def stream(*events):
    lines = "".join(f"event: {event.get('type', 'message')}\ndata: {json.dumps(event)}\n\n" for event in events)
    return httpx2.Response(200, text=lines, headers={"content-type": "text/event-stream"})


def test_the_final_message_of_a_messages_stream_is_the_same_reply():
    answer = response("anthropic", *REPLY.parts) | {"usage": {"input_tokens": 1, "output_tokens": 1}}
    events = [{"type": "message_start", "message": {**answer, "content": []}}]
    for index, block in enumerate(answer["content"]):
        start = {**block, "input": {}} if "input" in block else block
        events.append({"type": "content_block_start", "index": index, "content_block": start})
        if "input" in block:
            delta = {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
            events.append({"type": "content_block_delta", "index": index, "delta": delta})
        events.append({"type": "content_block_stop", "index": index})
    client = Sdk("anthropic", stream(*events, {"type": "message_stop"})).client
    with client.messages.stream(model="claude-sonnet-5", max_tokens=9, messages=[]) as streamed:
        with pytest.raises(UserError, match="not a model's whole response"):
            wire_response(streamed)
        assert received("anthropic", streamed.get_final_message()) == received("anthropic", answer)


def test_the_final_completion_of_a_chat_stream_is_the_same_reply():
    answer = response("openai-chat", *REPLY.parts)
    delta = copy.deepcopy(answer["choices"][0]["message"])
    delta["tool_calls"][0]["index"] = 0
    choices = [{"index": 0, "delta": delta, "finish_reason": "tool_calls"}]
    client = Sdk("openai-chat", stream({**answer, "object": "chat.completion.chunk", "choices": choices})).client
    with client.chat.completions.stream(model="gpt-6.1-sol", messages=[]) as streamed:
        assert received("openai-chat", streamed.get_final_completion()) == received("openai-chat", answer)


@each_provider
@pytest.mark.parametrize("thinks", [False, True])
@pytest.mark.parametrize("text", [None, ""])
def test_a_reply_that_says_nothing_still_gives_a_valid_request(name, thinks, text):
    answer = response(name, thinks=thinks)
    if text is not None and name in ("anthropic", "bedrock", "gemini"):
        reply_elements(name, answer).append(wire.text(text) if name == "anthropic" else {"text": text})
    body = render(name, QUESTION, received(name, answer), QUESTION)
    assert not thinks or holds_thinking(name, body)
    if not (thinks and name == "vllm"):  # `reasoning` is vLLM's own field
        validate(name, body)
    assert all(each.get(key, "-") for each in dicts_in(body) for key in ("content", "parts", "text"))
    history = wire.Parser().parse(call(name, body)).history
    assert history[-2].kind == "text"


def test_gemini_calls_with_no_id_are_answered_in_order_with_none():
    calls = [{"functionCall": {"name": "read", "args": {"path": path}}} for path in "ab"]
    reply = received("gemini", {"candidates": [{"content": {"role": "model", "parts": calls}}]})
    results = Message("user", tuple(ToolResult(c.id, c.name, c.arguments["path"]) for c in reply.tool_calls))
    body = render("gemini", QUESTION, reply, results)
    validate("gemini", body)
    answers = [{"functionResponse": {"name": "read", "response": {"output": path}}} for path in "ab"]
    assert [content["parts"] for content in body["contents"][1:]] == [calls, answers]


@each_provider
@pytest.mark.parametrize("parts", [REPLY.parts, ()])
def test_after_an_edit_only_claudes_thinking_goes(name, parts):
    reply = received(name, response(name, *parts))
    edited = PROVIDERS[name].api.after_edit(reply)
    if name in ("anthropic", "bedrock"):
        assert render(name, QUESTION, edited, RESULT) == render(name, QUESTION, Message("assistant", parts), RESULT)
    else:
        assert edited == reply


def test_claudes_thinking_behind_a_gateway_goes_after_an_edit():
    said = {"role": "assistant", "content": "So."}
    details = [{"type": "reasoning.text", "format": "anthropic-claude-v1", "signature": SEALED}]
    for thinking in ({"reasoning": "Hm.", "reasoning_details": details}, {"thinking_blocks": [{"signature": SEALED}]}):
        reply = received("openai-chat", {"choices": [{"message": said | thinking}]})
        assert PROVIDERS["openai-chat"].api.after_edit(reply).native == (said,)


@each_provider
def test_changing_a_body_a_response_or_a_calls_arguments_changes_no_later_body(name):
    answer = response(name, *REPLY.parts)
    reply = received(name, answer)
    messages = (QUESTION, reply, RESULT, copy.deepcopy(REPLY), RESULT)
    body = render(name, *messages)
    expected = copy.deepcopy(body)
    for each in list(dicts_in([body, copy.deepcopy(answer), reply.tool_calls[0].arguments])):
        each.clear()
    reply_elements(name, answer)[-1].clear()
    assert render(name, *messages) == expected


@given(st.sampled_from([*CLAUDE_HOSTS, *((name, None) for name in PROVIDERS)]), st.integers(1, 70), st.booleans())
def test_the_last_entry_stays_in_reach_after_a_turn_of_any_width(host, width, long_lived):
    name, model = host
    calls = [ToolCall(f"c{index}", "read", {}) for index in range(width)]
    # Other models drop their reasoning from the prompt when the user next speaks.
    reply = received(name, response(name, *calls, thinks=host in CLAUDE_HOSTS))
    turn = reply, Message("user", tuple(ToolResult(each.id, "read", "ok") for each in calls))
    more = Message("user", (Text("And?"),) * width)
    histories = [(QUESTION,), (QUESTION, *turn), (QUESTION, *turn, more), (QUESTION, *turn, more, *turn)]
    bodies = [render(name, *history, model=model, long_lived=long_lived) for history in histories]
    assert max(len(marked(body)) for body in bodies) <= 4
    events = wire.events(*(call(name, body, model) for body in bodies))
    assert [event.findings for event in events] == [()] * 4
    for before, after in zip(bodies, events[1:], strict=False):
        prompt = wire.Parser().parse(call(name, before, model))
        assert after.predicted.cache_read_tokens > prompt.tokens - prompt.closing_tokens - prompt.model.step_tokens


@pytest.mark.parametrize(("name", "model"), CLAUDE_HOSTS)
def test_no_marker_stands_on_thinking_blank_text_or_a_deferred_tool(name, model):
    blank = Message("user", (Text("So?"), Text(" ")))
    stable = (Breakpoint("tools", 1), Breakpoint("system", 1), Breakpoint("messages", 1))
    changes = {"tools": (READ, DEPLOY), "system": (SYSTEM[0], ""), "stable": stable, "long_lived": True}
    body = render(name, QUESTION, received(name, response(name)), blank, model=model, **changes)
    assert len(marked(body)) >= 3
    assert not [each for each in marked(body) if each.get("defer_loading") or not each.get("text", "-").strip()]
    [event] = wire.events(call(name, body, model))
    assert event.findings == () and event.predicted.long_write_tokens > 5000


def test_a_model_gets_no_marker_that_it_would_refuse():
    nova = render("bedrock", QUESTION, model="us.amazon.nova-pro-v1:0", long_lived=True)
    assert marked(nova["toolConfig"]) == [] and marked(nova) == [{"cachePoint": {"type": "default"}}] * 3
    for name, model in [("openai", "gpt-5.5"), ("openai-chat", "gpt-5.5"), ("bedrock", "openai.gpt-6.1-sol")]:
        assert "cache" not in json.dumps(render(name, QUESTION, model=model, long_lived=True))
    assert "ttl" not in json.dumps(render("openai-chat", QUESTION, long_lived=True))


@pytest.mark.parametrize("held", [0, 2])
def test_a_gemini_handle_and_its_request_make_the_whole_prompt(held):
    messages = (QUESTION, received("gemini", response("gemini", *REPLY.parts)), RESULT)
    whole, rest = render("gemini", *messages), render("gemini", *messages, handle="h", handle_messages=held)
    created = cache_object(Request("gemini-3.8-flash", (READ,), SYSTEM, messages), held, 300)
    validate_cache_object(created)
    assert rest.keys() == {"generationConfig", "cachedContent", "contents"}
    assert created.get("contents", []) + rest["contents"] == whole["contents"]
    assert (created["tools"], created["systemInstruction"]) == (whole["tools"], whole["systemInstruction"])
    sdk = Sdk("gemini", {"name": "cachedContents/h"})
    sdk.client.caches.create(**cache_object_arguments(created))
    sent = sdk.sent[0].body
    assert (sent.keys(), sent["model"], sent["ttl"]) == (created.keys(), "models/gemini-3.8-flash", "300s")
    assert holds_thinking("gemini", sent) == bool(held)
