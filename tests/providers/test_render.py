"""The APIs that have no deferred loading: each renders what its SDK takes, and parses it back."""

import pytest
from msgspec.structs import replace
from pydantic import TypeAdapter

from cache_harness.core.messages import Breakpoint
from cache_harness.core.models import find_model
from cache_harness.providers.parser import api_of_url
from providers.bodies import CHAT, CONVERSE, GEMINI, content, markers, parse
from providers.test_round_trip import QUESTION, REPLY, REQUEST, RESULT

POINTS = (Breakpoint("tools", 0, True), Breakpoint("system", 1, True), Breakpoint("messages", 2))
each_api = pytest.mark.parametrize("url", [CHAT, CONVERSE, GEMINI])


def api(url):
    return api_of_url(url)[0]


def render(url, model="claude-sonnet-5", **changes):
    return api(url).render(replace(REQUEST, model=model, **changes), find_model(model, "gpt"))


@each_api
def test_a_rendered_body_parses_back(url):
    prompt = parse(render(url), url)
    assert (prompt.tools_end, prompt.system_end, prompt.blocks[0].name) == (1, 3, "read")
    assert [(block.role, block.kind, block.call_id) for block in prompt.history] == [
        ("user", "text", ""),
        ("assistant", "text", ""),
        ("assistant", "tool_call", "c1"),
        ("tool", "tool_result", "c1"),
    ]
    assert sum(span.tokens for block in prompt.blocks for span in block.spans) == sum(b.tokens for b in prompt.blocks)
    assert parse(render(url)).api == prompt.api


@pytest.mark.parametrize("url", [CHAT, CONVERSE])
def test_markers_are_not_content(url):
    marked = parse(render(url, breakpoints=POINTS), url)
    assert content(marked) == content(parse(render(url), url))
    assert [(path, ttl) for path, _, ttl in markers(marked)] == [
        (marked.blocks[index].path, ttl) for index, ttl in ((0, 3600), (2, 3600), (-1, 300))
    ]


@each_api
def test_a_reply_goes_back_untouched(url):
    reply = api(url).read_reply(api(url).render_reply(REPLY, "model", "1"))
    assert reply.parts == REPLY.parts
    assert render(url, messages=(QUESTION, reply, RESULT)) == render(url)
    signed = replace(reply, native=({**reply.native[0], "signature": "sealed"},))
    assert "sealed" in str(render(url, messages=(QUESTION, signed, RESULT), breakpoints=(Breakpoint("messages", 1),)))
    assert signed.native == ({**reply.native[0], "signature": "sealed"},)


def test_chat_fits_the_sdk():
    from openai.types.chat import ChatCompletion, ChatCompletionMessageParam, ChatCompletionToolParam
    from openai.types.chat.completion_create_params import CompletionCreateParamsNonStreaming

    def unrolled(value):  # pydantic checks an Iterable only as it is read
        if isinstance(value, dict):
            return {key: unrolled(member) for key, member in value.items()}
        return [unrolled(member) for member in value] if hasattr(value, "__iter__") and value != str(value) else value

    body = render(CHAT, "gpt-6.1-sol", breakpoints=POINTS, cache_key="team")
    assert body.keys() <= CompletionCreateParamsNonStreaming.__annotations__.keys()
    for name, kind in (("messages", ChatCompletionMessageParam), ("tools", ChatCompletionToolParam)):
        adapter = TypeAdapter(list[kind])
        assert unrolled(adapter.validate_python(body[name])) == body[name]
    ChatCompletion.model_validate(api(CHAT).render_reply(REPLY, "gpt-6.1-sol", "1"))


def test_converse_fits_the_sdk():
    from botocore.session import Session
    from botocore.validate import validate_parameters

    operation = Session().get_service_model("bedrock-runtime").operation_model("Converse")
    validate_parameters({"modelId": "claude", **render(CONVERSE, breakpoints=POINTS)}, operation.input_shape)
    usage = {"inputTokens": 1, "outputTokens": 1, "totalTokens": 2}
    validate_parameters({**api(CONVERSE).render_reply(REPLY, "claude", "1"), "usage": usage}, operation.output_shape)


def test_gemini_fits_the_sdk():
    from google.genai import types

    body = render(GEMINI)
    types.GenerationConfig.model_validate(body["generationConfig"])
    types.Tool.model_validate(body["tools"][0])
    for turn in (body["systemInstruction"], *body["contents"]):
        types.Content.model_validate(turn)
    response = types.GenerateContentResponse.model_validate(api(GEMINI).render_reply(REPLY, "gemini", "1"))
    assert response.function_calls[0].args == {"path": "é.py"}
