"""The compiler: one agent's Tier 1, and the policy that turns a history into a provider's request."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

import msgspec

from cache_harness.analysis.breakdown import breakdown
from cache_harness.caches.placement import place_breakpoints
from cache_harness.compiler.budget import Budget
from cache_harness.compiler.catalogue import Catalogue
from cache_harness.compiler.contributions import CacheDirective, CacheTtl, Contribution, Layer
from cache_harness.compiler.gateways import Gateways
from cache_harness.compiler.index import index_parts
from cache_harness.compiler.mcp import McpClient, connect
from cache_harness.compiler.meter import Meter
from cache_harness.compiler.packing import Item, pack
from cache_harness.compiler.prefix import compile_prefix, declare
from cache_harness.compiler.privacy import Privacy
from cache_harness.compiler.repo_map import RepoMap
from cache_harness.compiler.tools import AgentTool
from cache_harness.compiler.workspace import Workspace
from cache_harness.core.errors import UserError, unknown_choice
from cache_harness.core.home import derive, load_key
from cache_harness.core.messages import Breakpoint, Json, Request
from cache_harness.core.models import Model
from cache_harness.core.redaction import Redactor
from cache_harness.core.sections import tagged
from cache_harness.providers.registry import find_provider

_TAGGED_SECTIONS = ("tools", "instructions", "skills", "memory", "mcp", "repo_map")
_FRAME_TOKENS = 8  # allowed for each contribution's separator and message frame


@dataclass(frozen=True)
class Tenant:
    """Whose cache a request may share. Replicas must agree on it, and on the key."""

    account: str = ""
    workspace: str | None = None  # by default, the workspace's real path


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
        budget: Budget | None = None,
        ttl: CacheTtl | None = None,
        native_loading: bool = False,
        max_output_tokens: int = 4096,
        redactor: Redactor | Literal[False] | None = None,
        tenant: Tenant | None = None,
        key: str | bytes | None = None,
    ) -> None:
        workspace, secret = workspace or Workspace(), load_key(key)
        self.provider = find_provider(provider)
        self.model = model if isinstance(model, Model) else self.provider.model(model)
        if native_loading and not self.model.deferred_tools:
            raise UserError(f"{self.model.name} cannot defer tools itself", fix="Leave `native_loading` off.")
        self.budget = budget or Budget()
        self.max_output_tokens = max_output_tokens
        self.meter = Meter(self.provider, self.model)
        self.privacy = Privacy(Redactor(secret) if redactor is None else redactor or None)
        self.cache_key = _cache_key(secret, tenant or Tenant(), workspace)
        self._directive = CacheDirective(cacheable=True, ttl=ttl)

        reachable = [*tools, *connect(workspace.mcp_tools, mcp or {})]
        is_declared = [native_loading or not tool.deferred for tool in reachable]
        reachable = [self.privacy.tool(t) if sent else t for t, sent in zip(reachable, is_declared, strict=True)]
        self.catalogue = Catalogue(workspace.skills, workspace.memories, reachable)
        draw_map = None
        if self.budget.repo_map and workspace.root:
            draw_map = partial(RepoMap(workspace.root).render, self.budget.repo_map, self.meter.count)
        self.gateways = Gateways(self.catalogue, native_loading, draw_map)

        declared = declare([*(t for t in reachable if native_loading or not t.deferred), *self.gateways.tools])
        admitted = list(map(self.privacy.contribution, contributions))
        self.opening = [each for each in admitted if each.layer.volatile]
        items = [
            *self._own_items(system, workspace.instructions, draw_map() if draw_map else ""),
            *(Item.of(_in_its_section(each)) for each in admitted if not each.layer.volatile),
        ]
        fixed_tokens = {name: size.tokens for name, size in breakdown(self.meter.tier_1(declared, ())).items()}
        packed, self.omissions = pack(items, fixed_tokens, self.budget, self._contribution_tokens)
        self.prefix = compile_prefix(declared, [*packed, *self.opening])

    def mark(self, request: Request) -> Request:
        """Add the tools' and the history's markers to those of the cached regions."""
        loaded = sum(not tool.deferred for tool in request.tools)
        stable = [Breakpoint("tools", loaded - 1)] if loaded else []
        stable += request.breakpoints
        points = place_breakpoints(self.model, stable, request.messages, bool(self._directive.rank))
        return msgspec.structs.replace(request, breakpoints=points)

    def render(self, request: Request) -> Json:
        return self.provider.api.render(request, self.model)

    def _own_items(self, system: str, instructions: str, repo_map: str) -> Iterator[Item]:
        redact = self.privacy.redact
        yield Item(Contribution("system", Layer.SYSTEM, redact(system), self._directive))
        parts = [("instructions", [instructions]), *index_parts(self.catalogue, redact), ("repo_map", [repo_map, ""])]
        for section, forms in parts:
            text, *shorter = (form and tagged(section, redact(form)) for form in forms)
            is_index = section not in ("instructions", "repo_map")
            name = f"the {section} index" if is_index else section
            yield Item(Contribution(name, Layer.INDEX, text, self._directive, section=section), shorter, is_index)

    def _contribution_tokens(self, text: str) -> int:
        return self.meter.count(text) + _FRAME_TOKENS if text else 0


def _in_its_section(contribution: Contribution) -> Contribution:
    """Tagged, so that a report counts it where its budget does."""
    if contribution.section == "system" or not contribution.text.strip():
        return contribution
    if contribution.section not in _TAGGED_SECTIONS:
        raise unknown_choice("section", contribution.section, ("system", *_TAGGED_SECTIONS))
    return replace(contribution, text=tagged(contribution.section, contribution.text))


def _cache_key(key: bytes, tenant: Tenant, workspace: Workspace) -> str:
    """OpenAI's `prompt_cache_key` and vLLM's `cache_salt`."""
    place = str(workspace.root.resolve()) if workspace.root else ""
    return derive(key, "cache scope", tenant.account, place if tenant.workspace is None else tenant.workspace)[:48]
