"""The tools that an agent can run, and the modes that permit them."""

import re
import zlib
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

import msgspec

from cache_harness.core.messages import Json, Tool

_LONGEST_NAME = 64


@dataclass(frozen=True)
class AgentTool:
    name: str
    description: str
    schema: Json = field(default_factory=lambda: {"type": "object", "properties": {}})
    run: Callable[..., Any] | None = None  # called with the arguments as keywords
    read_only: bool = False
    deferred: bool = False  # only indexed in Tier 1; its schema is loaded on demand
    server: str = ""  # the MCP server that offers it
    restores_secrets: bool = False  # placeholders in its arguments become the secrets again

    @property
    def full_name(self) -> str:
        return wire_name(f"mcp__{self.server}__{self.name}" if self.server else self.name)

    def declaration(self) -> Tool:
        """The definition as it is sent, with keys sorted so that the source's order cannot matter."""
        typed = {"type": "object", **self.schema}  # providers refuse a schema without it
        schema = msgspec.json.decode(msgspec.json.encode(typed, order="sorted"))
        return Tool(self.full_name, self.description, schema, self.deferred)


def object_schema(required: int, **properties: Json) -> Json:
    """An object schema whose first `required` properties must be given."""
    return {"type": "object", "properties": properties, "required": list(properties)[:required]}


def wire_name(name: str, ending: str = "") -> str:
    """A tool's name that every provider allows. Where letters are lost, a checksum keeps names apart."""
    allowed, room = re.sub(r"[^a-zA-Z0-9_-]|^(?=[0-9-])", "_", name), _LONGEST_NAME - len(ending)
    if len(allowed) > room or not name.isascii():
        allowed = f"{allowed[: room - 9]}_{zlib.crc32(ascii(name).encode()):08x}"
    return allowed + ending


class Mode(StrEnum):
    """Modes are permissions. The tool list never changes, so they are enforced on each call."""

    PLAN = "plan"
    DEFAULT = "default"
    AUTO = "auto"

    @property
    def instructions(self) -> str:
        return f"<mode>Mode: {self}. {_MODE_RULES[self]}</mode>"


_MODE_RULES = {
    Mode.PLAN: "Investigate and propose a plan. Tools that change anything will be refused.",
    Mode.DEFAULT: "Tools that change anything need the user's approval.",
    Mode.AUTO: "You may use every tool without asking.",
}

Approver = Callable[[AgentTool, Json], bool | Awaitable[bool]]


def refusal_of(tool: AgentTool, arguments: Json, mode: Mode, approve: Approver | None) -> str | None:
    """Why this call may not run, whatever `approve` would say."""
    if tool.run is None:
        return f"{tool.name} is not connected, so it cannot run."
    if problem := argument_problem(tool.schema, arguments):
        return f"The arguments do not fit the schema of {tool.name}: {problem}"
    if tool.read_only or mode is Mode.AUTO:
        return None
    if mode is Mode.PLAN:
        return f"Refused: {tool.name} is not read-only, and the mode is plan."
    return None if approve else not_approved(tool)


def not_approved(tool: AgentTool) -> str:
    return f"Refused: {tool.name} is not read-only, and the user did not approve this call."


def argument_problem(schema: Json, arguments: Any) -> str | None:
    from jsonschema import Draft202012Validator
    from jsonschema.exceptions import best_match
    from jsonschema.validators import validator_for
    from referencing import Registry

    try:
        # With an empty registry, a `$ref` to a URL is never fetched.
        validator = validator_for(schema, Draft202012Validator)(schema, registry=Registry())
        error = best_match(validator.iter_errors(arguments))
    except Exception as broken:  # a server's schema can be wrong in any way, and then nothing may run
        return f"the schema itself cannot be used ({type(broken).__name__})"
    return None if error is None else f"{error.message} (at {error.json_path})"
