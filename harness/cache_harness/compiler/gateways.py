"""The fixed tools through which a model reaches Tier 2, so that no load changes the tool list."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import msgspec

from cache_harness.compiler.catalogue import Catalogue, search
from cache_harness.compiler.tools import AgentTool, argument_problem, object_schema, wire_name
from cache_harness.compiler.workspace import Note
from cache_harness.core.messages import Json, ToolCall, ToolResult
from cache_harness.core.sections import tagged

SEARCH, SKILL, RECALL, READ_MORE, REPO_MAP = "tool_search", "skill", "recall", "read_more", "repo_map"

_SHARED_GATEWAY = "tool_call"
_MATCHES_SHOWN = 5
_MOST_SERVER_GATEWAYS = 12  # past this, all servers share one, so that the tool list stops growing


@dataclass(frozen=True)
class Invocation:
    """The real tool behind a call."""

    tool: AgentTool
    arguments: Json

    def run(self) -> Any:
        assert self.tool.run is not None
        return self.tool.run(**self.arguments)


@dataclass(frozen=True)
class Load:
    """A skill, a note or schemas, which should outlast a compaction."""

    name: str
    text: str


class Gateways:
    def __init__(self, catalogue: Catalogue, native_loading: bool, draw_map: Callable[..., str] | None) -> None:
        self._catalogue, self._native_loading, self._draw_map = catalogue, native_loading, draw_map
        names = [wire_name(server or "tool", "_call") for server in catalogue.servers]
        self._is_shared = len(names) > _MOST_SERVER_GATEWAYS or len(set(names)) < len(names)
        # With the provider's own deferred loading, a found tool is called by its name.
        self._behind = {} if native_loading else {self.address(tool): tool for tool in catalogue.deferred}
        self.tools = list(self._declare())
        self._by_name = {tool.name: tool for tool in self.tools}

    def address(self, tool: AgentTool) -> tuple[str, str]:
        """The gateway of a deferred tool, and its name there."""
        if self._is_shared or not tool.server:
            return _SHARED_GATEWAY, tool.full_name
        return wire_name(tool.server, "_call"), tool.name

    def route(self, call: ToolCall) -> Invocation | Load | ToolResult:
        """Answer a load or a mistake at once; for anything else, say which tool is meant."""
        gateway = self._by_name.get(call.name)
        if gateway is None:
            if tool := self._catalogue.by_full_name.get(call.name):
                return Invocation(tool, call.arguments)
            return error_result(call, f"There is no tool named {call.name}.")
        if problem := argument_problem(gateway.schema, call.arguments):
            return error_result(call, f"The arguments do not fit the schema of {call.name}: {problem}")
        if call.name == SEARCH:
            return self._search_tools(call)
        if call.name == SKILL:
            return _load_note(call, self._catalogue.skills, "skills")
        if call.name == RECALL:
            return _load_note(call, self._catalogue.memories, "memory")
        if call.name in (READ_MORE, REPO_MAP):
            return Invocation(gateway, call.arguments)
        if tool := self._behind.get((call.name, call.arguments["name"])):
            return Invocation(tool, call.arguments.get("arguments", {}))
        return error_result(call, f"{call.name} has no tool named {call.arguments['name']}. Find it with {SEARCH}.")

    def _declare(self) -> Iterator[AgentTool]:
        catalogue, text = self._catalogue, {"type": "string"}
        if catalogue.deferred:
            description = "Get the schemas of deferred tools, by name or by words for what they do, before calling one."
            yield AgentTool(SEARCH, description, object_schema(1, query=text))
        for gateway, tool in {gateway: tool for (gateway, _), tool in self._behind.items()}.items():
            whose = "a deferred tool" if gateway == _SHARED_GATEWAY else f"a tool of the {tool.server} MCP server"
            schema = object_schema(1, name=text, arguments={"type": "object"})
            yield AgentTool(gateway, f"Call {whose}, with arguments that fit its schema.", schema)
        if catalogue.skills:
            description = "Load a skill by name before a task that it covers. Other words search the skills."
            yield AgentTool(SKILL, description, object_schema(1, name=text))
        if catalogue.memories:
            description = "Read a note of the project's memory by name. Other words search the notes."
            yield AgentTool(RECALL, description, object_schema(1, name=text))
        if catalogue.tools or catalogue.skills or catalogue.memories:
            schema = object_schema(2, result={"type": "integer"}, start={"type": "integer"})
            yield AgentTool(READ_MORE, "Read on in a tool result that was cut.", schema)
        if self._draw_map:
            texts = {"type": "array", "items": text}
            description = "Map the code around some files, or the symbols that match some words."
            yield AgentTool(
                REPO_MAP, description, object_schema(0, files=texts, words=texts), self._slice, read_only=True
            )

    def _slice(self, **focus: Any) -> str:
        assert self._draw_map is not None
        return tagged("repo_map", self._draw_map(files=focus.get("files", ()), words=focus.get("words", ())))

    def _search_tools(self, call: ToolCall) -> Load | ToolResult:
        query, deferred = call.arguments["query"].strip(), self._catalogue.deferred
        found = [tool for tool in deferred if query in (tool.name, tool.full_name)]
        found = found or search(deferred, query, _MATCHES_SHOWN)
        if not found:
            return error_result(call, "No deferred tool matches. Try other words.")
        names = ", ".join(tool.full_name for tool in found)
        if self._native_loading:
            return ToolResult(call.id, call.name, f"Loaded {names}.", reveals=tuple(t.declaration() for t in found))
        section = "mcp" if found[0].server else "tools"
        return Load(schema_load(names), tagged(section, "\n".join(map(self._schema_text, found))))

    def _schema_text(self, tool: AgentTool) -> str:
        gateway, name = self.address(tool)
        shown = {"call_with": gateway, "name": name, "description": tool.description}
        return msgspec.json.encode({**shown, "schema": tool.declaration().schema}).decode()


def schema_load(tool_names: str) -> str:
    return f"the schema of {tool_names}"


def error_result(call: ToolCall, text: str) -> ToolResult:
    return ToolResult(call.id, call.name, text, is_error=True)


def _load_note(call: ToolCall, notes: list[Note], section: str) -> Load | ToolResult:
    wanted = call.arguments["name"].strip()
    if note := next((note for note in notes if note.name == wanted), None):
        return Load(f"the {'skill' if section == 'skills' else 'memory'} {note.name}", tagged(section, note.body))
    matches = [f"- {note.name}: {note.description}" for note in search(notes, wanted, _MATCHES_SHOWN)]
    if not matches:
        return error_result(call, "Nothing matches. Try other words.")
    return ToolResult(call.id, call.name, "\n".join(["Call again with one of these names:", *matches]))
