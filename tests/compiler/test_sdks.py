"""The compiler in an agent's loop, through each provider's official SDK."""

import json

import pytest

import wire
from cache_harness.compiler import AgentTool, Compiler, Conversation, GenaiHandles, Handles
from cache_harness.core.errors import UserError
from cache_harness.core.messages import Text, ToolCall
from cache_harness.providers.registry import PROVIDERS
from cache_harness.suite.bench import BenchOptions, run_bench
from cache_harness.suite.loading import built_in
from providers.sdks import Sdk, dicts_in, holds_thinking, response
from providers.strict import validate, validate_cache_object

each_provider = pytest.mark.parametrize("name", PROVIDERS)
SCHEMA = {"type": "object", "properties": {"file_path": {"type": "string"}, "lineRange": {"type": ["array", "null"]}}}
ARGUMENTS = {"file_path": "é.py", "lineRange": None}


def read(file_path, **_):
    return f"The text of {file_path}."


def compiler_for(name, run=read):
    tool = AgentTool("read", "Read a file.", SCHEMA, run, read_only=True)
    return Compiler(provider=name, system=wire.SYSTEM, tools=[tool])


def asking(name, call_id="c1", arguments=ARGUMENTS):
    return response(name, Text("Looking."), ToolCall(call_id, "read", arguments))


def started(compiler, **options):
    conversation = Conversation(compiler, **options)
    conversation.user("What does é.py do?")
    return conversation


def bodies_in(log):
    return [json.loads(line)["request"] for line in log.read_bytes().splitlines()]


@each_provider
def test_every_body_of_the_bench_is_valid(name, tmp_path):
    short = tmp_path / "layouts.yaml"
    h3 = (built_in("scenarios") / "h3-context-savings.yaml").read_text(encoding="utf-8")
    short.write_text(h3.replace("turns: [30]", "turns: [3]"), encoding="utf-8")
    run_bench(BenchOptions(scenarios=("h0", "h2", str(short)), provider=name, out=tmp_path, use_baselines=False))
    logs = list((tmp_path / "calls").iterdir())
    layouts = {"lean", "eager", "mutating", *(["native"] if PROVIDERS[name].model().deferred_tools else [])}
    assert {log.name.split(".")[2] for log in logs} == layouts
    bodies = [body for log in logs for body in bodies_in(log)]
    assert len(bodies) > 50
    for body in bodies:
        validate(name, body)


@each_provider
def test_a_tool_loop_sends_thinking_back_as_it_came(name):
    sdk = Sdk(name, asking(name), asking(name, "c2"), response(name, Text("Nothing.")))
    conversation = started(compiler_for(name))
    while (reply := conversation.receive(sdk.create(**conversation.arguments()))).tool_calls:
        pass
    assert (reply.text, len(sdk.sent)) == ("Nothing.", 3)
    last = sdk.sent[-1].body
    assert holds_thinking(name, last) and SCHEMA in dicts_in(last)
    assert json.dumps(last, ensure_ascii=False).count("The text of é.py.") == 2
    assert ARGUMENTS in dicts_in(last) or '{"file_path":"é.py","lineRange":null}' in str(last)
    assert ("cache_salt" in last, "prompt_cache_key" in last) == (name == "vllm", name.startswith("openai"))
    url = PROVIDERS[name].url(PROVIDERS[name].default_model)
    assert sdk.sent[-1].url.split("/", 4)[4] == url.split("/", 4)[4]
    events = wire.events(*(wire.call(sent.body, url=url) for sent in sdk.sent))
    assert [event.findings for event in events if event.predicted.cache_read_tokens] == [()] * 2 * (name != "gemini")


@each_provider
def test_a_resumed_conversation_sends_the_same_bytes(name):
    sdk = Sdk(name, *[asking(name)] * 3)
    conversation = started(compiler_for(name))
    conversation.receive(sdk.create(**conversation.arguments()))
    resumed = Conversation.load(compiler_for(name), conversation.save())
    sdk.create(**conversation.arguments())
    sdk.create(**resumed.arguments())
    assert json.dumps(sdk.sent[1].body) == json.dumps(sdk.sent[2].body)
    assert holds_thinking(name, sdk.sent[2].body)


@each_provider
def test_a_tool_that_changes_its_arguments_changes_no_history(name):
    conversation = started(compiler_for(name, run=lambda **arguments: arguments["lineRange"].append(77777)))
    conversation.body()
    conversation.receive(asking(name, arguments={"lineRange": [1]}))
    assert "77777" not in json.dumps(conversation.body()).replace(conversation.compiler.cache_key, "")


@each_provider
def test_an_error_body_is_refused_and_the_request_can_be_sent_again(name):
    conversation = started(compiler_for(name))
    body = conversation.body()
    with pytest.raises(UserError, match="Overloaded"):
        conversation.receive({"error": {"message": "Overloaded"}})
    assert conversation.body() == body


@pytest.mark.parametrize("name", ["anthropic", "bedrock", "openai", "openai-chat"])
def test_another_providers_response_is_refused(name):
    conversation = started(compiler_for(name))
    conversation.body()
    with pytest.raises(UserError, match=f"not a response from {name}"):
        conversation.receive(asking("gemini"))


def test_gemini_handles_are_created_used_renewed_and_deleted():
    first, second, now = {"name": "cachedContents/a"}, {"name": "cachedContents/b"}, [0]
    answers = [first, asking("gemini"), first, asking("gemini", "c2"), second, response("gemini", Text("No.")), {}]
    sdk = Sdk("gemini", *answers)
    conversation = started(compiler_for("gemini"), handles=Handles(GenaiHandles(sdk.client), 600, lambda: now[0]))
    for now[0] in (0, 400, 5000):
        validate("gemini", conversation.body())
        conversation.receive(sdk.create(**conversation.arguments()))
    conversation.close()

    generate = ("POST", "models/gemini-3.8-flash:generateContent")
    assert [(sent.method, sent.url.split("/", 4)[4]) for sent in sdk.sent] == [
        *[("POST", "cachedContents"), generate],
        *[("PATCH", "cachedContents/a"), generate],
        *[("POST", "cachedContents"), generate],
        ("DELETE", "cachedContents/b"),
    ]
    created, _, renewed, used, recreated, used_again, _ = (sent.body for sent in sdk.sent)
    validate_cache_object(recreated)
    assert (created["ttl"], renewed) == ("600s", {"ttl": "600s"})
    assert (used["cachedContent"], used_again["cachedContent"]) == (first["name"], second["name"])
    assert used.keys() == {"cachedContent", "contents", "generationConfig"}
    assert [len(body.get("contents", [])) for body in (created, used, recreated, used_again)] == [0, 3, 4, 1]
    assert holds_thinking("gemini", used) and holds_thinking("gemini", recreated)
