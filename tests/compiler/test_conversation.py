import json
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cache_harness import (
    AgentTool,
    CacheDirective,
    CacheTtl,
    Compiler,
    Contribution,
    Conversation,
    Layer,
    Mode,
    Note,
    UserError,
    Workspace,
    load_workspace,
)
from cache_harness.core.messages import Message, Text, ToolCall
from cache_harness.providers.registry import PROVIDERS
from cache_harness.suite.loading import built_in

ID_SCHEMA = {"type": "object", "properties": {"id": {"type": "integer"}}, "required": ["id"]}
WORKSPACE = Workspace(
    instructions="Be brief.",
    skills=(Note("release", "Cut a release.", "Tag it."),),
    memories=(Note("ports", "Which ports we use.", "Staging is on 8443."),),
    mcp_tools=(
        AgentTool("get_ticket", "Read a ticket.", ID_SCHEMA, read_only=True, deferred=True, server="desk"),
        AgentTool("close_ticket", "Close a ticket.", ID_SCHEMA, deferred=True, server="desk"),
    ),
)
CLOSE = ("desk_call", {"name": "close_ticket", "arguments": {"id": 7}})
LOADS = [
    ("skill", {"name": "release"}),
    ("recall", {"name": "ports"}),
    ("tool_search", {"query": "ticket"}),
    CLOSE,
]
MARKERS = ("cache_control", "prompt_cache_breakpoint", "cachePoint")


def started(ran=None, provider="anthropic", **options):
    def desk(name, arguments):
        (ran if ran is not None else []).append((name, arguments))
        return {"done": name}

    conversation = Conversation(Compiler(WORKSPACE, provider=provider, mcp={"desk": desk}), **options)
    conversation.user("Start.")
    return conversation


def result_of(conversation, name, arguments):
    conversation.body()
    conversation.receive(Message("assistant", (ToolCall(f"c{len(conversation.state.messages)}", name, arguments),)))
    return conversation.request().messages[-1].parts[0]


def unmarked(value):
    if isinstance(value, list):
        return [unmarked(item) for item in value if not (isinstance(item, dict) and "cachePoint" in item)]
    if isinstance(value, dict):
        return {key: unmarked(item) for key, item in value.items() if key not in MARKERS}
    return value


def tier_1_and_history(body):
    body = unmarked(body)
    history = next(body.pop(name) for name in ("messages", "input", "contents") if name in body)
    return json.dumps(body), [json.dumps(item) for item in history]


@given(st.sampled_from(list(PROVIDERS)), st.lists(st.sampled_from([*LOADS, *Mode, "ask"]), max_size=12))
def test_tier_1_never_changes_and_each_request_extends_the_last(provider, actions):
    conversation = started(provider=provider)
    tier_1, history = tier_1_and_history(conversation.body())
    first = conversation.prompt()
    for action in actions:
        if isinstance(action, tuple):
            result_of(conversation, *action)
        else:
            conversation.receive(Message("assistant", (Text("Done."),)))
            conversation.set_mode(action) if isinstance(action, Mode) else None
            conversation.user("Go on.")
        now, longer = tier_1_and_history(conversation.body())
        assert now == tier_1
        assert longer[: len(history)] == history and len(longer) > len(history)
        history = longer
    last = conversation.prompt()
    assert last.prefix_hash == first.prefix_hash
    assert (last.suffix_hash != first.suffix_hash) == bool(actions)


@pytest.mark.parametrize(
    ("mode", "approve", "runs"),
    [
        ("plan", lambda *_: True, False),
        ("default", None, False),
        ("default", lambda *_: False, False),
        ("default", lambda tool, arguments: (tool.name, arguments) == ("close_ticket", {"id": 7}), True),
        ("auto", None, True),
    ],
)
@pytest.mark.parametrize("call", [CLOSE, ("mcp__desk__close_ticket", {"id": 7})])
def test_modes_are_enforced_on_the_real_tool(mode, approve, runs, call):
    ran = []
    result = result_of(started(ran, mode=mode, approve=approve), *call)
    assert ran == ([("close_ticket", {"id": 7})] if runs else [])
    assert result.is_error != runs


def test_a_read_only_tool_runs_in_plan_mode():
    result = result_of(started(mode="plan"), "desk_call", {"name": "get_ticket", "arguments": {"id": 1}})
    assert '{"done":"get_ticket"}' in result.text


@pytest.mark.parametrize(
    ("call", "said"),
    [
        (("desk_call", {"name": "get_ticket", "arguments": {"id": "x"}}), "not of type 'integer'"),
        (("desk_call", {"name": "nothing"}), "no tool named nothing"),
        (("skill", {}), "'name' is a required property"),
        (("made_up", {}), "no tool named made_up"),
    ],
)
def test_a_wrong_call_gets_a_result_and_runs_nothing(call, said):
    ran = []
    result = result_of(started(ran, mode="auto"), *call)
    assert result.is_error and said in result.text and not ran


def test_a_tool_that_raises_still_gets_its_result():
    conversation = Conversation(Compiler(tools=[AgentTool("divide", "", run=lambda: 1 / 0, read_only=True)]))
    conversation.user("Go.")
    assert "ZeroDivisionError" in result_of(conversation, "divide", {}).text


def test_every_tool_is_in_the_index_and_found_by_its_description():
    workspace = load_workspace(built_in("scenarios") / "workspace")
    compiler = Compiler(workspace)
    for tool in workspace.mcp_tools:
        assert f"\n{tool.name}: " in compiler.prefix.system[-1]
        found = compiler.gateways.route(ToolCall("c", "tool_search", {"query": tool.description[:60]}))
        assert f'"name":"{tool.name}"' in found.text


def test_the_order_of_tools_and_keys_does_not_matter():
    backwards = [replace(tool, schema=dict(reversed(tool.schema.items()))) for tool in WORKSPACE.mcp_tools[::-1]]
    other = replace(WORKSPACE, mcp_tools=tuple(backwards))
    assert repr(Compiler(other, native_loading=True).prefix) == repr(Compiler(WORKSPACE, native_loading=True).prefix)


def test_markers_keep_to_the_ceiling_and_the_ladder():
    facts = Contribution("facts", Layer.CONVERSATION, "Facts.", CacheDirective(True, CacheTtl.ONE_HOUR))
    clock = Contribution("clock", Layer.TURN, "It is nine.")
    conversation = Conversation(Compiler(WORKSPACE, system="Help.", contributions=[clock, facts]))
    conversation.user("Hello.")
    body = conversation.body()
    assert "cache_control" not in body["tools"][-1]  # the earliest marker gave way
    assert [block["cache_control"].get("ttl") for block in body["system"]] == ["1h", "1h", "1h"]
    assert [block["text"] for block in body["messages"][0]["content"]][1:] == ["It is nine.", "Hello."]
    assert body["messages"][0]["content"][-1]["cache_control"] == {"type": "ephemeral"}


def test_a_tool_cannot_take_a_gateways_name():
    with pytest.raises(UserError, match="two tools would be named 'skill'"):
        Compiler(WORKSPACE, tools=[AgentTool("skill", "")])


def test_a_saved_conversation_resumes_in_the_mode_that_is_asked_for():
    ran = []
    saved = started(ran, mode="auto")
    assert Conversation.load(saved.compiler, saved.save()).state.mode is Mode.AUTO
    assert result_of(Conversation.load(saved.compiler, saved.save(), mode="plan"), *CLOSE).is_error and not ran


@pytest.mark.parametrize(
    ("provider", "damage"),
    [
        ("anthropic", lambda response: response.update(stop_reason="max_tokens")),
        ("bedrock", lambda response: response.update(stopReason="max_tokens")),
        ("openai", lambda response: response.update(status="incomplete")),
        ("openai", lambda response: response["output"][1].update(arguments='{"path": "bui')),
        ("openai-chat", lambda response: response["choices"][0].update(finish_reason="length")),
    ],
)
def test_a_call_that_was_cut_short_does_not_run(provider, damage):
    ran = []
    tool = AgentTool("clean", "Delete files.", {"type": "object"}, lambda **arguments: ran.append(arguments))
    conversation = Conversation(Compiler(provider=provider, tools=[tool]), mode="auto")
    conversation.user("Tidy up.")
    conversation.body()
    reply = Message("assistant", (ToolCall("a", "clean", {"path": "tmp"}), ToolCall("b", "clean", {})))
    damage(response := PROVIDERS[provider].api.render_reply(reply, "model", "1"))
    conversation.receive(response)
    assert ran == [{"path": "tmp"}]
    assert [result.is_error for result in conversation.request().messages[-1].parts] == [False, True]
