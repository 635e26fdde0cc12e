import base64
import json
import struct
import zlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cache_harness.providers import anthropic, chat, converse, gemini, responses
from cache_harness.providers.registry import APIS
from cache_harness.providers.streams import read_response

SSE, FRAMED = "text/event-stream; charset=utf-8", "application/vnd.amazon.eventstream"


def sse(events):
    return "".join(f"data: {json.dumps(event, ensure_ascii=False)}\n\n" for event in events).encode()


def frame(name, payload):
    headers = b"\x0b:event-type\x07" + struct.pack(">H", len(name)) + name.encode()
    content = json.dumps(payload).encode()
    sizes = struct.pack(">II", 16 + len(headers) + len(content), len(headers))
    message = sizes + struct.pack(">I", zlib.crc32(sizes)) + headers + content
    return message + struct.pack(">I", zlib.crc32(message))


def block_events(index, block, *deltas):
    return [
        {"type": "content_block_start", "index": index, "content_block": block},
        *({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas),
        {"type": "content_block_stop", "index": index},
    ]


def chat_chunk(**delta):
    return {"id": "c1", "choices": [{"index": 0, "delta": delta}], "usage": None}


def gemini_chunk(part, **usage):
    return {"candidates": [{"content": {"role": "model", "parts": [part]}}], "usageMetadata": usage}


OPENING_USAGE = {"input_tokens": 3, "cache_read_input_tokens": 900, "output_tokens": 1}
USE = {"type": "tool_use", "id": "t1", "name": "read"}
ANTHROPIC = [
    {"type": "message_start", "message": {"id": "m1", "content": [], "usage": OPENING_USAGE}},
    {"type": "ping"},
    *block_events(
        0,
        {"type": "thinking", "thinking": ""},
        {"type": "thinking_delta", "thinking": "Hm\u2028é"},
        {"type": "signature_delta", "signature": "c2ln"},
    ),
    *block_events(
        1, {**USE, "input": {}}, *({"type": "input_json_delta", "partial_json": text} for text in ('{"a"', ": 1}"))
    ),
    {
        "type": "message_delta",
        "delta": {"stop_reason": "tool_use"},
        "usage": {"input_tokens": 5, "cache_read_input_tokens": None, "output_tokens": 20},
    },
    {"type": "message_stop"},
]
MESSAGE = {
    "id": "m1",
    "content": [{"type": "thinking", "thinking": "Hm\u2028é", "signature": "c2ln"}, {**USE, "input": {"a": 1}}],
    "stop_reason": "tool_use",
    "usage": {"input_tokens": 5, "cache_read_input_tokens": 900, "output_tokens": 20},
}
CHAT = [
    {"id": "", "choices": []},
    chat_chunk(role="assistant", content="On "),
    chat_chunk(role="assistant", content="it."),
    chat_chunk(tool_calls=[{"index": 0, "id": "t1", "function": {"name": "read", "arguments": "{"}}]),
    chat_chunk(tool_calls=[{"index": 1, "id": "t2", "function": {"name": "list", "arguments": "{}"}}]),
    chat_chunk(tool_calls=[{"index": 0, "id": "", "function": {"arguments": "}"}}]),
    chat_chunk(tool_calls=[{"index": 0, "id": "t3", "function": {"name": "stop", "arguments": "{}"}}]),
    {"id": "c1", "choices": [], "usage": {"prompt_tokens": 9}},
    {"id": "c1", "choices": [{"index": 0, "delta": {}, "finish_reason": "tool_calls"}], "usage": None},
]
CALLS = [
    {"id": f"t{number}", "function": {"name": name, "arguments": "{}"}}
    for number, name in enumerate(["read", "list", "stop"], 1)
]
COMPLETION = {
    "id": "c1",
    "object": "chat.completion",
    "choices": [
        {
            "index": 0,
            "message": {"role": "assistant", "content": "On it.", "tool_calls": CALLS},
            "finish_reason": "tool_calls",
        }
    ],
    "usage": {"prompt_tokens": 9},
}
ITEM = {"type": "message", "content": [{"type": "output_text", "text": "Hi"}]}
RESPONSES = [
    {"type": "response.created", "response": {"id": "r1", "output": [], "usage": None}},
    {"type": "response.output_item.added", "output_index": 0, "item": {**ITEM, "content": []}},
    {"type": "response.content_part.added", "output_index": 0, "part": {"type": "output_text", "text": ""}},
    {"type": "response.output_text.delta", "output_index": 0, "content_index": 0, "delta": "Hi"},
    {"type": "response.output_item.done", "output_index": 0, "item": ITEM},
    {"type": "response.incomplete", "response": {"id": "r1", "output": [], "usage": {"input_tokens": 9}}},
]
GEMINI = [
    gemini_chunk({"text": "Hm", "thought": True}, promptTokenCount=8, thoughtsTokenCount=1),
    gemini_chunk({"text": "On "}, promptTokenCount=8),
    gemini_chunk({"text": "it.", "thoughtSignature": "c2ln"}, promptTokenCount=9, cachedContentTokenCount=4),
]
PARTS = [{"text": "Hm", "thought": True}, {"text": "On it.", "thoughtSignature": "c2ln"}]
GENERATED = {
    "candidates": [{"content": {"role": "model", "parts": PARTS}}],
    "usageMetadata": {"promptTokenCount": 9, "cachedContentTokenCount": 4},
}
CONVERSE = [
    {"messageStart": {"role": "assistant"}},
    {"contentBlockDelta": {"contentBlockIndex": 0, "delta": {"text": "On it."}}},
    {"contentBlockStart": {"contentBlockIndex": 2, "start": {"toolUse": {"toolUseId": "t1", "name": "read"}}}},
    {"contentBlockDelta": {"contentBlockIndex": 2, "delta": {"toolUse": {"input": '{"a": 1}'}}}},
    {"messageStop": {"stopReason": "tool_use", "p": "abc"}},
    {"metadata": {"usage": {"inputTokens": 9}}},
]
CONTENT = [{"text": "On it."}, {"toolUse": {"toolUseId": "t1", "name": "read", "input": {"a": 1}}}]
CONVERSED = {
    "output": {"message": {"role": "assistant", "content": CONTENT}},
    "stopReason": "tool_use",
    "usage": {"inputTokens": 9},
}
INVOKED = [frame("chunk", {"bytes": base64.b64encode(json.dumps(event).encode()).decode()}) for event in ANTHROPIC]
STREAMS = {
    "anthropic": (anthropic.API, SSE, sse(ANTHROPIC), MESSAGE),
    "invoke": (anthropic.API, FRAMED, b"".join(INVOKED), MESSAGE),
    "chat": (chat.API, SSE, sse(CHAT) + b"data: [DONE]\n\n", COMPLETION),
    "responses": (responses.API, SSE, sse(RESPONSES), {"id": "r1", "output": [ITEM], "usage": {"input_tokens": 9}}),
    "gemini": (gemini.API, SSE, sse(GEMINI), GENERATED),
    "gemini-array": (gemini.API, "application/json", json.dumps(GEMINI, indent=1).encode(), GENERATED),
    "converse": (converse.API, FRAMED, b"".join(frame(*next(iter(each.items()))) for each in CONVERSE), CONVERSED),
    "plain": (anthropic.API, "application/json", json.dumps(MESSAGE).encode(), MESSAGE),
}


@pytest.mark.parametrize("name", STREAMS)
def test_a_stream_gives_the_whole_response_whichever_api_is_expected(name):
    _, content_type, data, expected = STREAMS[name]
    for api in (None, *APIS):
        assert read_response(api, content_type, data) == expected


def test_a_bom_crlf_comments_split_data_and_a_missing_label_change_nothing():
    data = sse(ANTHROPIC[:-1]).replace(b', "', b',\ndata: "').replace(b"\n\n", b"\n\n: alive\n").replace(b"\n", b"\r\n")
    assert read_response(anthropic.API, "", b"\xef\xbb\xbf" + data.removesuffix(b"\r\n\r\n: alive\r\n")) == MESSAGE


def test_a_stream_cut_short_gives_what_arrived():
    assert read_response(anthropic.API, SSE, sse(ANTHROPIC[:-1])[:-9])["usage"] == OPENING_USAGE
    assert read_response(anthropic.API, FRAMED, b"".join(INVOKED[:-1])[:-9])["usage"] == OPENING_USAGE
    assert read_response(responses.API, SSE, sse(RESPONSES[:4]))["output"] == [ITEM]
    assert read_response(gemini.API, "", json.dumps(GEMINI).encode()[:-9])["usageMetadata"] == {"promptTokenCount": 8}


def test_an_error_inside_a_stream_is_kept():
    error = {"type": "overloaded_error"}
    response = read_response(anthropic.API, SSE, sse([ANTHROPIC[0], {"type": "error", "error": error}]))
    assert (response["usage"], response["error"]) == (OPENING_USAGE, error)


@pytest.mark.parametrize("data", [b"", b"<html>Bad gateway</html>", b"\xff\x00", b"[1]", b"{", b"[" * 100_000])
def test_what_is_no_response_gives_none(data):
    assert [read_response(None, label, data) for label in (SSE, FRAMED)] == [None, None]


@given(st.sampled_from(list(STREAMS)), st.integers(0, 1500), st.integers(0, 200), st.binary(max_size=8))
def test_damaged_bytes_never_raise(name, start, length, noise):
    api, content_type, data, _ = STREAMS[name]
    assert isinstance(read_response(api, content_type, data[:start] + noise + data[start + length :]), dict | None)


def damaged(value, junk):
    """Every copy of `value` that has `junk` in one place."""
    yield junk
    if isinstance(value, dict):
        yield from ({**value, key: each} for key in value for each in damaged(value[key], junk))
    elif isinstance(value, list):
        yield from ([*value[:i], each, *value[i + 1 :]] for i in range(len(value)) for each in damaged(value[i], junk))


@pytest.mark.parametrize("junk", [None, 7, "x", [7], {"x": 7}])
def test_an_event_of_the_wrong_shape_loses_only_itself(junk):
    for events in (ANTHROPIC, CHAT, RESPONSES, GEMINI, CONVERSE):
        for index, event in enumerate(events):
            for wrong in damaged(event, junk):
                assert read_response(None, SSE, sse([*events[:index], wrong, *events[index:]]))
