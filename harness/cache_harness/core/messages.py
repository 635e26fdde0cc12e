"""A request and a reply in no provider's terms. `providers` turns them into wire bodies."""

from collections.abc import Callable
from typing import Any, Literal

from msgspec import Struct

Json = dict[str, Any]

MALFORMED = "malformed_json"  # the one argument of a call whose own are not JSON


class Tool(Struct, frozen=True, omit_defaults=True):
    name: str
    description: str
    schema: Json
    deferred: bool = False  # declared through the provider's own deferred loading


class Text(Struct, frozen=True, tag="text"):
    text: str


class ToolCall(Struct, frozen=True, tag="tool_call"):
    id: str
    name: str
    arguments: Json


class ToolResult(Struct, frozen=True, tag="tool_result", omit_defaults=True):
    call_id: str
    name: str
    text: str
    is_error: bool = False
    reveals: tuple[Tool, ...] = ()  # deferred tools that this result loads


Part = Text | ToolCall | ToolResult


class Message(Struct, frozen=True, omit_defaults=True):
    role: Literal["user", "assistant"]
    parts: tuple[Part, ...]
    # A real reply's own wire elements. They go back untouched, so thinking and signatures survive.
    native: tuple[Json, ...] = ()
    is_cut: bool = False  # the model was stopped part-way, so its last part may be incomplete

    @property
    def text(self) -> str:
        return "".join(part.text for part in self.parts if isinstance(part, Text))

    @property
    def tool_calls(self) -> list[ToolCall]:
        return [part for part in self.parts if isinstance(part, ToolCall)]

    @property
    def tool_results(self) -> list[ToolResult]:
        return [part for part in self.parts if isinstance(part, ToolResult)]


class Breakpoint(Struct, frozen=True):
    """Asks for a cache entry that ends with one tool, system text or message."""

    place: Literal["tools", "system", "messages"]
    index: int
    long_lived: bool = False


class Request(Struct, frozen=True):
    model: str
    tools: tuple[Tool, ...]
    system: tuple[str, ...]
    messages: tuple[Message, ...]
    breakpoints: tuple[Breakpoint, ...] = ()
    max_output_tokens: int = 4096
    cache_key: str = ""
    handle: str = ""  # a Gemini cache object that holds the tools, the system text and `handle_messages` messages
    handle_messages: int = 0


def each_text(value: Any, change: Callable[[str], str]) -> Any:
    """A copy of a JSON value with `change` made to each of its strings."""
    if isinstance(value, dict):
        return {key: each_text(item, change) for key, item in value.items()}
    if isinstance(value, list):
        return [each_text(item, change) for item in value]
    return change(value) if isinstance(value, str) else value
