"""Plugs the user's MCP clients into a workspace's saved tool lists."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from cache_harness.compiler.tools import AgentTool
from cache_harness.core.errors import UserError
from cache_harness.core.messages import Json

McpClient = Callable[[str, Json], Any]  # a tool's name and its arguments, as in `ClientSession.call_tool`


def connect(tools: Sequence[AgentTool], clients: Mapping[str, McpClient]) -> list[AgentTool]:
    if unknown := sorted(clients.keys() - {tool.server for tool in tools}):
        fix = f"Save its `tools/list` result as mcp/{unknown[0]}.json."
        raise UserError(f"the workspace has no tools of the MCP server {unknown[0]!r}", fix=fix)
    return [
        replace(tool, run=partial(_call, clients[tool.server], tool.name)) if tool.server in clients else tool
        for tool in tools
    ]


def read_result(output: Any) -> tuple[Any, bool]:
    """What a `tools/call` result says, and whether it is an error. Anything else passes as it is."""
    if not (isinstance(output, dict) and isinstance(output.get("content"), list)):
        return output, False
    parts: list[Json] = [part if isinstance(part, dict) else {"text": str(part)} for part in output["content"]]
    texts = [(part.get("resource") or part).get("text", f"({part.get('type')} not shown)") for part in parts]
    return "\n".join(texts) or output.get("structuredContent", ""), bool(output.get("isError"))


def _call(client: McpClient, name: str, /, **arguments: Any) -> Any:
    return client(name, arguments)
