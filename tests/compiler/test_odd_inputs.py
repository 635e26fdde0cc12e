import asyncio
import json
import re

import pytest

from cache_harness import (
    AgentTool,
    Budget,
    BudgetError,
    Compiler,
    Contribution,
    Conversation,
    Layer,
    Note,
    UserError,
    Workspace,
)
from cache_harness.analysis.breakdown import breakdown
from cache_harness.core.messages import Message, Text, ToolCall
from cache_harness.providers.registry import PROVIDERS
from cache_harness.suite.agent import PLANTED_SECRET

LONG_TEXT = "".join(f"Rule {number}: keep the module small.\n" for number in range(3000))


def started(compiler, **options):
    conversation = Conversation(compiler, **options)
    conversation.user("Start.")
    return conversation


def calling(conversation, tool, /, **arguments):
    conversation.body()
    return Message("assistant", (ToolCall(f"c{len(conversation.state.messages)}", tool, arguments),))


def ask(conversation, tool, /, **arguments):
    conversation.receive(calling(conversation, tool, **arguments))
    return conversation.request().messages[-1].parts[0].text


def served(server, name, description="Does a thing."):
    return AgentTool(name, description, {}, lambda: f"{server}/{name}", read_only=True, deferred=True, server=server)


@pytest.mark.parametrize("answer", [True, False])
def test_an_asynchronous_approver_is_awaited_and_never_taken_for_a_yes(answer):
    async def approve(tool, arguments):
        return answer

    ran = []
    conversation = started(Compiler(tools=[AgentTool("wipe", "Wipe.", run=lambda: ran.append(1))]), approve=approve)
    with pytest.raises(UserError, match="areceive"):
        conversation.receive(calling(conversation, "wipe"))
    assert not ran
    asyncio.run(conversation.areceive(calling(conversation, "wipe")))
    assert bool(ran) == answer


@pytest.mark.parametrize("native", [False, True])
@pytest.mark.parametrize("servers", [("天气", "地图", "1password", "s" * 80), ("a.b", "tool", "")])
def test_any_names_become_valid_and_reach_their_own_tools(servers, native):
    tools = [served(server, name) for server in servers for name in ("查询", "预报", "x" * 70 + "a", "x" * 70 + "b")]
    compiler = Compiler(tools=[*tools, AgentTool("fs.read", "Read.")], native_loading=native)
    conversation = started(compiler)
    for declared in conversation.body()["tools"]:
        assert re.fullmatch(r"[a-zA-Z_][a-zA-Z0-9_-]{0,63}", declared["name"])
        assert declared["input_schema"]["type"] == "object"
    for tool in tools:
        gateway, name = compiler.gateways.address(tool)
        said = ask(conversation, tool.full_name) if native else ask(conversation, gateway, name=name)
        assert f"{tool.server}/{tool.name}" in said


def test_a_deferred_tool_does_not_hide_a_gateway_of_its_name():
    compiler = Compiler(Workspace(skills=(Note("release", "Release.", "Tag it."),)), tools=[served("", "skill")])
    assert "Tag it." in ask(started(compiler), "skill", name="release")
    assert ask(started(compiler), "tool_call", name="skill") == "/skill"


def test_a_schema_that_names_no_dialect_properly_is_a_result():
    tool = AgentTool("odd", "Odd.", {"$schema": [1]}, run=str, read_only=True)
    assert "cannot be used" in ask(started(Compiler(tools=[tool])), "odd")


@pytest.mark.parametrize(
    ("output", "said"),
    [(f"key {PLANTED_SECRET}".encode(), "key [REDACTED:"), ({(1, 2): "cell"}, "cell"), (["caf\udce9"], "caf")],
)
def test_whatever_a_tool_returns_is_readable(output, said):
    tool = AgentTool("get", "Get.", run=lambda: output, read_only=True)
    assert said in ask(started(Compiler(tools=[tool])), "get")


def test_the_index_holds_no_half_of_a_secret_and_describes_tools_in_any_script():
    tools = [served("a", "login", f"Uses {PLANTED_SECRET} to log in"), served("a", "weather", "查询天气" * 30)]
    body = json.dumps(started(Compiler(tools=tools)).body(), ensure_ascii=False)
    assert PLANTED_SECRET[13:30] not in body and "weather: 查询天气" in body


def test_a_contribution_is_reported_in_the_section_that_it_names():
    compiler = Compiler(contributions=[Contribution("notes", Layer.INDEX, "Port 8443. " * 50, section="memory")])
    assert breakdown(started(compiler).prompt())["memory"].tokens > 100
    with pytest.raises(UserError, match="memory"):
        Compiler(contributions=[Contribution("notes", Layer.INDEX, "Port 8443.", section="memmory")])


@pytest.mark.parametrize("provider", PROVIDERS)
def test_a_skill_larger_than_the_total_is_cut_and_can_be_read_on(provider):
    workspace = Workspace(skills=(Note("rules", "Rules.", LONG_TEXT),))
    conversation = started(Compiler(workspace, provider=provider, budget=Budget(total=4000)))
    place = json.loads(re.search(r"read_more (\{.*\})", ask(conversation, "skill", name="rules"))[1])
    assert "keep the module small" in ask(conversation, "read_more", **place)
    assert conversation.omissions[0].what == "the end of the skill rules"


def test_results_fit_beside_a_tier_1_that_takes_most_of_the_total():
    tool = AgentTool("get", "Get.", run=lambda: LONG_TEXT, read_only=True)
    total = started(Compiler(system=LONG_TEXT[:20_000], tools=[tool])).prompt().tokens * 6 // 5
    conversation = started(Compiler(system=LONG_TEXT[:20_000], tools=[tool], budget=Budget(total=total)))
    for _ in range(4):
        ask(conversation, "get")
        assert conversation.prompt().tokens <= total


def test_words_that_could_never_be_sent_are_refused_and_the_conversation_goes_on():
    conversation = Conversation(Compiler(provider="openai", budget=Budget(total=1000)))
    conversation.user("word " * 600)
    conversation.body()
    conversation.receive(Message("assistant", (Text("Yes."),)))
    with pytest.raises(BudgetError):
        conversation.user("more " * 600)
    conversation.user("Less, then.")
    assert "Less, then." in json.dumps(conversation.body())


@pytest.mark.parametrize("provider", ["anthropic", "openai"])
def test_a_compaction_says_which_natively_loaded_tools_are_gone(provider):
    tools = [served("desk", "ticket"), AgentTool("get", "Get.", run=lambda: LONG_TEXT[:9000], read_only=True)]
    conversation = started(Compiler(provider=provider, tools=tools, native_loading=True))
    ask(conversation, "tool_search", query="ticket")
    ask(conversation, "get")
    conversation.compact()
    assert "No longer loaded: the schema of mcp__desk__ticket" in json.dumps(conversation.body())


def test_a_secret_that_only_its_key_gives_away_is_hidden_in_a_schema():
    tool = AgentTool("connect", "Connect.", {"default": {"password": "Zx9kq2Lm8vB4tW"}})
    (declared,) = started(Compiler(tools=[tool])).body()["tools"][:1]
    assert declared["input_schema"]["default"]["password"].startswith("[REDACTED:")
