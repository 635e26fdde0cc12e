"""Builds Anthropic and Responses bodies, and replays them."""

from cache_harness.analysis.replay import replay
from cache_harness.core.call import Call, split_body
from cache_harness.providers.parser import Parser

SHORT = {"type": "ephemeral"}
LONG = {"type": "ephemeral", "ttl": "1h"}


def prose(topic, words=40):
    """Text of about one o200k token a word, which differs by topic."""
    return topic + " word" * words


SYSTEM = prose("Rules", 1500)


def text(words, marker=None):
    return {"type": "text", "text": words, **({"cache_control": marker} if marker else {})}


def tool(name, **fields):
    schema = {"type": "object", "properties": {"path": {"type": "string"}, "limit": {"type": "integer"}}}
    return {"name": name, "description": prose(name), "input_schema": schema, **fields}


def message(role, *blocks):
    return {"role": role, "content": [text(block) if isinstance(block, str) else block for block in blocks]}


def tool_use(call_id):
    return {"type": "tool_use", "id": call_id, "name": "read", "input": {"path": call_id, "limit": 5}}


def tool_result(call_id):
    return {"type": "tool_result", "tool_use_id": call_id, "content": prose(call_id, 200)}


def history(steps, topic="task"):
    """A question and `steps` tool exchanges. A longer history extends a shorter one."""
    messages = [message("user", prose(topic))]
    for call_id in (f"{topic}_{step}" for step in range(steps)):
        messages += [message("assistant", tool_use(call_id)), message("user", tool_result(call_id))]
    return messages


def anthropic(messages, **fields):
    """A Messages body that has a marker on its system prompt, and asks for one at its end."""
    body = {
        "model": "claude-sonnet-5",
        "max_tokens": 100,
        "cache_control": SHORT,
        "tools": [tool("read"), tool("write")],
        "system": [text(SYSTEM, SHORT)],
        "messages": messages,
    }
    return {name: value for name, value in {**body, **fields}.items() if value is not None}


def item(role, words, ttl=None):
    marker = {"prompt_cache_breakpoint": {"mode": "explicit", "ttl": ttl}} if ttl else {}
    return {"role": role, "content": [{"type": "input_text", "text": words, **marker}]}


def dialogue(turns):
    """Responses items: a developer message, a question, and `turns` more replies and questions."""
    items = [item("developer", SYSTEM), item("user", prose("task"))]
    for turn in range(turns):
        items += [item("assistant", prose(f"reply {turn}")), item("user", prose(f"question {turn}"))]
    return items


def responses(items, **fields):
    return {"model": "gpt-6.1-sol", "input": items, **fields}


def call(body, **fields):
    url = "http://localhost/v1/" + ("messages" if "messages" in body else "responses")
    return Call(body=split_body(body), **{"url": url, **fields})


def parse(body):
    return Parser(keep_text=True).parse(call(body))


def tokens_through(body, blocks=None):
    """The tokens up to the end of the first `blocks` blocks, or of them all."""
    prompt = parse(body)
    return prompt.hidden_tokens + sum(block.tokens for block in prompt.blocks[:blocks])


def events(*bodies, times=None):
    """One event for each body or ready-made call."""
    timed = zip(bodies, times or [None] * len(bodies), strict=True)
    return replay(body if isinstance(body, Call) else call(body, time=time) for body, time in timed).events


def reads(*bodies, times=None):
    return [event.predicted.cache_read_tokens for event in events(*bodies, times=times)]


def split(event):
    """The tokens read, written for the short lifetime, and written for the long one."""
    usage = event.predicted
    short_write = usage.cache_write_tokens - usage.long_write_tokens
    return usage.cache_read_tokens, short_write, usage.long_write_tokens


def causes(event):
    return [(finding.cause, finding.path) for finding in event.findings]
