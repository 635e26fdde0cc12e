"""An append-only conversation: each request is the one before, and more."""

from typing import Any

import msgspec
from msgspec import Struct

from cache_harness.compiler.compiler import Compiler
from cache_harness.compiler.gateways import error_result
from cache_harness.compiler.prefix import Prefix
from cache_harness.compiler.tools import Approver, Mode, refusal_of
from cache_harness.core.call import Call, split_body
from cache_harness.core.errors import UserError
from cache_harness.core.messages import Json, Message, Part, Request, Text, ToolCall, ToolResult
from cache_harness.core.prompt import Prompt
from cache_harness.core.sections import tagged
from cache_harness.providers.parser import Parser


class State(Struct, kw_only=True):
    """All that a conversation has said."""

    prefix: Prefix
    mode: Mode
    messages: list[Message] = []
    unsent: list[Part] = []  # becomes the next user message


class Conversation:
    def __init__(
        self,
        compiler: Compiler,
        *,
        mode: Mode | str = Mode.DEFAULT,
        approve: Approver | None = None,
        state: State | None = None,
    ) -> None:
        self.compiler = compiler
        self._approve = approve
        self.state = state or State(prefix=compiler.prefix, mode=Mode(mode))
        if state is None:
            for text in (self.state.mode.instructions, *(opening.text for opening in compiler.opening)):
                self.user(text)

    def user(self, text: str) -> None:
        """Append the user's words, or anything else that is volatile, such as a reminder or the time."""
        if text.strip():
            self.state.unsent.append(Text(text))

    def set_mode(self, mode: Mode | str) -> None:
        if Mode(mode) is not self.state.mode:
            self.state.mode = Mode(mode)
            self.user(self.state.mode.instructions)

    def receive(self, reply: Message) -> None:
        """Append the model's reply, run the tools that it calls, and append their results."""
        self.state.messages.append(reply)
        self.state.unsent += map(self._run, reply.tool_calls)

    def request(self) -> Request:
        """The next request, with the cached regions' markers only."""
        state = self.state
        if state.unsent:
            results_first = sorted(state.unsent, key=lambda part: isinstance(part, Text))
            state.messages.append(Message("user", tuple(results_first)))
            state.unsent = []
        if state.messages[-1].role != "user":
            raise UserError("the model has nothing to answer", fix="Call `user` first.")
        return Request(
            model=self.compiler.model.name,
            tools=state.prefix.tools,
            system=state.prefix.system,
            messages=tuple(state.messages),
            breakpoints=state.prefix.breakpoints,
            max_output_tokens=self.compiler.max_output_tokens,
        )

    def body(self) -> Json:
        """The next request's body, for the provider's SDK or an HTTP client."""
        return self.compiler.render(self.compiler.mark(self.request()))

    def prompt(self) -> Prompt:
        """The next request as the cache will see it, with its `prefix_hash` and `suffix_hash`."""
        url = self.compiler.provider.url(self.compiler.model.name)
        return Parser().parse(Call(body=split_body(self.body()), url=url))

    def _run(self, call: ToolCall) -> ToolResult:
        routed = self.compiler.gateways.route(call)
        if isinstance(routed, ToolResult):
            return routed
        tool = routed.tool
        if refusal := refusal_of(tool, routed.arguments, self.state.mode, self._approve):
            return error_result(call, refusal)
        if tool.run is None:
            return error_result(call, f"{tool.name} is not connected, so it cannot run.")
        try:
            text = _as_text(tool.run(**routed.arguments))
        except Exception as error:  # the model should hear of it, and every call needs its result
            return error_result(call, f"{tool.name} failed: {type(error).__name__}: {error}")
        return ToolResult(call.id, call.name, tagged("mcp", text) if tool.server else text)


def _as_text(output: Any) -> str:
    text = output if isinstance(output, str) else msgspec.json.encode(output, enc_hook=str).decode()
    return text or "(no output)"
