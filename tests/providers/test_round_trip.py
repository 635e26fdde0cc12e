import pytest
from msgspec.structs import replace

import wire
from cache_harness.analysis.breakdown import breakdown
from cache_harness.core.errors import UserError
from cache_harness.core.messages import Breakpoint, Message, Request, Text, Tool, ToolCall, ToolResult
from cache_harness.core.prompt import digests_of
from cache_harness.core.sections import tagged
from cache_harness.core.usage import Usage
from cache_harness.providers.parser import identify
from cache_harness.providers.registry import PROVIDERS

READ = Tool("read", "Read a file.", {"type": "object"})
DEPLOY = Tool("deploy", wire.prose("Deploy", 300), {"type": "object"}, deferred=True)
REPLY = Message("assistant", (Text("Looking."), ToolCall("c1", "read", {"path": "é.py"})))
QUESTION = Message("user", (Text("Why?"),))
RESULT = Message("user", (ToolResult("c1", "read", "pass"),))
REQUEST = Request("", (READ,), ("Be brief.", tagged("memory", "Likes tea.")), (QUESTION, REPLY, RESULT))


@pytest.fixture(params=["anthropic", "openai"])
def provider(request):
    return PROVIDERS[request.param]


def render(provider, **changes):
    return provider.api.render(replace(REQUEST, model=provider.default_model, **changes), provider.model())


def content(body):
    prompt = wire.parse(body)
    return digests_of(prompt.blocks), prompt.settings, prompt.tokens


def test_a_rendered_body_parses_back(provider):
    prompt = wire.parse(render(provider))
    assert (prompt.tools_end, prompt.system_end, prompt.blocks[0].name) == (1, 3, "read")
    assert [(block.role, block.text) for block in prompt.history] == [
        ("user", "Why?"),
        ("assistant", "Looking."),
        ("assistant", 'read {"path": "é.py"}' if prompt.api == "anthropic" else 'read {"path":"é.py"}'),
        ("tool", "pass"),
    ]
    assert identify(wire.call(render(provider), url=""))[0] is provider.api


def test_sections_add_up(provider):
    prompt = wire.parse(render(provider))
    sizes = breakdown(prompt)
    assert sum(size.tokens for size in sizes.values()) == prompt.tokens
    assert (sizes["memory"].bytes, sizes["tool_results"].bytes) == (len(REQUEST.system[1]), len("pass"))


def test_markers_and_envelope_fields_are_not_content(provider):
    marked = render(provider, breakpoints=(Breakpoint("system", 1, True), Breakpoint("messages", 2)))
    noise = {"stream": True, "temperature": 0.3, "metadata": {"user_id": "u1"}}
    assert content({**marked, **noise}) == content(render(provider))
    assert wire.parse(marked).blocks[2].markers[0].ttl_seconds >= 3600


def test_a_reply_sent_back_as_it_came_is_the_same_content(provider):
    reply = provider.api.read_reply(provider.api.render_reply(REPLY, provider.default_model, "1"))
    assert reply.parts == REPLY.parts
    assert content(render(provider, messages=(QUESTION, reply, RESULT))) == content(render(provider))


def test_a_deferred_tool_costs_nothing_until_it_is_revealed(provider):
    assert content(render(provider, tools=(READ, DEPLOY))) == content(render(provider))
    loaded = Message("user", (ToolResult("c1", "read", "pass", reveals=(DEPLOY,)),))
    before = wire.parse(render(provider))
    after = wire.parse(render(provider, tools=(READ, DEPLOY), messages=(QUESTION, REPLY, loaded)))
    assert after.prefix_hash == before.prefix_hash
    assert after.tokens > before.tokens + 300


def test_shorthands_and_stated_defaults_change_nothing():
    short = wire.anthropic([{"role": "user", "content": "Hi"}], system="Rules", tool_choice={"type": "auto"})
    assert content(short) == content(wire.anthropic([wire.message("user", "Hi")], system=[wire.text("Rules")]))
    short = wire.responses("Hi", instructions="Rules", parallel_tool_calls=True)
    assert content(short) == content(wire.responses([wire.item("developer", "Rules"), wire.item("user", "Hi")]))


def test_a_prewarming_request_keeps_its_zero():
    assert render(PROVIDERS["anthropic"], max_output_tokens=0)["max_tokens"] == 0


def test_reported_input_includes_reads_and_writes():
    anthropic = {"input_tokens": 1, "cache_read_input_tokens": 20, "cache_creation_input_tokens": 300}
    anthropic["cache_creation"] = {"ephemeral_1h_input_tokens": 100}
    details = {"cached_tokens": 20, "cache_write_tokens": 300}
    details["cache_write_tokens_details"] = {"ttl_12h_tokens": 100}
    openai = {"input_tokens": 321, "input_tokens_details": details}
    assert PROVIDERS["anthropic"].api.read_usage(anthropic) == Usage(321, 20, 300, 100)
    assert PROVIDERS["openai"].api.read_usage(openai) == Usage(321, 20, 300, 100)


@pytest.mark.parametrize(
    "call",
    [
        wire.call(wire.anthropic([{"role": "user"}])),
        wire.call(wire.anthropic("Hi")),
        wire.call(wire.anthropic([], tools=[3])),
        wire.call(wire.responses([None])),
        wire.call(wire.responses([], reasoning="high")),
        wire.call({"query": "Hi"}, url=""),
    ],
)
def test_a_malformed_call_names_its_line(call):
    with pytest.raises(UserError, match=r"^calls\.jsonl:7: "):
        wire.events(replace(call, file="calls.jsonl", line=7))
