"""Text that a provider adds to a prompt because of what the request asks for. It is billed, but in no block."""

from functools import partial
from typing import Any, NamedTuple

import msgspec
from xxhash import xxh3_64_digest

from cache_harness.core.call import Body
from cache_harness.core.prompt import Prompt, Setting
from cache_harness.providers.blocks import BlockMaker
from cache_harness.providers.tool_text import json_text

# Where each API takes a schema for the reply: a field of the body, and the path within it.
_SCHEMA_PATHS = {
    "output_config": "format.schema",
    "output_format": "schema",
    "outputConfig": "textFormat.structure.jsonSchema.schema",
    "response_format": "json_schema.schema",
    "text": "format.schema",
}


class _Schema(NamedTuple):
    tokens: int
    digest: bytes | None


def added_tokens(prompt: Prompt, body: Body, maker: BlockMaker) -> int:
    """What is added beyond the model's documented tool prompt, which the parsers count."""
    tokenizer = maker.tokenizer
    tokens = 0
    if prompt.tools_end:
        tokens += tokenizer.per_tool_list + (tokenizer.per_chat_tool_list if prompt.api == "chat" else 0)
    for setting in prompt.settings:
        if setting.path.endswith("thinking.budget_tokens"):
            tokens += tokenizer.per_thinking_budget
        elif setting.path == "citations":
            tokens += tokenizer.per_citations
    for name in _SCHEMA_PATHS.keys() & body.keys():
        tokens += _reply_schema(name, body, maker).tokens
    return tokens


def schema_settings(prompt: Prompt, body: Body, maker: BlockMaker) -> list[Setting]:
    """The reply's schema is shown to the model as it was written, so the order of its keys is part of the cache key."""
    found = []
    for name in sorted(_SCHEMA_PATHS.keys() & body.keys()):
        whole = next((setting for setting in prompt.settings if setting.path.startswith(name)), None)
        if whole and (digest := _reply_schema(name, body, maker).digest):
            found.append(Setting(f"{name}.{_SCHEMA_PATHS[name]}", digest, whole.start))
    return found


def _reply_schema(name: str, body: Body, maker: BlockMaker) -> _Schema:
    return maker.field(name, body[name], partial(_read_schema, _SCHEMA_PATHS[name]))


def _read_schema(path: str, maker: BlockMaker, schema: Any) -> _Schema:
    for key in path.split("."):
        schema = schema.get(key) if isinstance(schema, dict) else None
    if schema is None:
        return _Schema(0, None)
    text = schema if isinstance(schema, str) else json_text(maker.tokenizer.tool_format, schema)
    digest = xxh3_64_digest(msgspec.json.encode(schema)) if schema else None
    return _Schema(maker.tokenizer.per_response_schema + maker.counter.count(text), digest)
