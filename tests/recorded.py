"""Builds small HTTP recordings."""

import json

from cache_harness.logs.reading import read_calls
from made_logs import usage
from wire import anthropic, history

URL = "https://api.anthropic.com/v1/messages"
REQUEST = anthropic(history(0))
REPLY = {"type": "message", "role": "assistant", "content": [], "usage": usage(3, read=2000, written=40, output=7)}
REPLY_BYTES = json.dumps(REPLY).encode()
EVENTS = [
    {"type": "message_start", "message": {**REPLY, "usage": {**REPLY["usage"], "output_tokens": 1}}},
    {"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": {"output_tokens": 7}},
]
STREAM = "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in EVENTS)


def calls_in(path):
    return list(read_calls([path]))


def bills(replay):
    """Each call's input, reads, writes and output, as billed."""
    usages = [record.reported for record in replay.records]
    return [u and (u.input_tokens, u.cache_read_tokens, u.cache_write_tokens, u.output_tokens) for u in usages]


BILL = (2043, 2000, 40, 7)
