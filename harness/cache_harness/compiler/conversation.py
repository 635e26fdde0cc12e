"""An append-only conversation: each request is the one before, and more."""

from typing import Any, Self

import msgspec

from cache_harness.compiler.budget import BudgetError, Omission
from cache_harness.compiler.compaction import LEAST_TOKENS, Summariser, compacted, outline
from cache_harness.compiler.compiler import Compiler
from cache_harness.compiler.contributions import Contribution
from cache_harness.compiler.gateways import error_result
from cache_harness.compiler.handles import Handles
from cache_harness.compiler.regions import RegionRow, plan_regions
from cache_harness.compiler.results import ToolRunner
from cache_harness.compiler.state import State, decode_state
from cache_harness.compiler.tools import Approver, Mode
from cache_harness.core.errors import UserError
from cache_harness.core.messages import Json, Message, Request, Text, ToolResult
from cache_harness.core.prompt import Prompt
from cache_harness.providers.sdk import wire_response
from cache_harness.providers.usage import usage_in

_LEAST_RESULT_TOKENS = 16  # or `read_more` would never get on


class Conversation:
    def __init__(
        self,
        compiler: Compiler,
        *,
        mode: Mode | str | None = None,
        approve: Approver | None = None,
        summarise: Summariser = outline,
        handles: Handles | None = None,
        state: State | None = None,
    ) -> None:
        self.compiler = compiler
        self._approve, self._summarise = approve, summarise
        self._handles = handles if compiler.model.explicit_cache and compiler.provider.name == "gemini" else None
        self.state = state or State(provider=compiler.provider.name, prefix=compiler.prefix, mode=Mode.DEFAULT)
        self._tier_1_tokens = compiler.meter.tier_1(self.state.prefix.tools, self.state.prefix.system).tokens
        self._sizes: list[int] = []
        if state is None:
            self.state.mode = Mode(mode or Mode.DEFAULT)
            self._append(self.state.mode.instructions)
            for contribution in compiler.opening:
                self.add(contribution)
        elif mode:
            self.set_mode(mode)

    @classmethod
    def load(cls, compiler: Compiler, saved: str | bytes, **options: Any) -> Self:
        """Resume with the same bytes. Tier 1 is the saved one, even if the workspace has changed since."""
        state = decode_state(saved)
        if state.provider != compiler.provider.name:
            raise UserError(f"this conversation was held with {state.provider}", fix="Resume it on that provider.")
        return cls(compiler, state=state, **options)

    def save(self) -> str:
        """JSON that holds the redacted conversation, and no key, salt or secret."""
        return msgspec.json.encode(self.state).decode()

    def user(self, text: str) -> None:
        """Append the user's words. The first are the task, which no compaction drops."""
        if text := self._append(text):
            self.state.task, self.state.latest_ask = self.state.task or text, text

    def pin(self, fact: str) -> None:
        """Append a fact that no compaction drops."""
        if fact := self._append(fact):
            self.state.pinned.append(fact)

    def add(self, contribution: Contribution) -> None:
        """Append anything else, such as a reminder or the time. A required one is pinned."""
        admitted = self.compiler.privacy.contribution(contribution)
        plan_regions([RegionRow(admitted.id, admitted.layer, admitted.directive, admitted.text)])
        self.pin(admitted.text) if admitted.required else self._append(admitted.text)

    def set_mode(self, mode: Mode | str) -> None:
        if Mode(mode) is not self.state.mode:
            self.state.mode = Mode(mode)
            self.state.unsent.append(Text(self.state.mode.instructions))  # never refused: a compaction has room for it

    def arguments(self) -> Json:
        """The next request, as keyword arguments for the provider's official SDK."""
        return self.compiler.provider.sdk_arguments(self.body(), self.compiler.model.name)

    def body(self) -> Json:
        """The next request, as it goes on the wire."""
        request = self.compiler.mark(self.request())
        if self._handles:
            least = self.compiler.model.explicit_minimum_tokens
            request = self._handles.attach(request, self.state, self._tier_1_tokens, self._message_sizes(), least)
        return self.compiler.render(request)

    def prompt(self) -> Prompt:
        """The next request as the cache will see it, with its `tokens`, `prefix_hash` and `suffix_hash`."""
        return self.compiler.meter.prompt(self.compiler.mark(self.request()))

    def receive(self, response: Any) -> Message:
        """Append the SDK's response, run the tools that it calls, and append their results."""
        reply, runner = self._take(response)
        for call in reply.tool_calls:
            self.state.unsent.append(runner.run(call))
        return reply

    async def areceive(self, response: Any) -> Message:
        """`receive`, for tools and MCP clients that are asynchronous."""
        reply, runner = self._take(response)
        for call in reply.tool_calls:
            self.state.unsent.append(await runner.arun(call))
        return reply

    @property
    def omissions(self) -> list[Omission]:
        """Everything that was left out or cut short so far."""
        return [*self.compiler.omissions, *self.state.omissions]

    def compact(self) -> None:
        """Summarise the older history now. With a total budget, this happens by itself."""
        self._close_message()
        self._compact(keeps_reply=True)

    def close(self) -> None:
        """Delete the cache object, if there is one."""
        if self._handles:
            self._handles.release(self.state)

    def request(self) -> Request:
        """The next request in no provider's terms, with the cached regions' markers only."""
        self._close_message()
        if self.state.messages[-1].role != "user":
            raise UserError("the model has nothing to answer", fix="Call `user` first.")
        self._keep_within_budget()
        return Request(
            model=self.compiler.model.name,
            tools=self.state.prefix.tools,
            system=self.state.prefix.system,
            messages=tuple(self.state.messages),
            breakpoints=self.state.prefix.breakpoints,
            max_output_tokens=self.compiler.max_output_tokens,
            cache_key=self.compiler.cache_key,
        )

    def _append(self, text: str) -> str:
        if not text.strip():
            return ""
        text, total = self.compiler.privacy.redact(text), self.compiler.budget.total
        if total is not None:
            waiting = (part.text for part in self.state.unsent if isinstance(part, Text))
            if (tokens := self._kept_tokens(*waiting, text) + LEAST_TOKENS) > total:
                raise BudgetError.of("this text, with Tier 1, the task and the pinned facts,", tokens, total)
        self.state.unsent.append(Text(text))
        return text

    def _take(self, response: Any) -> tuple[Message, ToolRunner]:
        if not self.state.messages or self.state.messages[-1].role != "user":
            raise UserError("this response answers no request", fix="Pass each response to `receive` once.")
        reply = response
        if not isinstance(response, Message):
            provider, wire = self.compiler.provider, wire_response(response)
            reply, billed = provider.read_reply(wire), provider.api.read_usage(usage_in(wire) or {})
            if billed and self.compiler.budget.total is not None:  # estimates can be low, and a bill says by how much
                self.state.billed_over_estimated = min(max(billed.input_tokens / self._estimated_tokens(), 1), 2)
        self.state.messages.append(reply)
        return reply, ToolRunner(self.compiler, self.state, self._approve, self._room_per_result(reply))

    def _room_per_result(self, reply: Message) -> int | None:
        """One reply's results must fit beside Tier 1 and what a compaction keeps."""
        if (total := self.compiler.budget.total) is None:
            return None
        room = min(total // 4, (total - self._kept_tokens(self.state.latest_ask)) // 2)
        return max(room // max(len(reply.tool_calls), 1), _LEAST_RESULT_TOKENS)

    def _kept_tokens(self, *texts: str) -> int:
        tokens = sum(map(self.compiler.meter.count, {self.state.task, *self.state.pinned, *texts}))
        return round((self._tier_1_tokens + tokens) * self.state.billed_over_estimated)

    def _close_message(self) -> None:
        """Make one user message of all that is unsent: the results first, and one for every call."""
        state = self.state
        results = [part for part in state.unsent if isinstance(part, ToolResult)]
        unanswered = state.messages[-1].tool_calls[len(results) :] if state.messages else []
        results += [error_result(call, "The call was interrupted.") for call in unanswered]
        texts = [part for part in state.unsent if isinstance(part, Text)]
        if results or texts:
            state.messages.append(Message("user", (*results, *texts)))
            state.unsent = []

    def _keep_within_budget(self) -> None:
        total = self.compiler.budget.total
        if total is None or self._expected_tokens() <= total:
            return
        before = self.state
        for keeps_reply in (True, False):
            self._compact(keeps_reply)
            if (tokens := self._expected_tokens()) <= total:
                return
            self.state, self._sizes = before, []
        raise BudgetError.of("Tier 1, with the task, the pinned facts and the newest message,", tokens, total)

    def _compact(self, keeps_reply: bool) -> None:
        total, sizes = self.compiler.budget.total, self._message_sizes()
        room = sum(sizes) if total is None else int(total / self.state.billed_over_estimated) - self._tier_1_tokens
        self.state, self._sizes = compacted(self.state, sizes, room, self.compiler, self._summarise, keeps_reply), []

    def _expected_tokens(self) -> int:
        return round(self._estimated_tokens() * self.state.billed_over_estimated)

    def _estimated_tokens(self) -> int:
        return self._tier_1_tokens + sum(self._message_sizes())

    def _message_sizes(self) -> list[int]:
        self._sizes += map(self.compiler.meter.message_tokens, self.state.messages[len(self._sizes) :])
        return self._sizes
