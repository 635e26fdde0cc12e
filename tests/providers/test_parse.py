"""What each API has of its own."""

import pytest

import wire
from cache_harness.core.errors import UserError
from cache_harness.core.prompt import Handle, digests_of
from cache_harness.providers import responses
from cache_harness.providers.parser import Parser
from providers.bodies import GOOGLE, HELLO, VERTEX, chat, content, converse, gemini, markers, parse, settings

CLAUDE = "anthropic/claude-sonnet-5"
POINT = {"cachePoint": {"type": "default"}}
RULES = {"role": "system", "content": "Rules"}
FUNCTION = {"type": "function", "function": {"name": "read", "parameters": {"type": "object"}}}
THINKING = {"type": "thinking", "thinking": wire.prose("Hmm", 100), "signature": "sealed"}


def test_chat_takes_claudes_markers_wherever_gateways_do():
    prompt = chat(
        {**RULES, "cache_control": wire.LONG},
        wire.message("user", wire.text("Hello", wire.SHORT)),
        model=CLAUDE,
        tools=[{**FUNCTION, "cache_control": wire.LONG}],
        cache_control=wire.SHORT,
    )
    assert [marker[1:] for marker in markers(prompt)] == [
        ("tools[0].cache_control", 3600),
        ("messages[0].cache_control", 3600),
        ("messages[1].content[0].cache_control", 300),
    ]
    assert prompt.automatic_marker.path == "cache_control"
    assert chat(model=CLAUDE).automatic_marker is None
    assert markers(chat({**RULES, "cache_control": wire.SHORT}, model="openai/gpt-6.1-sol"))[0][2] is None


def test_chat_settings_follow_the_model():
    fields = {"tools": [FUNCTION], "reasoning_effort": "low", "response_format": {"type": "json_object"}}
    fields |= {"tool_choice": "required", "verbosity": "low", "cache_salt": "a"}
    of_openai = {"cache_salt": 0, "reasoning_effort": 0, "response_format": 0, "verbosity": 0}
    assert settings(chat(RULES, HELLO, **fields)) == of_openai
    of_claude = {"response_format": 1, "reasoning_effort": 2, "tool_choice": 2, "verbosity": 2}
    assert settings(chat(RULES, HELLO, model=CLAUDE, **fields)) == of_claude
    assert chat(prompt_cache_retention="in_memory").ttl_seconds == 600
    assert chat(prompt_cache_retention="24h").ttl_seconds is None


def test_chat_keeps_reasoning_names_and_unknown_parts():
    reply = {"role": "assistant", "content": None, "reasoning_content": "Hmm", "reasoning": "Hmm"}
    reply["tool_calls"] = [{"id": "c1", "function": {"name": "read", "arguments": "{}"}, "extra_content": {"a": "b"}}]
    prompt = chat({"role": "user", "name": "tester", "content": [{"type": "hologram", "size": 3}]}, reply)
    assert [block.kind for block in prompt.blocks] == ["text", "other", "thinking", "thinking", "tool_call"]
    assert prompt.blocks[2].text == "Hmm"


def test_a_cache_point_marks_the_block_before_it():
    prompt = converse({"text": "A"}, POINT, {"text": "B"})
    assert markers(prompt) == [("messages[0].content[0]", "messages[0].content[1]", 300)]
    assert prompt.blocks[1].path == "messages[0].content[2]"


@pytest.mark.parametrize(
    ("before", "refusal"),
    [([], "nothing available to cache"), ([{"reasoningContent": {"redactedContent": "AA"}}], "after reasoning block")],
)
def test_a_misplaced_cache_point_is_refused(before, refusal):
    assert refusal in converse(*before, POINT).blocks[0].markers[0].refusal


def test_converse_settings_have_their_own_paths():
    tools = [{"toolSpec": {"name": "read", "inputSchema": {"json": {}}}}]
    assert settings(converse(toolConfig={"tools": tools, "toolChoice": {"auto": {}}})) == {"url": 0}
    prompt = converse(
        toolConfig={"tools": tools, "toolChoice": {"any": {}}},
        system=[{"text": "Rules"}],
        additionalModelRequestFields={"thinking": {"type": "adaptive"}},
    )
    assert settings(prompt) == {"url": 0, "toolConfig.toolChoice": 2, "additionalModelRequestFields.thinking.type": 2}
    assert prompt.hidden_tokens == prompt.model.forced_tool_prompt_tokens


def test_gemini_spellings_are_the_same_content():
    call, rules = {"name": "read", "args": {"a_b": 1}}, {"parts": [{"text": "Rules"}]}
    camel = gemini(
        {"functionCall": call, "thoughtSignature": "sealed"},
        systemInstruction=rules,
        tools=[{"functionDeclarations": [{"name": "a"}, {"name": "b", "parametersJsonSchema": {}}], "urlContext": {}}],
    )
    snake = gemini(
        {"function_call": call, "thought_signature": "sealed"},
        system_instruction=rules,
        tools={
            "function_declarations": [{"name": "a"}, {"name": "b", "parameters_json_schema": {}}],
            "url_context": {},
        },
    )
    assert content(camel) == content(snake)
    assert [block.kind for block in camel.blocks] == ["tool", "tool", "tool", "text", "tool_call", "thinking"]
    assert camel.blocks[1].path == "tools[0].functionDeclarations[1]"


def test_gemini_cache_objects():
    name, held = "cachedContents/abc", {"model": "models/gemini-2.5-flash", "systemInstruction": {"parts": []}}
    long_name = {"name": f"projects/p/locations/global/{name}"}
    assert gemini().handle is None
    assert gemini(cached_content=long_name["name"]).handle == Handle("use", name)
    assert parse(held, f"{VERTEX}/cachedContents", response=long_name).handle == Handle("create", name, 3600)
    assert parse({**held, "ttl": "90s"}, f"{GOOGLE}/cachedContents", response_id=name).handle.ttl_seconds == 90
    renewal = parse({"expireTime": "1970-01-01T00:10:00Z"}, f"{GOOGLE}/{name}?updateMask=expireTime", time=100)
    assert renewal.handle == Handle("renew", name, 500)
    with pytest.raises(UserError, match="lifetime"):
        parse({"ttl": "soon"}, f"{GOOGLE}/{name}")


def test_a_held_reply_has_the_digests_of_one_sent_back():
    call = {"type": "function_call", "id": "fc_1", "call_id": "c1", "name": "read", "arguments": "{}"}
    output = [{"type": "reasoning", "id": "rs_1", "summary": []}, call]
    parser = Parser()
    prompt = parser.parse(wire.call(wire.responses(output, previous_response_id="resp_1")))
    held = responses.API.reply_blocks({"output": output}, parser.maker(responses.API, prompt.model))
    assert digests_of(held) == digests_of(prompt.blocks)
    assert (held[1].path, prompt.previous_response_id) == ("output[1]", "resp_1")


def test_the_billing_header_is_not_content():
    billed = wire.parse(wire.anthropic([HELLO], system=[wire.text("x-anthropic-billing-header: v=1"), wire.text("A")]))
    assert content(billed) == content(wire.parse(wire.anthropic([HELLO], system="A")))
    assert billed.blocks[2].path == "system[1]"


def test_only_leading_system_messages_are_tier_1():
    effort = {"role": "system", "content": [], "output_config": {"effort": "low"}}
    prompt = wire.parse(wire.anthropic([RULES, HELLO, effort]))
    assert [block.path for block in prompt.history] == ["messages[1].content", "messages[2].output_config"]


@pytest.mark.parametrize("inline", [False, True])
def test_an_added_tool_is_counted_where_it_enters(inline):
    late = wire.tool("late", description=wire.prose("Late", 300))
    tool = {"type": "tool_definition", "definition": late} if inline else {"type": "tool_reference", "name": "late"}
    messages = [HELLO, wire.message("system", {"type": "tool_addition", "tool": tool})]
    prompt = wire.parse(wire.anthropic(messages, tools=[wire.tool("read"), {**late, "defer_loading": True}]))
    assert prompt.tools_end == 1
    assert prompt.blocks[-1].tokens > 300


def test_web_search_and_citations_leave_the_tools_cached():
    document = {"type": "document", "source": {"type": "text", "data": "Facts"}, "citations": {"enabled": True}}
    tools = [{"type": "web_search_20250305", "name": "web_search"}, wire.tool("read")]
    prompt = wire.parse(wire.anthropic([wire.message("user", document)], tools=tools))
    assert [block.name for block in prompt.blocks[:2]] == ["read", "web_search"]
    assert settings(prompt) == {"citations": 2}


def test_older_models_strip_thinking_after_a_user_turn():
    loop = [HELLO, wire.message("assistant", THINKING, wire.tool_use("a")), wire.message("user", wire.tool_result("a"))]
    turn = [*loop, wire.message("assistant", "Done"), HELLO]
    during, after = (wire.parse(wire.anthropic(messages, model="claude-haiku-4-5")) for messages in (loop, turn))
    assert (during.blocks[4].tokens > 100, settings(during)) == (True, {})
    assert (after.blocks[4].tokens, settings(after)) == (0, {"": 4})
    assert after.blocks[4].digest == during.blocks[4].digest
    assert wire.parse(wire.anthropic(turn)).blocks[4].tokens > 100
