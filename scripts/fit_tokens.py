"""Fits the constants in tokenizers.json to the input tokens that providers billed.

An estimate is linear in the constants. So the product's own parser, run with one constant set at a time, gives
the columns of a regression, and the fit cannot count a request differently from the product.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec
import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray
from recordings import Sample, corpus_folder, read_conversations, read_single_requests

from cache_harness.core import tokens
from cache_harness.core.tokens import TextWeights, Tokenizer
from cache_harness.providers.parser import Parser

Floats = NDArray[np.float64]

# Where each fit starts, and what it is drawn back to where the data says little.
STARTS = (
    Tokenizer("o200k", tool_format="typescript"),
    Tokenizer("o200k-gpt-4", tool_format="typescript"),
    Tokenizer("cl100k", "cl100k_base", "typescript"),
    # Anthropic gives 30% more tokens for the newer vocabulary. Users see no such growth in CJK text.
    Tokenizer("claude", text=TextWeights(wide_character=250)),
    Tokenizer("claude-4.7", text=TextWeights(token=1300)),
    Tokenizer("gemini", tool_format="compact_json", text=TextWeights()),
    Tokenizer("deepseek", text=TextWeights()),
    Tokenizer("nova", text=TextWeights()),
    Tokenizer("nova-2", text=TextWeights()),
    Tokenizer("generic"),
)
# How far each constant may plausibly be from its start.
FRAME_SPREADS = {
    "per_call": 10,
    "per_message": 3,
    "per_tool_list": 1000,
    "per_chat_tool_list": 100,
    "per_tool": 2,
    "per_tool_turn": 30,
    "per_tool_call": 30,
    "per_tool_result": 30,
    "per_response_schema": 200,
    "per_thinking_budget": 100,
    "per_citations": 2000,
    "per_sealed_kilobyte": 100,
}
TEXT_SPREADS = {
    "token": 50,
    "capital": 200,
    "digit": 300,
    "punctuation": 200,
    "newline": 500,
    "wide_character": 50,
    "joined_word": 1000,
    "joined_newline": 1000,
}
_PULL = 1e-3  # a constant moves by one spread only if that takes 0.1% off the mean error
_SMALL_PROMPT_TOKENS = 100  # so that one token in a tiny prompt is not a large error
_EXACT = 0.002  # below this relative error, the loss is squared


@dataclass(frozen=True)
class Regression:
    start: Tokenizer
    samples: Sequence[Sample]
    fixed_tokens: Floats  # what no constant changes: exact text, and documented overheads
    columns: Floats

    def fit(self, without_project: str | None = None) -> Tokenizer:
        """Minimise the mean relative error, by reweighted least squares. No constant is negative."""
        kept = np.array([sample.project != without_project for sample in self.samples])
        samples = [sample for sample in self.samples if sample.project != without_project]
        if not samples:
            return self.start
        spreads = _spreads(self.start)
        start = np.array([getattr(self.start.text if name in TEXT_SPREADS else self.start, name) for name in spreads])
        billed = np.array([sample.billed.input_tokens for sample in samples])
        scale = billed + _SMALL_PROMPT_TOKENS
        columns, target = self.columns[kept] / scale[:, None], (billed - self.fixed_tokens[kept]) / scale
        pull, shares = _PULL / np.array(list(spreads.values())) ** 2, _shares(samples)
        values = start.astype(float)
        for _ in range(60):
            weighted = columns.T * shares / np.maximum(abs(columns @ values - target), _EXACT)
            values = _solve_non_negative(weighted @ columns + np.diag(pull), weighted @ target + pull * start)
        return _with_constants(self.start, dict(zip(spreads, map(round, values.tolist()), strict=True)))


def regressions(samples: Sequence[Sample]) -> list[Regression]:
    billed = [sample for sample in samples if sample.billed.input_tokens]
    return [_regression(start, [s for s in billed if s.model.tokenizer == start.name]) for start in STARTS]


def _regression(start: Tokenizer, samples: Sequence[Sample]) -> Regression:
    zeros = dict.fromkeys(_spreads(start), 0)

    def estimates(constants: dict[str, int]) -> Floats:
        parser = Parser(tokenizers=lambda _: _with_constants(start, zeros | constants))
        return np.array([parser.parse(sample.call).tokens for sample in samples], dtype=float)

    fixed = estimates({})
    columns = [(estimates({name: 1000}) - fixed) / 1000 for name in zeros]
    return Regression(start, samples, fixed, np.column_stack(columns))


def _spreads(start: Tokenizer) -> dict[str, int]:
    return FRAME_SPREADS | TEXT_SPREADS if start.text else FRAME_SPREADS


def _with_constants(start: Tokenizer, constants: dict[str, int]) -> Tokenizer:
    text = start.text and TextWeights(**{name: constants[name] for name in TEXT_SPREADS})
    return replace(start, text=text, **{name: constants[name] for name in FRAME_SPREADS})


def _shares(samples: Sequence[Sample]) -> Floats:
    """A project's files repeat each other, and so do a file's calls. A project counts as the root of its files."""
    calls = Counter((sample.project, sample.file) for sample in samples)
    files = Counter(project for project, _ in calls)
    shares = np.array([1 / calls[s.project, s.file] / files[s.project] ** 0.5 for s in samples])
    return np.asarray(shares / shares.sum())


def _solve_non_negative(matrix: Floats, target: Floats) -> Floats:
    """Hold the most negative constant at zero and solve again, until none is left."""
    free = np.ones(len(target), dtype=bool)
    while True:
        values = np.zeros(len(target))
        values[free] = np.linalg.solve(matrix[np.ix_(free, free)], target[free])
        if values.min() >= 0:
            return values
        free[values.argmin()] = False


def main() -> None:
    corpus = corpus_folder()
    samples = read_single_requests(corpus) + [sample for file in read_conversations(corpus) for sample in file]
    rows = [msgspec.json.format(msgspec.json.encode(each.fit()), indent=0) for each in regressions(samples)]
    (Path(tokens.__file__).parent / "data" / "tokenizers.json").write_bytes(b"[\n" + b",\n".join(rows) + b"\n]\n")


if __name__ == "__main__":
    main()
