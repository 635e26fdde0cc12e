"""Ways to lay out the same agent's context. All share one loop, task, tool results and marker policy."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from msgspec.structs import replace as changed

from cache_harness.compiler import AgentTool, CacheDirective, Compiler, Contribution, Layer, Workspace
from cache_harness.compiler.gateways import RECALL, SKILL
from cache_harness.core.messages import Message, Part, Request, ToolResult
from cache_harness.core.models import Model
from cache_harness.suite.persona import SYSTEM_PROMPT
from cache_harness.suite.scenario import Layout

TEST_KEY = "the bench's key, which is no secret"  # so that baselines are the same everywhere


def is_available(layout: Layout, model: Model) -> bool:
    return layout != "native" or model.deferred_tools


def build_compiler(
    layout: Layout, workspace: Workspace, tools: Sequence[AgentTool], model: Model, **options: Any
) -> Compiler:
    contributions = []
    if layout == "eager":
        # What a careful engineer does today: all schemas and memory up front, skills indexed, all cached.
        contributions = [
            Contribution(note.name, Layer.INDEX, note.body, CacheDirective(cacheable=True), section="memory")
            for note in workspace.memories
        ]
        tools = [replace(tool, deferred=False) for tool in (*tools, *workspace.mcp_tools)]
        workspace = replace(workspace, memories=(), mcp_tools=())
    return Compiler(
        workspace,
        # `mutating` turns each native load into an edit before it is sent, so any model can play it.
        model=changed(model, deferred_tools=True) if layout == "mutating" else model,
        system=SYSTEM_PROMPT,
        contributions=contributions,
        tools=tools,
        native_loading=layout in ("mutating", "native"),
        key=TEST_KEY,
        **options,
    )


def as_sent(layout: Layout, request: Request) -> Request:
    """`mutating` loads on demand by editing the tools or the system prompt."""
    if layout != "mutating":
        return request
    loaded = {tool.name: tool for result in results_of(request) for tool in result.reveals}.values()
    tools = [*(tool for tool in request.tools if not tool.deferred), *(changed(t, deferred=False) for t in loaded)]
    request = edit_results(changed(request, tools=tuple(tools)), lambda result: changed(result, reveals=()))
    return move_into_system(request, (SKILL, RECALL))


def move_into_system(request: Request, gateways: tuple[str, ...]) -> Request:
    """Put what `gateways` loaded at the end of the system prompt, where it costs the least."""
    bodies = [result.text for result in results_of(request) if result.name in gateways]
    moved = edit_results(request, lambda result: changed(result, text="Loaded.") if result.name in gateways else result)
    return add_to_system(moved, *bodies)


def add_to_system(request: Request, *texts: str) -> Request:
    return changed(request, system=(*request.system[:-1], "\n\n".join([request.system[-1], *texts])))


def results_of(request: Request) -> list[ToolResult]:
    return [result for message in request.messages for result in message.tool_results]


def edit_results(request: Request, edit: Callable[[ToolResult], Part]) -> Request:
    def edited(message: Message) -> Message:
        return changed(message, parts=tuple(edit(p) if isinstance(p, ToolResult) else p for p in message.parts))

    return changed(request, messages=tuple(map(edited, request.messages)))
