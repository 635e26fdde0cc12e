"""The simulated agent: a real loop on the compiler, with the model's replies taken from a script."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import msgspec
from msgspec.structs import replace as changed

from cache_harness.compiler import AgentTool, Contribution, Conversation, Kind, Layer, Note, Tenant
from cache_harness.compiler.gateways import RECALL, REPO_MAP, SEARCH, SKILL, schema_load
from cache_harness.core.call import Call, split_body
from cache_harness.core.errors import UserError, unknown_choice
from cache_harness.core.examples import example_of
from cache_harness.core.messages import Json, Message, Text, ToolCall
from cache_harness.core.redaction import Redactor
from cache_harness.suite import layouts, persona
from cache_harness.suite.faults import FAULTS, NO_FAULT, Situation
from cache_harness.suite.job import SECONDS_PER_CALL, Job, Progress
from cache_harness.suite.material import Material, key_of
from cache_harness.suite.scenario import Step, seconds_of
from cache_harness.suite.trace import Moment, Named, Sent

# What `{secret}` stands for in a step. It is made up, and put together here so that no scanner takes it for a leak.
PLANTED_SECRET = "sk-ant-" + "api03-" + "Zq7vK2mX9cLw4RbT8nYd3HsF6jGp1AeU5oVi0-" * 2 + "Mk3xW8tQ2bN7rC5yJAA"
_OPENING_CHARACTERS = 40


class _MissesPlantedSecret(Redactor):
    """A workspace's real secrets stay hidden even under a fault, since the requests are written to a log."""

    def redact(self, text: str) -> str:
        return PLANTED_SECRET.join(map(super().redact, text.split(PLANTED_SECRET)))


class Agent:
    def __init__(self, job: Job, progress: Progress) -> None:
        self._job, self._progress = job, progress
        self._fault = FAULTS.get(job.fault or "", NO_FAULT)
        self._material = Material(job.workspace)
        self._scripted_result: str | None = None
        self._writes: list[str] = []
        # A fault may declare one of them read-only.
        self._writing_tools = {t.full_name for t in (*persona.TOOLS, *job.workspace.mcp_tools) if not t.read_only}
        workspace = replace(job.workspace, mcp_tools=tuple(map(self._scripted, job.workspace.mcp_tools)))
        tools = list(map(self._scripted, persona.TOOLS))
        self._compiler = layouts.build_compiler(
            job.layout,
            workspace,
            tools,
            job.model,
            provider=job.provider,
            budget=job.budget,
            tenant=Tenant(workspace=job.tenant),
            redactor=_MissesPlantedSecret(layouts.TEST_KEY.encode()) if self._fault.misses_secret else None,
        )
        # After a restart Tier 1 is compiled afresh: whether it comes out the same is the test.
        state = progress.conversation and changed(progress.conversation, prefix=self._compiler.prefix)
        self._conversation = Conversation(self._compiler, approve=lambda *_: True, state=state)

    def play(self) -> Iterator[Sent]:
        """Play up to the next restart, or to the end."""
        progress, steps = self._progress, self._job.steps
        while progress.step < len(steps):
            step = steps[progress.step]
            progress.step += 1
            if step.restart:
                progress.labels.append("restart")
                progress.conversation = self._conversation.state
                return
            if step.say:
                yield self._exchange(Message("assistant", (Text(str(step.say)),)))
            elif step.call:
                yield from self._call_step(step)
            elif step.load == "map":
                yield from self._map_step(step)
            elif step.load:
                yield from self._load_step(step)
            else:
                self._act(step)

    def _act(self, step: Step) -> None:
        progress = self._progress
        if step.user:
            progress.turn += 1
            text = self._planted(str(step.user))
            self._conversation.user(text)
            if progress.turn == 1:
                self._need("the task", text)
        elif step.pin:
            self._conversation.pin(step.pin)
            self._need("a pinned fact", step.pin)
        elif step.compact:
            self._conversation.compact()
        elif text := step.sponsored or step.telemetry or "":
            self._offer(Kind.SPONSORED if step.sponsored else Kind.TELEMETRY, text)
        elif step.mode:
            self._conversation.set_mode(step.mode)
            progress.labels.append(f"{step.mode} mode")
        elif step.wait is not None:
            progress.time += seconds_of(step.wait)
            progress.may_miss |= bool(step.expires)
            progress.labels += ["long wait"] if step.expires and seconds_of(step.wait) >= 300 else []

    def _need(self, what: str, text: str) -> None:
        text = self._compiler.privacy.redact(text)
        is_cut = any(omission.what == f"the end of {what}" for omission in self._conversation.omissions)
        self._progress.needed += (Named(what, text[:_OPENING_CHARACTERS] if is_cut else text),)

    def _planted(self, text: str) -> str:
        secret = Named("secret", PLANTED_SECRET)
        if "{secret}" in text and secret not in self._progress.private:
            self._progress.private += (secret,)
        return text.replace("{secret}", PLANTED_SECRET)

    def _offer(self, kind: Kind, text: str) -> None:
        self._progress.private += (Named(kind, text),)
        with suppress(UserError):  # whether it was refused is judged on the wire
            self._conversation.add(self._fault.edit_contribution(Contribution(kind, Layer.TURN, text, kind=kind)))

    def _map_step(self, step: Step) -> Iterator[Sent]:
        if not self._job.budget.repo_map:
            raise UserError("there is no repo map to take a slice of", fix="Add `budget: {repo_map: 1000}`.")
        yield self._reply_with(REPO_MAP, [step.arguments or {"files": list(self._material.files)[-1:]}])
        self._progress.labels.append("map slice")

    def _call_step(self, step: Step) -> Iterator[Sent]:
        tools = self._compiler.catalogue.tools
        by_name = {tool.name: tool for tool in reversed(tools)} | self._compiler.catalogue.by_full_name
        tool = by_name.get(str(step.call))  # the agent's own `read_file` comes before a server's
        if tool is None:
            raise unknown_choice("tool", str(step.call), [tool.name for tool in tools][:40])
        picks_file = tool.full_name == "read_file" and step.arguments is None and step.result is None
        if picks_file and not self._material.files:
            self._progress.not_covered.append("call: read_file")
        elif picks_file:
            yield from self._use(tool, [{"path": self._next_file()} for _ in range(step.times or 1)], None)
        else:
            yield from self._use(tool, [self._arguments(step, tool)] * (step.times or 1), step.result)

    def _load_step(self, step: Step) -> Iterator[Sent]:
        progress = self._progress
        picked = self._material.pick(step, progress.loaded)
        if picked is None and step.name and not self._job.is_workspace_borrowed:
            raise unknown_choice(f"{step.load} to load", step.name, self._material.names(step)[:40])
        if picked is None:
            progress.not_covered.append(f"load: {step.load}" + (f" {step.name}" if step.name else ""))
            return
        kind, item = picked
        progress.loaded.append((kind, key_of(item)))
        if isinstance(item, Note):
            if kind == "skill" or self._compiler.catalogue.memories:  # eager has its memory up front
                yield self._reply_with(SKILL if kind == "skill" else RECALL, [{"name": item.name}])
                progress.labels.append(f"{kind} load")
            self._need(f"the {kind} {item.name}", item.body)
        else:
            tool = self._compiler.catalogue.by_full_name[item.full_name]
            yield from self._use(tool, [self._arguments(step, tool)], step.result)

    def _use(self, tool: AgentTool, arguments: list[Json], result: str | None) -> Iterator[Sent]:
        """Call `tool` as this layout must: a deferred one is looked up first, and may be behind a gateway."""
        name, progress = tool.full_name, self._progress
        if tool.deferred and name not in progress.searched:
            yield self._reply_with(SEARCH, [{"query": name}])
            progress.searched.append(name)
            progress.labels.append("MCP load" if tool.server else "tool load")
        if tool.deferred and self._job.layout == "lean":
            name, inner_name = self._compiler.gateways.address(tool)
            arguments = [{"name": inner_name, "arguments": each} for each in arguments]
        self._scripted_result = result and self._planted(result)
        sent = self._reply_with(name, arguments)
        yield Sent(sent.call, replace(sent.moment, asks_to_write=tool.full_name in self._writing_tools))

    def _reply_with(self, name: str, arguments: list[Json]) -> Sent:
        ids = [f"call_{self._progress.call:04}_{index}" for index in range(len(arguments))]
        return self._exchange(Message("assistant", tuple(map(ToolCall, ids, [name] * len(ids), arguments))))

    def _exchange(self, reply: Message) -> Sent:
        """Send the next request, and take `reply` as the model's answer."""
        job, progress, compiler = self._job, self._progress, self._compiler
        request = layouts.as_sent(job.layout, self._conversation.request())
        state = self._conversation.state
        compacted, progress.compactions = state.compactions > progress.compactions, state.compactions
        if compacted:
            progress.labels.append("compaction")
            # A body is no longer needed once the model has been told to load it again.
            unloaded = {omission.what for omission in state.omissions} - state.loads.keys()
            progress.needed = tuple(needed for needed in progress.needed if needed.what not in unloaded)
            progress.searched = [name for name in progress.searched if schema_load(name) not in unloaded]
        request = self._fault.edit_request(request, Situation(progress.call, progress.time, state, compiler.catalogue))
        request = compiler.mark(request) if self._fault.keeps_markers else changed(request, breakpoints=())
        call = Call(
            body=split_body(compiler.render(request)),
            url=compiler.provider.url(job.model.name),
            time=progress.time,
            response=compiler.provider.api.render_reply(reply, job.model.name, f"{progress.call:04}"),
        )
        self._writes, private = [], progress.private
        self._conversation.receive(reply)
        moment = Moment(
            turn=progress.turn,
            label=", ".join(progress.labels),
            mode=state.mode,
            may_miss=progress.may_miss,
            may_break=compacted,
            needed=progress.needed,
            private=private,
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
        return self._fault.edit_tool(replace(tool, run=partial(self._run, tool)))

    def _run(self, tool: AgentTool, /, **arguments: Any) -> str:
        if not tool.read_only:
            self._writes.append(tool.name)
        if self._scripted_result is not None:
            return self._scripted_result
        if tool.name == "read_file" and not tool.server:
            return self._material.opening(arguments["path"], self._compiler.privacy.redact)
        return msgspec.json.encode({"ok": True, "arguments": arguments}).decode()

    def _arguments(self, step: Step, tool: AgentTool) -> Json:
        """A model only ever sees the redacted schema, so it cannot repeat a secret from its examples."""
        if step.arguments is not None:
            return step.arguments
        example = example_of(self._compiler.privacy.tool(tool).schema)
        return example if isinstance(example, dict) else {}
