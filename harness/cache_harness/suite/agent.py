"""The simulated agent: a real loop on the compiler, with the model's replies taken from a script."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import msgspec
from msgspec.structs import replace as changed

from cache_harness.compiler import AgentTool, Conversation, Note, Workspace, load_workspace
from cache_harness.compiler.conversation import State
from cache_harness.compiler.gateways import RECALL, SEARCH, SKILL, call_gateway
from cache_harness.core.call import Call, split_body
from cache_harness.core.errors import unknown_choice
from cache_harness.core.messages import Json, Message, Text, ToolCall
from cache_harness.core.models import Model
from cache_harness.suite import layouts, persona
from cache_harness.suite.faults import FAULTS, Situation
from cache_harness.suite.material import Material, example_of, key_of
from cache_harness.suite.scenario import Layout, Step, seconds_of
from cache_harness.suite.trace import Moment, Needed, Sent

START_TIME = 1_799_053_200  # a Monday, at nine
SECONDS_PER_CALL = 8


@dataclass(frozen=True)
class Job:
    """One conversation to play."""

    steps: list[Step]
    workspace: Workspace
    layout: Layout
    provider: str
    model: Model
    fault: str | None = None

    def with_workspace_reloaded(self) -> "Job":
        return replace(self, workspace=load_workspace(self.workspace.root)) if self.workspace.root else self


@dataclass
class Progress:
    """How far a job has got. It is all that survives a restart."""

    step: int = 0
    call: int = 0
    turn: int = 0
    time: float = START_TIME
    files_read: int = 0
    loaded: list[tuple[str, str]] = field(default_factory=list)  # from the workspace, by kind and name
    searched: list[str] = field(default_factory=list)
    not_covered: list[str] = field(default_factory=list)
    needed: tuple[Needed, ...] = ()
    labels: list[str] = field(default_factory=list)
    may_miss: bool = False
    conversation: State | None = None


class Agent:
    def __init__(self, job: Job, progress: Progress) -> None:
        self._job, self._progress = job, progress
        self._fault = FAULTS.get(job.fault or "")
        self._material = Material(job.workspace)
        self._scripted_result: str | None = None
        self._writes: list[str] = []
        workspace = replace(job.workspace, mcp_tools=tuple(map(self._scripted, job.workspace.mcp_tools)))
        tools = list(map(self._scripted, persona.TOOLS))
        self._compiler = layouts.build_compiler(job.layout, workspace, tools, job.provider, job.model)
        # After a restart Tier 1 is compiled afresh: whether it comes out the same is the test.
        state = progress.conversation and changed(progress.conversation, prefix=self._compiler.prefix)
        self._conversation = Conversation(self._compiler, approve=lambda *_: True, state=state)
        progress.conversation = self._conversation.state

    def play(self) -> Iterator[Sent]:
        """Play up to the next restart, or to the end."""
        progress, steps = self._progress, self._job.steps
        while progress.step < len(steps):
            step = steps[progress.step]
            progress.step += 1
            if step.restart:
                progress.labels.append("restart")
                return
            if step.say:
                yield self._exchange(Message("assistant", (Text(str(step.say)),)))
            elif step.call:
                yield from self._call_step(step)
            elif step.load:
                yield from self._load_step(step)
            else:
                self._act(step)

    def _act(self, step: Step) -> None:
        progress = self._progress
        if step.user:
            progress.turn += 1
            self._conversation.user(str(step.user))
            progress.needed += (Needed("the task", str(step.user)),) if progress.turn == 1 else ()
        elif step.mode:
            self._conversation.set_mode(step.mode)
            progress.labels.append(f"{step.mode} mode")
        elif step.wait is not None:
            progress.time += seconds_of(step.wait)
            progress.may_miss |= bool(step.expires)
            progress.labels += ["long wait"] if step.expires and seconds_of(step.wait) >= 300 else []

    def _call_step(self, step: Step) -> Iterator[Sent]:
        tools = self._compiler.catalogue.tools
        tool = next((tool for tool in tools if step.call in (tool.full_name, tool.name)), None)
        if tool is None:
            raise unknown_choice("tool", str(step.call), [tool.name for tool in tools][:40])
        picks_file = tool.name == "read_file" and step.arguments is None and step.result is None
        if picks_file and not self._material.files:
            self._progress.not_covered.append("call: read_file")
        elif picks_file:
            yield from self._use(tool, [{"path": self._next_file()} for _ in range(step.times or 1)], None)
        else:
            yield from self._use(tool, [_arguments(step, tool)] * (step.times or 1), step.result)

    def _load_step(self, step: Step) -> Iterator[Sent]:
        progress = self._progress
        picked = self._material.pick(step, progress.loaded)
        if picked is None:
            progress.not_covered.append(f"load: {step.load}" + (f" {step.name}" if step.name else ""))
            return
        kind, item = picked
        progress.loaded.append((kind, key_of(item)))
        if isinstance(item, Note):
            if kind == "skill" or self._compiler.catalogue.memories:  # eager has its memory up front
                yield self._reply_with(SKILL if kind == "skill" else RECALL, [{"name": item.name}])
                progress.labels.append(f"{kind} load")
            progress.needed += (Needed(f"the {kind} {item.name}", item.body),)
        else:
            tool = self._compiler.catalogue.by_full_name[item.full_name]
            yield from self._use(tool, [_arguments(step, tool)], step.result)

    def _use(self, tool: AgentTool, arguments: list[Json], result: str | None) -> Iterator[Sent]:
        """Call `tool` as this layout must: a deferred one is looked up first, and may be behind a gateway."""
        name, progress = tool.full_name, self._progress
        if tool.deferred and name not in progress.searched:
            yield self._reply_with(SEARCH, [{"query": name}])
            progress.searched.append(name)
            progress.labels.append("MCP load" if tool.server else "tool load")
        if tool.deferred and self._job.layout == "lean":
            name = call_gateway(tool.server)
            arguments = [{"name": tool.name, "arguments": each} for each in arguments]
        self._scripted_result = result
        yield self._reply_with(name, arguments)

    def _reply_with(self, name: str, arguments: list[Json]) -> Sent:
        ids = [f"call_{self._progress.call:04}_{index}" for index in range(len(arguments))]
        return self._exchange(Message("assistant", tuple(map(ToolCall, ids, [name] * len(ids), arguments))))

    def _exchange(self, reply: Message) -> Sent:
        """Send the next request, and take `reply` as the model's answer."""
        job, progress, compiler = self._job, self._progress, self._compiler
        mode = self._conversation.state.mode
        request = layouts.as_sent(job.layout, self._conversation.request())
        if self._fault:
            situation = Situation(progress.call, progress.time, mode, compiler.catalogue)
            request = self._fault.edit_request(request, situation)
        keeps_markers = self._fault is None or self._fault.keeps_markers
        request = compiler.mark(request) if keeps_markers else changed(request, breakpoints=())
        call = Call(
            body=split_body(compiler.render(request)),
            url=compiler.provider.url(job.model.name),
            time=progress.time,
            response=compiler.provider.api.render_reply(reply, job.model.name, f"{progress.call:04}"),
        )
        self._writes = []
        self._conversation.receive(reply)
        moment = Moment(
            turn=progress.turn,
            label=", ".join(progress.labels),
            mode=mode,
            may_miss=progress.may_miss,
            needed=progress.needed,
            writes=tuple(self._writes),
        )
        progress.call, progress.time = progress.call + 1, progress.time + SECONDS_PER_CALL
        progress.labels, progress.may_miss = [], False
        return Sent(call, moment)

    def _next_file(self) -> str:
        paths = list(self._material.files)
        self._progress.files_read += 1
        return paths[(self._progress.files_read - 1) % len(paths)]

    def _scripted(self, tool: AgentTool) -> AgentTool:
        scripted = replace(tool, run=partial(self._run, tool))
        return self._fault.edit_tool(scripted) if self._fault else scripted

    def _run(self, tool: AgentTool, /, **arguments: Any) -> str:
        if not tool.read_only:
            self._writes.append(tool.name)
        if self._scripted_result is not None:
            return self._scripted_result
        if tool.name == "read_file" and not tool.server:
            return self._material.files.get(arguments["path"], "No such file.")
        return msgspec.json.encode({"ok": True, "arguments": arguments}).decode()


def _arguments(step: Step, tool: AgentTool) -> Json:
    return example_of(tool.schema) if step.arguments is None else step.arguments
