"""What is counted besides the messages' own text: tools as rendered, hidden text and reasoning."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cache_harness.core.call import Call, split_body
from cache_harness.core.tokens import load_tokenizer
from cache_harness.providers.parser import Parser
from cache_harness.providers.tool_text import tool_text

SCHEMA = {
    "type": "object",
    "properties": {
        "path": {"type": "string", "description": "Where\nto look"},
        "mode": {"enum": ["a", "b"], "default": "a"},
        "lines": {"type": "array", "items": {"type": "integer"}},
    },
    "required": ["path"],
}
HELLO = {"role": "user", "content": "hello"}
CLAUDE = {"model": "claude-sonnet-4-5", "messages": [HELLO]}
KEYS = st.sampled_from(["type", "properties", "items", "enum", "anyOf", "required", "$defs", "default", "description"])
ANY_JSON = st.recursive(
    st.none() | st.integers(0, 9) | st.sampled_from(["object", "array"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=4),
)


def tokens(body):
    return Parser().parse(Call(body=split_body(body))).tokens


def test_openai_is_shown_a_declaration():
    assert tool_text("typescript", "read", "Read a file", SCHEMA).splitlines() == [
        "// Read a file",
        "type read = (_: {",
        "// Where",
        "// to look",
        "path: string,",
        'mode?: "a" | "b", // default: a',
        "lines?: number[],",
        "}) => any;",
        "",
    ]


@given(ANY_JSON)
def test_any_schema_can_be_declared(schema):
    assert "type f = (" in tool_text("typescript", "f", "", {"properties": {"x": schema}, "$defs": schema})


def test_the_model_and_not_the_api_decides_how_a_tool_is_shown():
    body = {"messages": [HELLO], "tools": [{"type": "function", "function": {"name": "f", "parameters": SCHEMA}}]}
    for model, start in (("gpt-4o", "type f = "), ("anthropic/claude-sonnet-4.5", '{"description": ')):
        prompt = Parser(keep_text=True).parse(Call(body=split_body({**body, "model": model})))
        assert prompt.blocks[0].text.startswith(start)


@pytest.mark.parametrize(
    ("body", "name", "wrap"),
    [
        (CLAUDE, "output_config", lambda schema: {"format": {"schema": schema}}),
        ({"model": "gpt-5", "input": "hello"}, "text", lambda schema: {"format": {"schema": schema}}),
        ({**CLAUDE, "model": "gpt-4o"}, "response_format", lambda schema: {"json_schema": {"schema": schema}}),
    ],
)
def test_a_response_schema_is_billed_by_its_size(body, name, wrap):
    small, large = (tokens({**body, name: wrap({"description": "word " * size})}) for size in (1, 1001))
    assert small > tokens(body)
    assert 1000 <= large - small <= 1100


def test_a_thinking_budget_adds_hidden_text():
    thinking = {**CLAUDE, "thinking": {"type": "enabled", "budget_tokens": 1024}}
    assert tokens(thinking) - tokens(CLAUDE) == load_tokenizer("claude").per_thinking_budget > 0


def test_encrypted_reasoning_counts_until_the_next_user_turn():
    reasoning = {"type": "reasoning", "id": "rs_1", "encrypted_content": "x" * 10_000}
    assert 1000 < tokens({"model": "gpt-5", "input": [HELLO, reasoning]}) < 2500
    assert tokens({"model": "gpt-5", "input": [HELLO, reasoning, HELLO]}) == tokens(
        {"model": "gpt-5", "input": [HELLO, HELLO]}
    )
