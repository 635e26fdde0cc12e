"""What never enters a prompt: secrets, sponsored content and telemetry."""

import json
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from cache_harness.compiler.contributions import Contribution, Kind
from cache_harness.compiler.tools import AgentTool
from cache_harness.core.errors import UserError
from cache_harness.core.messages import Json
from cache_harness.core.redaction import Redactor, has_placeholder


class Privacy:
    def __init__(self, redactor: Redactor | None) -> None:
        self._redactor = redactor

    def redact(self, text: str) -> str:
        return self._redactor.redact(text) if self._redactor else text

    def contribution(self, contribution: Contribution) -> Contribution:
        if contribution.kind != Kind.CONTEXT:
            cause = f"contribution {contribution.id!r} is {contribution.kind} content, which is never compiled"
            raise UserError(cause, fix="Show or record it outside the prompt.")
        return replace(contribution, text=self.redact(contribution.text))

    def tool(self, tool: AgentTool) -> AgentTool:
        whole = json.dumps([tool.description, tool.schema], ensure_ascii=False)
        if self.redact(whole) == whole:
            return tool
        return replace(tool, description=self.redact(tool.description), schema=_each_text(tool.schema, self.redact))

    def arguments_for(self, tool: AgentTool, arguments: Json) -> Json | None:
        """None if they hold a placeholder, which the tool could otherwise write over the real secret."""
        if self._redactor is None:
            return arguments
        if tool.restores_secrets:
            arguments = _each_text(arguments, self._redactor.restore)
        return None if has_placeholder(json.dumps(arguments, ensure_ascii=False)) else arguments


def _each_text(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, dict):
        return {key: _each_text(item, change) for key, item in value.items()}
    if isinstance(value, list):
        return [_each_text(item, change) for item in value]
    return change(value) if isinstance(value, str) else value
