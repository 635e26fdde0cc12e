"""Counts tokens by rendering and parsing, so that a budget and a report can never disagree."""

from cache_harness.core.call import Call, split_body
from cache_harness.core.messages import Message, Request, Text, Tool
from cache_harness.core.models import Model
from cache_harness.core.prompt import Prompt
from cache_harness.core.tokens import split_pieces
from cache_harness.providers.parser import Parser
from cache_harness.providers.registry import Provider

_LEAST_MESSAGE = Message("user", (Text("."),))


class Meter:
    def __init__(self, provider: Provider, model: Model) -> None:
        self._provider, self._model = provider, model
        self._parser = Parser()

    def prompt(self, request: Request) -> Prompt:
        body = self._provider.api.render(request, self._model)
        return self._parser.parse(Call(body=split_body(body), url=self._provider.url(self._model.name)))

    def tier_1(self, tools: tuple[Tool, ...], system: tuple[str, ...]) -> Prompt:
        return self.prompt(Request(self._model.name, tools, system, (_LEAST_MESSAGE,)))

    def message_tokens(self, message: Message) -> int:
        revealed = tuple(tool for result in message.tool_results for tool in result.reveals)
        prompt = self.prompt(Request(self._model.name, revealed, (), (message,)))
        return prompt.tokens - prompt.closing_tokens

    def count(self, text: str) -> int:
        return self._parser.counter(self._model).count(text)

    def fitting(self, text: str, tokens: int) -> str:
        """The start of `text` that fits in `tokens`. It is never empty, so that paging always gets on."""
        if len(text.encode()) * 2 <= tokens:  # no estimate comes to two tokens a byte
            return text
        end = 0
        for piece in split_pieces(text[: 32 * tokens + 4096]):
            piece_tokens = self.count(piece)
            if piece_tokens > tokens:
                return text[: end or max(1, len(piece) * tokens // (2 * piece_tokens))]
            end, tokens = end + len(piece), tokens - piece_tokens
        return text[:end]
