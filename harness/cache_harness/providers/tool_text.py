"""Tool definitions as each family of models is shown them, which is what they are billed as."""

from typing import Any

import msgspec

from cache_harness.core.messages import Json
from cache_harness.core.tokens import ToolFormat

_SIMPLE_TYPES = {"string": "string", "integer": "number", "number": "number", "boolean": "boolean", "null": "null"}


def tool_text(tool_format: ToolFormat, name: str, description: str, schema: Any) -> str:
    if tool_format == "typescript":
        takes_arguments = isinstance(schema, dict) and schema.get("properties")
        arguments = f"_: {_type(schema)}" if takes_arguments else ""
        return f"{_definitions(schema)}{_comment(description)}type {name} = ({arguments}) => any;\n\n"
    return json_text(tool_format, {"description": description, "name": name, "parameters": schema})


def json_text(tool_format: ToolFormat, value: Any) -> str:
    """Arguments and response schemas are JSON for every family; only the blanks differ."""
    return spaced_json(value) if tool_format == "spaced_json" else compact_json(value)


def spaced_json(value: Any) -> str:
    return msgspec.json.format(msgspec.json.encode(value), indent=0).decode()


def compact_json(value: Any) -> str:
    return msgspec.json.encode(value).decode()


def _definitions(schema: Any) -> str:
    """Types that the schema refers to by name. Each is counted once, however often it is used."""
    named = isinstance(schema, dict) and (schema.get("$defs") or schema.get("definitions"))
    return "".join([f"{_type(each)}\n" for each in named.values()]) if isinstance(named, dict) else ""


def _type(schema: Any) -> str:
    if not isinstance(schema, dict):
        return "any"
    if isinstance(values := schema.get("enum"), list):
        return " | ".join(map(compact_json, values))
    if isinstance(choices := schema.get("anyOf") or schema.get("oneOf"), list):
        return " | ".join([_type(choice) for choice in choices])
    kinds = schema.get("type")
    return " | ".join([_named_type(str(kind), schema) for kind in (kinds if isinstance(kinds, list) else [kinds])])


def _named_type(kind: str, schema: Json) -> str:
    if kind == "array":
        return f"{_type(schema.get('items'))}[]"
    if isinstance(properties := schema.get("properties"), dict) and properties and kind != "null":
        required = schema.get("required")
        required = required if isinstance(required, list) else []
        members = [_member(name, member, name in required) for name, member in properties.items()]
        return "{\n" + "".join(members) + "}"
    return "object" if kind == "object" else _SIMPLE_TYPES.get(kind, "any")


def _member(name: str, schema: Any, is_required: bool) -> str:
    notes = schema if isinstance(schema, dict) else {}
    default = f" // default: {notes['default']}" if notes.get("default") is not None else ""
    return f"{_comment(notes.get('description'))}{name}{'' if is_required else '?'}: {_type(schema)},{default}\n"


def _comment(text: Any) -> str:
    return "// " + str(text).replace("\n", "\n// ") + "\n" if text else ""
