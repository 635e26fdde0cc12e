"""The compiler: one agent's Tier 1, and the policy that turns a history into a provider's request."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import msgspec

from cache_harness.caches.placement import place_breakpoints
from cache_harness.compiler.catalogue import Catalogue
from cache_harness.compiler.contributions import CacheDirective, CacheTtl, Contribution, Layer
from cache_harness.compiler.gateways import Gateways
from cache_harness.compiler.index import index_parts
from cache_harness.compiler.prefix import compile_prefix
from cache_harness.compiler.tools import AgentTool
from cache_harness.compiler.workspace import Workspace
from cache_harness.core.errors import UserError
from cache_harness.core.messages import Breakpoint, Json, Request
from cache_harness.core.models import Model
from cache_harness.core.sections import tagged
from cache_harness.providers.registry import find_provider

McpClient = Callable[[str, Json], Any]  # a tool's name and its arguments


class Compiler:
    """Build one for an agent, and start any number of conversations on it."""

    def __init__(
        self,
        workspace: Workspace | None = None,
        *,
        provider: str = "anthropic",
        model: str | Model | None = None,
        system: str = "",
        contributions: Sequence[Contribution] = (),
        tools: Iterable[AgentTool] = (),
        mcp: Mapping[str, McpClient] | None = None,
        ttl: CacheTtl | None = None,
        native_loading: bool = False,
        max_output_tokens: int = 4096,
    ) -> None:
        workspace = _connect(workspace or Workspace(), mcp or {})
        self.provider = find_provider(provider)
        self.model = model if isinstance(model, Model) else self.provider.model(model)
        if native_loading and not self.model.deferred_tools:
            raise UserError(f"{self.model.name} cannot defer tools itself", fix="Leave `native_loading` off.")
        self.max_output_tokens = max_output_tokens
        self._directive = CacheDirective(cacheable=True, ttl=ttl)
        self.catalogue = Catalogue(workspace, tools)
        self.gateways = Gateways(self.catalogue, native_loading)

        index = [("instructions", workspace.instructions), *index_parts(self.catalogue)]
        stable = [
            Contribution("system", Layer.SYSTEM, system, self._directive),
            *(Contribution(name, Layer.INDEX, tagged(name, text), self._directive) for name, text in index if text),
        ]
        declared = [tool for tool in self.catalogue.tools if native_loading or not tool.deferred]
        self.prefix = compile_prefix([*declared, *self.gateways.tools], [*stable, *contributions])
        self.opening = [contribution for contribution in contributions if contribution.layer.volatile]

    def mark(self, request: Request) -> Request:
        """Add the tools' and the history's markers to those of the cached regions."""
        loaded = sum(not tool.deferred for tool in request.tools)
        stable = [Breakpoint("tools", loaded - 1)] if loaded else []
        stable += request.breakpoints
        points = place_breakpoints(self.model, stable, request.messages, bool(self._directive.rank))
        return msgspec.structs.replace(request, breakpoints=points)

    def render(self, request: Request) -> Json:
        return self.provider.api.render(request, self.model)


def _connect(workspace: Workspace, clients: Mapping[str, McpClient]) -> Workspace:
    if unknown := sorted(clients.keys() - {tool.server for tool in workspace.mcp_tools}):
        fix = f"Save its `tools/list` result as mcp/{unknown[0]}.json."
        raise UserError(f"the workspace has no tools of the MCP server {unknown[0]!r}", fix=fix)
    tools = [
        replace(tool, run=partial(_call_mcp, clients[tool.server], tool.name)) if tool.server in clients else tool
        for tool in workspace.mcp_tools
    ]
    return replace(workspace, mcp_tools=tuple(tools))


def _call_mcp(client: McpClient, name: str, /, **arguments: Any) -> Any:
    return client(name, arguments)
