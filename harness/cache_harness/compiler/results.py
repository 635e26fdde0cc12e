"""From a model's tool calls to their results: permission, the run, redaction and the cut."""

import inspect
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import msgspec

from cache_harness.compiler.budget import Omission
from cache_harness.compiler.compiler import Compiler
from cache_harness.compiler.gateways import READ_MORE, Invocation, Load, error_result
from cache_harness.compiler.mcp import read_result
from cache_harness.compiler.state import State
from cache_harness.compiler.tools import Approver, refusal_of
from cache_harness.core.errors import UserError
from cache_harness.core.messages import ToolCall, ToolResult
from cache_harness.core.sections import tagged

_PLACEHOLDER_REFUSAL = (
    "Refused: the arguments hold the placeholder of a hidden secret, which is not its real value. "
    "Leave that text alone, or ask the user to make this change."
)


class ToolRunner:
    """Answers the calls of one reply."""

    def __init__(self, compiler: Compiler, state: State, approve: Approver | None, call_count: int) -> None:
        self._compiler, self._state, self._approve = compiler, state, approve
        budget = compiler.budget
        # One reply's results must fit beside what a compaction keeps.
        share = budget.tool_result if budget.total is None else budget.total // 4 // max(call_count, 1)
        self._result_tokens = min(budget.tool_result, share)

    def run(self, call: ToolCall) -> ToolResult:
        prepared = self._prepare(call)
        if isinstance(prepared, ToolResult):
            return prepared
        output = _attempt(prepared.run)
        if inspect.iscoroutine(output):
            output.close()
            raise UserError(f"{prepared.tool.name} is asynchronous", fix="Use `await conversation.areceive(...)`.")
        return self._result(call, prepared, output)

    async def arun(self, call: ToolCall) -> ToolResult:
        prepared = self._prepare(call)
        if isinstance(prepared, ToolResult):
            return prepared
        output = _attempt(prepared.run)
        try:
            output = await output if inspect.isawaitable(output) else output
        except Exception as error:
            output = error
        return self._result(call, prepared, output)

    def _prepare(self, call: ToolCall) -> Invocation | ToolResult:
        """The real tool and its arguments, or the result if nothing is to run."""
        privacy, routed = self._compiler.privacy, self._compiler.gateways.route(call)
        if isinstance(routed, Load):
            text = self._state.loads[routed.name] = privacy.redact(routed.text)
            return ToolResult(call.id, call.name, text)
        if isinstance(routed, ToolResult):
            return msgspec.structs.replace(routed, text=privacy.redact(routed.text))
        if routed.tool.name == READ_MORE and routed.tool.run is None:
            return self._read_more(call)
        arguments = privacy.arguments_for(routed.tool, routed.arguments)
        if arguments is None:
            return error_result(call, _PLACEHOLDER_REFUSAL)
        if refusal := refusal_of(routed.tool, arguments, self._state.mode, self._approve):
            return error_result(call, privacy.redact(refusal))
        return replace(routed, arguments=arguments)

    def _result(self, call: ToolCall, invocation: Invocation, output: Any) -> ToolResult:
        tool, is_error = invocation.tool, isinstance(output, Exception)
        if is_error:
            output = f"{tool.name} failed: {type(output).__name__}: {output}"
        elif hasattr(output, "model_dump"):
            output = output.model_dump(mode="json", by_alias=True, exclude_none=True)
        if tool.server and not is_error:
            output, is_error = read_result(output)
        text = output if isinstance(output, str) else msgspec.json.encode(output, enc_hook=str).decode()
        text = self._cut(self._compiler.privacy.redact(text), tool.name) if text.strip() else "(no output)"
        return ToolResult(call.id, call.name, tagged("mcp", text) if tool.server else text, is_error)

    def _cut(self, text: str, tool_name: str) -> str:
        """An oversized result is cut now, once: cutting it later would break the prefix."""
        meter, state = self._compiler.meter, self._state
        shown = meter.fitting(text, self._result_tokens)
        if len(shown) == len(text):
            return text
        state.overflow.append(text)
        rest_tokens = meter.count(shown) * (len(text) - len(shown)) // len(shown)
        state.omissions.append(Omission(f"the end of a result of {tool_name}", rest_tokens, f"left for {READ_MORE}"))
        return self._page(len(state.overflow), 0)

    def _read_more(self, call: ToolCall) -> ToolResult:
        number, start = int(call.arguments["result"]), int(call.arguments["start"])
        if not (1 <= number <= len(self._state.overflow) and 0 <= start < len(self._state.overflow[number - 1])):
            return error_result(call, "There is no such cut result, or it ends before that start.")
        return ToolResult(call.id, call.name, self._page(number, start))

    def _page(self, number: int, start: int) -> str:
        text = self._state.overflow[number - 1]
        shown = self._compiler.meter.fitting(text[start:], self._result_tokens)
        end = start + len(shown)
        more = (
            f'\n[Cut at {end} of {len(text)} characters. Go on with {READ_MORE} {{"result": {number}, "start": {end}}}]'
        )
        return shown + (more if end < len(text) else "")


def _attempt(run: Callable[[], Any]) -> Any:
    try:
        return run()
    except Exception as error:  # the model should hear of it, and every call needs its result
        return error
