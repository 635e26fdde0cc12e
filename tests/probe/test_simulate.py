import gzip
import json
from concurrent.futures import ThreadPoolExecutor

import httpx2
import jsonschema
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cache_harness.analysis.replay import replay
from cache_harness.probe.script import Script, Use
from cache_harness.probe.simulate import Simulator
from cache_harness.providers.parser import api_of_url
from cache_harness.providers.streams import read_response
from cache_harness.providers.usage import read_any_usage, usage_in

SYSTEM = "".join(f"Rule {number}: read each file before changing it.\n" for number in range(900))
SCHEMA = {"type": "object", "properties": {"path": {"type": "string"}}, "required": ["path"]}
ARGUMENTS = {"path": "é.py"}
HELLO = [{"role": "user", "content": "Hello"}]
CONTENTS = [{"role": "user", "parts": [{"text": "Hello"}]}]
MARK = {"cache_control": {"type": "ephemeral"}}
FUNCTION = {"name": "read", "parameters": SCHEMA}
CLAUDE, GPT, GEMINI = "claude-sonnet-5", "gpt-6.1-sol", "gemini-3.8-flash"
MESSAGES, CHAT, RESPONSES = "/v1/messages", "/v1/chat/completions", "/v1/responses"
GENERATE = f"/v1beta/models/{GEMINI}:generateContent"
BODIES = {
    MESSAGES: {"model": CLAUDE, "messages": HELLO, "tools": [{"name": "read", "input_schema": SCHEMA}]},
    CHAT: {"model": GPT, "messages": HELLO, "tools": [{"type": "function", "function": FUNCTION}]},
    RESPONSES: {"model": GPT, "input": HELLO, "tools": [{"type": "function", **FUNCTION}]},
    GENERATE: {"contents": CONTENTS, "tools": [{"functionDeclarations": [FUNCTION]}]},
}


class Provider:
    """A simulator with a clock that can be moved, and the official SDKs pointed at it."""

    def __init__(self, *replies):
        self.now, self.served, self.script = 1_800_000_000.0, [], Script(replies)
        self.simulator = Simulator(self.script, self._tick, self.served.append)

    def _tick(self):
        self.now += 1
        return self.now

    def post(self, target, body, headers=None):
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        answer = self.simulator.answer("POST", target, headers or {}, data)
        return answer.status, read_response(None, answer.content_type, b"".join(answer.chunks))

    def _http(self):
        def handle(request):
            answer = self.simulator.answer(
                request.method, request.url.raw_path.decode(), request.headers, request.read()
            )
            headers = {"content-type": answer.content_type}
            return httpx2.Response(answer.status, headers=headers, content=iter(answer.chunks))

        return httpx2.Client(transport=httpx2.MockTransport(handle))

    def anthropic(self):
        from anthropic import Anthropic

        return Anthropic(api_key="dummy", base_url="http://localhost", http_client=self._http(), max_retries=0)

    def openai(self):
        from openai import OpenAI

        return OpenAI(api_key="dummy", base_url="http://localhost/v1", http_client=self._http(), max_retries=0)

    def gemini(self):
        from google.genai import Client

        options = {"base_url": "http://localhost", "httpx_client": self._http()}
        return Client(api_key="dummy", vertexai=False, http_options=options)

    def assert_replay_agrees(self):
        assert list(replay(served.call for served in self.served).events) == [served.event for served in self.served]


# Each loop yields what the model said (a call's arguments, or text) and the usage that the SDK saw.
def anthropic_loop(provider, streams):
    client, messages = provider.anthropic(), list(HELLO)
    while True:
        request = {**BODIES[MESSAGES], "max_tokens": 99, "system": SYSTEM, "messages": messages, **MARK}
        if streams:
            with client.messages.stream(**request) as stream:
                reply = stream.get_final_message()
        else:
            reply = client.messages.create(**request)
        yield [block.input if block.type == "tool_use" else block.text for block in reply.content], reply.usage
        results = [{"type": "tool_result", "tool_use_id": block.id, "content": "pass"} for block in reply.content]
        messages += [{"role": "assistant", "content": reply.content}, {"role": "user", "content": results}]


def chat_loop(provider, streams):
    from openai.lib.streaming.chat import ChatCompletionStreamState

    client, messages = provider.openai(), [{"role": "system", "content": SYSTEM}, *HELLO]
    while True:
        request = {**BODIES[CHAT], "messages": messages}
        if streams:
            state = ChatCompletionStreamState()
            for chunk in client.chat.completions.create(**request, stream=True, stream_options={"include_usage": True}):
                state.handle_chunk(chunk)
            reply = state.get_final_completion()
        else:
            reply = client.chat.completions.create(**request)
        message = reply.choices[0].message
        yield (
            [json.loads(call.function.arguments) for call in message.tool_calls or []] or [message.content],
            reply.usage,
        )
        messages += [message, *({"role": "tool", "tool_call_id": c.id, "content": "pass"} for c in message.tool_calls)]


def responses_loop(provider, streams, holds_history=False):
    client, request = provider.openai(), {**BODIES[RESPONSES], "instructions": SYSTEM}
    while True:
        if streams:
            with client.responses.stream(**request) as stream:
                reply = stream.get_final_response()
        else:
            reply = client.responses.create(**request)
        calls = [item for item in reply.output if item.type == "function_call"]
        yield [json.loads(call.arguments) for call in calls] or [reply.output_text], reply.usage
        results = [{"type": "function_call_output", "call_id": call.call_id, "output": "pass"} for call in calls]
        if holds_history:
            request |= {"previous_response_id": reply.id, "input": results}
        else:
            request["input"] = [*request["input"], *calls, *results]


def held_responses_loop(provider, streams):
    return responses_loop(provider, streams, holds_history=True)


def gemini_loop(provider, streams):
    client, contents = provider.gemini(), list(CONTENTS)
    config = {"system_instruction": SYSTEM, "tools": [{"function_declarations": [FUNCTION]}]}
    while True:
        request = {"model": GEMINI, "contents": contents, "config": config}
        models = client.models
        (reply,) = models.generate_content_stream(**request) if streams else [models.generate_content(**request)]
        yield [call.args for call in reply.function_calls or []] or [reply.text], reply.usage_metadata
        results = [{"function_response": {"name": call.name, "response": {}}} for call in reply.function_calls]
        contents += [reply.candidates[0].content, {"role": "user", "parts": results}]


@pytest.mark.parametrize("streams", [False, True])
@pytest.mark.parametrize("loop", [anthropic_loop, chat_loop, responses_loop, held_responses_loop, gemini_loop])
def test_an_official_sdk_completes_a_tool_loop_and_sees_the_predicted_usage(loop, streams):
    use = Use("read", ARGUMENTS)
    provider = Provider(use, (use, use), "Done.")
    turns = loop(provider, streams)
    said, usages = zip(*(next(turns) for _ in range(3)), strict=True)
    assert said == ([ARGUMENTS], [ARGUMENTS, ARGUMENTS], ["Done."])
    seen = [read_any_usage(usage.model_dump(), None) for usage in usages]
    assert seen == [served.event.predicted for served in provider.served]
    assert [usage.cache_read_tokens > 4000 for usage in seen] == [False, True, True]
    assert all(usage.output_tokens for usage in seen)
    for served in provider.served:
        assert served.is_main
        assert served.call.usage is usage_in(served.call.response) is served.record.reported is None
    provider.assert_replay_agrees()


@pytest.mark.parametrize("target", BODIES)
def test_a_stream_merges_to_the_unstreamed_answer(target):
    streamed = {**BODIES[target], "stream": True, "stream_options": {"include_usage": True}}
    for reply in ("Done.", (Use("read", ARGUMENTS), Use("read"))):
        status, plain = Provider(reply).post(target, BODIES[target])
        assert status == 200
        for query in ("", "?alt=sse"):
            url = target.replace(":generate", ":streamGenerate") + query
            assert Provider(reply).post(url, streamed) == (200, plain)


def test_a_chat_stream_has_usage_only_when_asked():
    assert "usage" not in Provider().post(CHAT, {**BODIES[CHAT], "stream": True})[1]


def test_the_cache_expires_by_the_clock_and_long_writes_are_told_apart():
    provider, body = Provider(), {**BODIES[MESSAGES], "system": SYSTEM}
    provider.post(MESSAGES, body | MARK)
    provider.now += 400
    usage = provider.post(MESSAGES, {**body, "cache_control": {"type": "ephemeral", "ttl": "1h"}})[1]["usage"]
    assert usage["cache_read_input_tokens"] == 0
    assert usage["cache_creation"]["ephemeral_1h_input_tokens"] == usage["cache_creation_input_tokens"] > 4000


def test_bad_markers_get_the_providers_error_and_use_no_step():
    from anthropic import BadRequestError

    provider, system = Provider("Done."), [{"type": "text", "text": "Rule.", **MARK}] * 5
    with pytest.raises(BadRequestError) as raised:
        provider.anthropic().messages.create(**BODIES[MESSAGES], max_tokens=9, system=system)
    message = "A maximum of 4 blocks with cache_control may be provided. Found 5."
    assert raised.value.body["error"] == {"type": "invalid_request_error", "message": message}
    status, answer = provider.post(RESPONSES, {**BODIES[RESPONSES], "prompt_cache_options": {"ttl": "9h"}})
    assert (status, answer["error"]["param"]) == (400, "prompt_cache_options")
    assert list(provider.script.unused) == ["Done."]
    assert [served.event.findings[0].cause for served in provider.served] == ["invalid_markers"] * 2
    provider.assert_replay_agrees()


def test_a_response_that_is_unknown_or_was_not_stored_cannot_be_continued():
    from openai import BadRequestError

    create = Provider().openai().responses.create
    for response_id in ("resp_unknown", create(model=GPT, input="Hello", store=False).id):
        with pytest.raises(BadRequestError) as raised:
            create(model=GPT, input="More", previous_response_id=response_id)
        assert raised.value.code == "previous_response_not_found"


@pytest.mark.parametrize("target", BODIES)
@pytest.mark.parametrize("data", [b"", b"{", b"[]", b"{}", b'{"a":"\xff"}', b'{"a":' + b"[" * 100_000])
def test_a_malformed_body_is_refused(target, data):
    provider = Provider("Done.")
    status, answer = provider.post(target, data)
    assert (status, list(provider.script.unused)) == (400, ["Done."])
    assert answer["error"]["message"]
    assert provider.served[0].event.failed
    provider.assert_replay_agrees()


WORDS = "type name role content parts text tools function custom namespace format schema mode any tool user ttl".split()  # noqa: SIM905
FIELDS = """model messages input contents tools system tool_choice stream stream_options text response_format store
    generationConfig toolConfig cachedContent previous_response_id prompt_cache_options cache_control ttl""".split()  # noqa: SIM905
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(-1, 9) | st.sampled_from(WORDS),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(WORDS), inner, max_size=3),
    max_leaves=6,
)


@given(st.sampled_from(list(BODIES)), st.dictionaries(st.sampled_from(FIELDS), VALUES, max_size=2))
def test_any_shape_is_answered_or_refused(target, fields):
    provider = Provider(Use("read"))
    status, _ = provider.post(target, BODIES[target] | fields)
    assert status == 200 or (status in (400, 403) and provider.script.unused)
    provider.assert_replay_agrees()


@pytest.mark.parametrize("target", ["/v1/embeddings", "/model/anthropic.claude-sonnet-5/converse", "/count_tokens"])
def test_an_unknown_path_is_told_what_is_served(target):
    provider = Provider()
    status, answer = provider.post(f"{target}?key=planted", {})
    assert (status, provider.served) == (404, [])
    assert CHAT in answer["error"]["message"]
    assert "planted" not in answer["error"]["message"]


def test_a_call_has_its_session_and_time_and_no_key():
    provider, headers = Provider(), {"Session-Id": "s1", "X-Goog-Api-Key": "planted", "Content-Encoding": "gzip"}
    assert (
        provider.post(f"{GENERATE}?key=planted", gzip.compress(json.dumps(BODIES[GENERATE]).encode()), headers)[0]
        == 200
    )
    call = provider.served[0].call
    assert (call.url, call.session, call.time) == (GENERATE, "s1", provider.now)
    assert "planted" not in repr(call)
    assert provider.post(GENERATE, b"not gzip", headers)[0] == 400


def test_token_counts_and_model_lists_touch_no_cache_and_use_no_step():
    provider = Provider("Done.")
    anthropic, openai, gemini = provider.anthropic(), provider.openai(), provider.gemini()
    counts = [
        anthropic.messages.count_tokens(**BODIES[MESSAGES], system=SYSTEM, **MARK).input_tokens,
        openai.responses.input_tokens.count(**BODIES[RESPONSES], instructions=SYSTEM).input_tokens,
        gemini.models.count_tokens(model=GEMINI, contents=CONTENTS).total_tokens,
    ]
    assert CLAUDE in [model.id for model in anthropic.models.list()]
    assert GPT in [model.id for model in openai.models.list()]
    assert f"models/{GEMINI}" in [model.name for model in gemini.models.list()]
    assert (provider.served, list(provider.script.unused)) == ([], ["Done."])
    provider.post(MESSAGES, {**BODIES[MESSAGES], "system": SYSTEM, **MARK})
    provider.post(RESPONSES, {**BODIES[RESPONSES], "instructions": SYSTEM})
    provider.post(GENERATE, {"contents": CONTENTS})
    usages = [served.event.usage for served in provider.served]
    assert [(usage.input_tokens, usage.cache_read_tokens) for usage in usages] == [(count, 0) for count in counts]


def test_cached_contents_are_created_used_renewed_and_deleted():
    from google.genai.errors import ClientError

    provider = Provider(Use("read", ARGUMENTS))
    client = provider.gemini()

    def create(system=SYSTEM):
        config = {"system_instruction": system, "tools": [{"function_declarations": [FUNCTION]}], "ttl": "60s"}
        return client.caches.create(model=GEMINI, config=config)

    def generate(cache, **config):
        config["cached_content"] = cache.name
        return client.models.generate_content(model=GEMINI, contents="Hello", config=config)

    renewed, left = create(), create()
    assert client.caches.update(name=renewed.name, config={"ttl": "600s"}).expire_time.timestamp() == provider.now + 600
    provider.now += 100
    reply = generate(renewed)
    assert reply.function_calls[0].args == ARGUMENTS
    assert reply.usage_metadata.cached_content_token_count == renewed.usage_metadata.total_token_count
    assert [cache.name for cache in client.caches.list()] == [client.caches.get(name=renewed.name).name]
    with pytest.raises(ClientError, match=r"400.*can not be used with"):
        generate(renewed, system_instruction="More.")
    with pytest.raises(ClientError, match=r"400.*too small"):
        create("Short.")
    client.caches.delete(name=renewed.name)
    for gone in (renewed, left):
        with pytest.raises(ClientError, match=r"403.*not found"):
            generate(gone)
    provider.assert_replay_agrees()


@pytest.mark.parametrize("streams", [False, True])
def test_a_call_takes_the_form_in_which_its_tool_was_offered(streams):
    provider = Provider(
        "Ready.", (Use("exec", {"input": "ls()"}), Use("read", ARGUMENTS), Use("tool_search", ARGUMENTS))
    )
    namespace = {"type": "namespace", "name": "files", "description": "", "tools": BODIES[RESPONSES]["tools"]}
    tools = [{"type": "custom", "name": "exec"}, namespace, {"type": "tool_search", "execution": "client"}]
    items = [{"type": "additional_tools", "role": "developer", "tools": tools}, *HELLO]
    first = provider.post(RESPONSES, {"model": GPT, "input": items})[1]
    body = {"model": GPT, "input": "Go", "previous_response_id": first["id"], "stream": streams}
    custom, function, search = provider.post(RESPONSES, body)[1]["output"]
    assert (custom["type"], custom["input"], "namespace" in custom) == ("custom_tool_call", "ls()", False)
    assert (function["type"], function["namespace"]) == ("function_call", "files")
    assert (search["type"], search["arguments"]) == ("tool_search_call", ARGUMENTS)
    assert provider.script.not_offered == []


TREE = {
    "$ref": "#/$defs/Node",
    "$defs": {
        "Node": {
            "type": "object",
            "properties": {
                "size": {"type": "integer"},
                "children": {"type": "array", "items": {"$ref": "#/$defs/Node"}},
            },
            "required": ["size", "children"],
        }
    },
}


@pytest.mark.parametrize(
    ("target", "schema_field", "forcing_field"),
    [
        (MESSAGES, {"output_config": {"format": {"schema": TREE}}}, {"tool_choice": {"type": "tool", "name": "read"}}),
        (
            CHAT,
            {"response_format": {"type": "json_schema", "json_schema": {"schema": TREE}}},
            {"tool_choice": "required"},
        ),
        (
            RESPONSES,
            {"text": {"format": {"type": "json_schema", "schema": TREE}}},
            {"tool_choice": {"type": "function", "name": "read"}},
        ),
        (
            GENERATE,
            {"generationConfig": {"responseJsonSchema": TREE}},
            {"toolConfig": {"functionCallingConfig": {"mode": "ANY"}}},
        ),
    ],
)
def test_the_default_reply_meets_what_the_request_demands(target, schema_field, forcing_field):
    def reply_to(fields):
        return api_of_url(target)[0].read_reply(Provider().post(target, BODIES[target] | fields)[1])

    assert reply_to({}).text == "OK."
    jsonschema.validate(json.loads(reply_to(schema_field).text), TREE)
    (call,) = reply_to(forcing_field).tool_calls
    assert call.name == "read"
    jsonschema.validate(call.arguments, SCHEMA)


def test_a_title_request_and_a_prewarm_use_no_step():
    provider = Provider("Done.")
    title = provider.post(MESSAGES, {**BODIES[MESSAGES], "system": "You are a title generator."})[1]
    prewarm = provider.post(MESSAGES, {**BODIES[MESSAGES], "system": SYSTEM, "max_tokens": 0, **MARK})[1]
    main = provider.post(MESSAGES, {**BODIES[MESSAGES], "system": SYSTEM, **MARK})[1]
    assert [title["content"][0]["text"], prewarm["content"], main["content"][0]["text"]] == ["OK.", [], "Done."]
    assert main["usage"]["cache_read_input_tokens"] == prewarm["usage"]["cache_creation_input_tokens"] > 0
    assert [served.is_main for served in provider.served] == [False, False, True]


def test_concurrent_calls_each_get_their_own_step_and_id():
    replies = [f"Reply {number}." for number in range(64)]
    provider = Provider(*replies)
    with ThreadPoolExecutor(16) as pool:
        answers = list(pool.map(lambda _: provider.post(MESSAGES, BODIES[MESSAGES])[1], replies))
    assert [answer["content"][0]["text"] for answer in sorted(answers, key=lambda answer: answer["id"])] == replies
    provider.assert_replay_agrees()


@pytest.mark.parametrize("found", [[], BODIES[RESPONSES]["tools"]])
def test_a_tool_searchs_output_names_its_call(found):
    provider, output = Provider(), {"type": "tool_search_output", "call_id": "call_1", "tools": found}
    provider.post(RESPONSES, {"model": GPT, "input": [*HELLO, output]})
    assert provider.served[0].record.prompt.blocks[-1].call_id == "call_1"
