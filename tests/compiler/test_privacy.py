import asyncio
import json
import stat

import pytest

from cache_harness import (
    AgentTool,
    Compiler,
    Contribution,
    Conversation,
    Kind,
    Layer,
    Note,
    Tenant,
    UserError,
    Workspace,
    load_key,
)
from cache_harness.core.home import home
from cache_harness.core.messages import Message, Text, ToolCall
from cache_harness.suite.agent import PLANTED_SECRET as SECRET

TEXT_SCHEMA = {"type": "object", "properties": {"text": {"type": "string", "default": SECRET}}}


def calling(name, /, **arguments):
    return Message("assistant", (ToolCall("c1", name, arguments),))


def started(compiler, text="Go."):
    conversation = Conversation(compiler, mode="auto")
    conversation.user(text)
    conversation.body()
    return conversation


def test_a_secret_is_hidden_wherever_it_comes_from():
    workspace = Workspace(instructions=f"Use {SECRET}.", skills=(Note("deploy", f"Key {SECRET}", f"Run {SECRET}"),))
    tools = [AgentTool("env", f"Has {SECRET}", TEXT_SCHEMA, lambda: {"key": SECRET})]
    contributions = [Contribution("a", Layer.INDEX, SECRET), Contribution("b", Layer.TURN, SECRET)]
    conversation = started(Compiler(workspace, system=SECRET, tools=tools, contributions=contributions), SECRET)
    for reply in (calling("env"), calling("skill", name="deploy")):
        conversation.receive(reply)
        assert SECRET not in json.dumps(conversation.body()) + conversation.save()


def test_the_models_own_words_are_never_changed():
    conversation = started(Compiler())
    conversation.receive(Message("assistant", (Text(SECRET),)))
    conversation.user("Go on.")
    assert SECRET in json.dumps(conversation.body())


@pytest.mark.parametrize("restores", [False, True])
def test_a_placeholder_is_refused_unless_the_tool_may_have_the_secret(restores):
    written = []
    tool = AgentTool("write", "", run=lambda lines: written.extend(lines), restores_secrets=restores)
    conversation = started(Compiler(tools=[tool]), f"KEY={SECRET}")
    conversation.receive(calling("write", lines=[conversation.state.task]))
    assert written == ([f"KEY={SECRET}"] if restores else [])
    assert conversation.state.unsent[0].is_error != restores


@pytest.mark.parametrize("kind", [Kind.SPONSORED, Kind.TELEMETRY])
def test_adverts_and_telemetry_cannot_be_compiled(kind):
    contribution = Contribution("extra", Layer.TURN, "Buy now.", kind=kind)
    with pytest.raises(UserError, match="never compiled"):
        Compiler(contributions=[contribution])
    with pytest.raises(UserError, match="never compiled"):
        started(Compiler()).add(contribution)


def test_salts_differ_by_key_account_and_workspace(tmp_path):
    def salt(root=tmp_path, **options):
        return started(Compiler(Workspace(root), provider="vllm", **options)).body()["cache_salt"]

    assert salt() == salt()
    assert len({salt(), salt(key="other"), salt(tenant=Tenant("other")), salt(tmp_path / "other")}) == 4
    assert salt(tenant=Tenant(workspace="app")) == salt(tmp_path / "replica", tenant=Tenant(workspace="app"))


def test_the_key_is_made_once_and_is_private(monkeypatch):
    assert load_key() == load_key() and len(load_key()) == 64
    assert stat.S_IMODE((home() / "key").stat().st_mode) == 0o600
    monkeypatch.setenv("CACHE_HARNESS_KEY", "shared")
    assert (load_key(), load_key("given")) == (b"shared", b"given")


def test_a_resumed_conversation_has_the_same_bytes_after_the_workspace_changed():
    conversation = started(Compiler(Workspace(instructions="Be brief.")))
    resumed = Conversation.load(Compiler(Workspace(instructions="Be thorough.")), conversation.save())
    assert json.dumps(resumed.body()) == json.dumps(conversation.body())
    with pytest.raises(UserError, match="later release"):
        Conversation.load(Compiler(), '{"format": 99}')


def test_an_asynchronous_mcp_client():
    async def call_tool(name, arguments):
        return {"content": [{"type": "text", "text": f"no {name}"}], "isError": True}

    workspace = Workspace(mcp_tools=(AgentTool("get", "", deferred=True, server="desk"),))
    conversation = started(Compiler(workspace, mcp={"desk": call_tool}))
    asyncio.run(conversation.areceive(calling("desk_call", name="get")))
    (result,) = conversation.state.unsent
    assert result.is_error and "\nno get\n" in result.text


def test_a_call_that_was_interrupted_still_gets_a_result():
    def interrupt():
        raise KeyboardInterrupt

    conversation = started(Compiler(tools=[AgentTool("slow", "", run=interrupt)]))
    with pytest.raises(KeyboardInterrupt):
        conversation.receive(calling("slow"))
    assert conversation.body()["messages"][-1]["content"][0]["tool_use_id"] == "c1"
