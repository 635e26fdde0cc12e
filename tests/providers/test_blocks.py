"""What the parser remembers never shows in a prompt."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

import wire
from cache_harness.providers.parser import Parser
from providers.bodies import CHAT, CONVERSE, GEMINI

NAMES = ("a", "b", "c", "d")
MARKED_EMPTY = wire.message("user", wire.text("", wire.SHORT))  # its refusal spells out its place


def anthropic(names):
    turns = [message for name in names for message in wire.history(1, name)]
    tools = [wire.tool(name, cache_control=wire.SHORT if name == names[-1] else None) for name in names]
    return wire.call(wire.anthropic([*turns, MARKED_EMPTY], tools=tools))


def chat(names):
    results = [{"role": "tool", "tool_call_id": name, "content": [wire.text(name)]} for name in names]
    tools = [{"type": "function", "function": {"name": name}} for name in names]
    return wire.call({"model": "gpt-5.5", "tools": tools, "messages": results}, url=CHAT)


def responses(names):
    return wire.call(wire.responses([wire.item("user", name) for name in names]))


def converse(names):
    messages = [{"role": "user", "content": [{"text": name}, {"text": "and"}]} for name in names]
    return wire.call({"messages": messages}, url=CONVERSE)


def gemini(names):
    contents = [{"role": "user", "parts": [{"text": name}]} for name in names]
    return wire.call(
        {"contents": contents, "tools": [{"functionDeclarations": [{"name": n} for n in names]}]}, url=GEMINI
    )


@pytest.mark.parametrize("call_of", [anthropic, chat, responses, converse, gemini])
@given(st.lists(st.lists(st.sampled_from(NAMES), min_size=1, max_size=4, unique=True), min_size=2, max_size=3))
def test_moved_messages_and_tools_are_read_as_if_new(call_of, orders):
    parser = Parser(keep_text=True)
    for names in orders:
        assert parser.parse(call_of(names)) == Parser(keep_text=True).parse(call_of(names))


def test_what_moved_shares_its_parts_with_what_it_was():
    parser = Parser()
    before, after = (parser.parse(chat(names)).blocks for names in ("ab", "ba"))
    assert [block.path for block in after] == ["tools[0]", "tools[1]", "messages[0]", "messages[1]"]
    assert after[0].fields is before[1].fields
    assert after[2].fields is before[3].fields
