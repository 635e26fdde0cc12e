"""What never enters a prompt: secrets, sponsored content and telemetry."""

import json
from dataclasses import replace

from cache_harness.compiler.contributions import Contribution, Kind
from cache_harness.compiler.tools import AgentTool
from cache_harness.core.errors import UserError
from cache_harness.core.messages import Json, each_text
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
        if self._redactor is None:
            return tool
        description, schema = self._redactor.redact_json([tool.description, tool.schema])
        return replace(tool, description=description, schema=schema)

    def arguments_for(self, tool: AgentTool, arguments: Json) -> Json | None:
        """None if they hold a placeholder, which the tool could otherwise write over the real secret."""
        if self._redactor is None:
            return arguments
        if tool.restores_secrets:
            arguments = each_text(arguments, self._redactor.restore)
        return None if has_placeholder(json.dumps(arguments, ensure_ascii=False)) else arguments
