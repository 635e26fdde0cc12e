"""What answering on Responses and on Chat Completions have in common."""

from typing import Any

from cache_harness.core.messages import Json
from cache_harness.providers.openai_shared import read_arguments
from cache_harness.providers.serving import RefusedError


def render_error(error: RefusedError) -> Json:
    fields = {"message": error.message, "type": "invalid_request_error", "param": error.param, "code": error.code}
    return {"error": fields}


def own_fields(element: Json) -> Json:
    """Chat nests an element's fields under its type, and Responses does not."""
    fields: Json = element.get(element.get("type", "")) or element
    return fields


def forced_tools(choice: str | Json) -> tuple[str, ...] | None:
    if isinstance(choice, str):
        return () if choice == "required" else None
    fields = own_fields(choice)
    if choice.get("type") != "allowed_tools":
        return (tool_name(choice),)
    return tuple(map(tool_name, fields["tools"])) if fields.get("mode") == "required" else None


def tool_name(tool: Json) -> str:
    """A built-in tool goes by its type."""
    return str(own_fields(tool).get("name") or tool["type"])


def demanded_schema(text_format: Json) -> Any:
    return own_fields(text_format).get("schema", {}) if text_format.get("type", "text") != "text" else None


def custom_input(arguments: str) -> str:
    """A custom tool takes free text, which a call holds as its argument `input`."""
    return str(read_arguments(arguments).get("input", ""))
