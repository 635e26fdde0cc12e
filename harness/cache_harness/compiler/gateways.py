"""The fixed tools through which a model reaches Tier 2, so that no load changes the tool list."""

from dataclasses import dataclass

import msgspec

from cache_harness.compiler.catalogue import Catalogue, search
from cache_harness.compiler.tools import AgentTool, argument_problem, wire_name
from cache_harness.compiler.workspace import Note
from cache_harness.core.messages import Json, ToolCall, ToolResult
from cache_harness.core.sections import tagged

SEARCH, SKILL, RECALL = "tool_search", "skill", "recall"
_MATCHES_SHOWN = 5


@dataclass(frozen=True)
class Invocation:
    """The real tool behind a call."""

    tool: AgentTool
    arguments: Json


def call_gateway(server: str) -> str:
    return f"{wire_name(server) or 'tool'}_call"


class Gateways:
    def __init__(self, catalogue: Catalogue, native_loading: bool) -> None:
        self._catalogue = catalogue
        self._native_loading = native_loading
        # With the provider's own deferred loading, a found tool is called by its name.
        self._servers = {} if native_loading else {call_gateway(server): server for server in catalogue.servers}
        self.tools = self._declare()
        self._schemas = {tool.name: tool.schema for tool in self.tools}

    def route(self, call: ToolCall) -> Invocation | ToolResult:
        """Answer a load or a mistake at once; for anything else, say which tool is meant."""
        if tool := self._catalogue.by_full_name.get(call.name):
            return Invocation(tool, call.arguments)
        if call.name not in self._schemas:
            return error_result(call, f"There is no tool named {call.name}.")
        if problem := argument_problem(self._schemas[call.name], call.arguments):
            return error_result(call, f"The arguments do not fit the schema of {call.name}: {problem}")
        if call.name == SEARCH:
            return self._search_tools(call)
        if call.name == SKILL:
            return _load_note(call, self._catalogue.skills, "skills")
        if call.name == RECALL:
            return _load_note(call, self._catalogue.memories, "memory")
        wanted = (self._servers[call.name], call.arguments["name"])
        tool = next((tool for tool in self._catalogue.deferred if (tool.server, tool.name) == wanted), None)
        if tool is None:
            return error_result(call, f"{call.name} has no tool named {wanted[1]}. Find it with {SEARCH}.")
        return Invocation(tool, call.arguments.get("arguments", {}))

    def _declare(self) -> list[AgentTool]:
        catalogue, tools = self._catalogue, []
        if catalogue.deferred:
            description = "Get the schemas of deferred tools. Do this before you first call one."
            tools.append(_lookup_tool(SEARCH, description, "query", "A tool's name, or words for what it does."))
        for gateway, server in self._servers.items():
            whose = f"a tool of the {server} MCP server" if server else "a deferred tool"
            properties = {"name": {"type": "string"}, "arguments": {"type": "object"}}
            schema = {"type": "object", "properties": properties, "required": ["name"]}
            tools.append(AgentTool(gateway, f"Call {whose}, with arguments that fit its schema.", schema))
        if catalogue.skills:
            description = "Load a skill's instructions. Do this before you start a task that it covers."
            tools.append(_lookup_tool(SKILL, description, "name", "The skill's name, or words to search for."))
        if catalogue.memories:
            description = "Read a note from the project's memory."
            tools.append(_lookup_tool(RECALL, description, "name", "The note's name, or words to search for."))
        return tools

    def _search_tools(self, call: ToolCall) -> ToolResult:
        query, deferred = call.arguments["query"].strip(), self._catalogue.deferred
        found = [tool for tool in deferred if query in (tool.name, tool.full_name)]
        found = found or search(deferred, query, _MATCHES_SHOWN)
        if not found:
            return error_result(call, "No deferred tool matches. Try other words.")
        if self._native_loading:
            text = f"Loaded {', '.join(tool.full_name for tool in found)}."
            return ToolResult(call.id, call.name, text, reveals=tuple(tool.declaration() for tool in found))
        section = "mcp" if found[0].server else "tools"
        return ToolResult(call.id, call.name, tagged(section, "\n".join(map(schema_text, found))))


def schema_text(tool: AgentTool) -> str:
    shown = {
        "call_with": call_gateway(tool.server),
        "name": tool.name,
        "description": tool.description,
        "schema": tool.declaration().schema,
    }
    return msgspec.json.encode(shown).decode()


def error_result(call: ToolCall, text: str) -> ToolResult:
    return ToolResult(call.id, call.name, text, is_error=True)


def _lookup_tool(name: str, description: str, parameter: str, hint: str) -> AgentTool:
    properties = {parameter: {"type": "string", "description": hint}}
    return AgentTool(name, description, {"type": "object", "properties": properties, "required": [parameter]})


def _load_note(call: ToolCall, notes: list[Note], section: str) -> ToolResult:
    wanted = call.arguments["name"].strip()
    if note := next((note for note in notes if note.name == wanted), None):
        return ToolResult(call.id, call.name, tagged(section, note.body))
    matches = [f"- {note.name}: {note.description}" for note in search(notes, wanted, _MATCHES_SHOWN)]
    if not matches:
        return error_result(call, "Nothing matches. Try other words.")
    return ToolResult(call.id, call.name, "\n".join(["Call again with one of these names:", *matches]))
