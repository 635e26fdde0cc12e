"""Prints the tables of docs/accuracy.md: predictions made without usage, against what providers billed."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from statistics import mean, median

import numpy as np
from fit_tokens import regressions
from recordings import Sample, corpus_folder, read_conversations, read_single_requests

from cache_harness.analysis.replay import replay
from cache_harness.core.tokens import Tokenizer
from cache_harness.core.usage import Usage
from cache_harness.providers.parser import Parser

LARGE_PROMPT_TOKENS = 1024
FAMILIES = {
    "claude": "Claude",
    "gpt": "OpenAI",
    "gemini": "Gemini",
    "deepseek": "DeepSeek",
    "nova": "Nova",
    "other": "Others",
}


@dataclass(frozen=True)
class Prediction:
    sample: Sample
    number: int  # of the call in its file, from 1
    follows_cold_start: bool
    usage: Usage
    characters: int

    @property
    def input_error(self) -> float:
        return abs(self.usage.input_tokens / self.sample.billed.input_tokens - 1)

    @property
    def hit(self) -> bool:
        return self.sample.billed.cache_read_tokens > 0

    @property
    def agrees(self) -> bool:
        return (self.usage.cache_read_tokens > 0) == self.hit


def predict(conversation: Sequence[Sample], tokenizers: Callable[[str], Tokenizer]) -> list[Prediction]:
    parser = Parser(keep_text=True, tokenizers=tokenizers)
    events = replay([sample.call for sample in conversation], parser).events
    starts_cold = conversation[0].billed.cache_read_tokens == 0
    predictions = []
    for number, (sample, event) in enumerate(zip(conversation, events, strict=True), 1):
        characters = sum(len(block.text or "") for block in parser.parse(sample.call).blocks)
        predictions.append(Prediction(sample, number, starts_cold and number > 1, event.predicted, characters))
    return predictions


def predict_held_out(conversations: Sequence[Sequence[Sample]], singles: Sequence[Sample]) -> list[Prediction]:
    """Each project is predicted with constants that were fitted on the other projects alone."""
    fits = regressions([*singles, *(sample for conversation in conversations for sample in conversation)])
    projects = {conversation[0].project for conversation in conversations}
    fitted = {project: {each.start.name: each.fit(project) for each in fits} for project in projects}
    return [each for calls in conversations for each in predict(calls, fitted[calls[0].project].__getitem__)]


def large_prompts(predictions: Iterable[Prediction], family: str) -> list[Prediction]:
    return [p for p in predictions if p.sample.family == family and p.sample.billed.input_tokens >= LARGE_PROMPT_TOKENS]


def later_calls(predictions: Iterable[Prediction], family: str) -> list[Prediction]:
    return [p for p in predictions if p.sample.family == family and p.follows_cold_start]


def median_and_p90(errors: Sequence[float]) -> tuple[float, float]:
    return median(errors), float(np.quantile(errors, 0.9))


def _token_row(predictions: Sequence[Prediction]) -> list[str]:
    by_project = defaultdict(list)
    for each in predictions:
        by_project[each.sample.project].append(each.input_error)
    plain = [abs(p.characters / 4 / p.sample.billed.input_tokens - 1) for p in predictions]
    errors = [
        *median_and_p90([p.input_error for p in predictions]),
        max(map(median, by_project.values())),
        *median_and_p90(plain),
    ]
    return [str(len(predictions)), str(len(by_project)), *(f"{error:.1%}" for error in errors)]


def _cache_row(predictions: Sequence[Prediction]) -> list[str]:
    hits, misses = [p for p in predictions if p.hit], [p for p in predictions if not p.hit]
    errors = [abs(p.usage.cache_read_tokens / p.sample.billed.cache_read_tokens - 1) for p in hits]
    return [
        str(len(predictions)),
        f"{mean(p.agrees for p in predictions):.1%}",
        f"{len(hits) / len(predictions):.1%}",
        *(f"{sum(p.agrees for p in group)} of {len(group)}" for group in (hits, misses)),
        " / ".join(f"{error:.1%}" for error in median_and_p90(errors)) if errors else "no hits",
    ]


def _print_table(header: str, rows: Iterable[Sequence[str]]) -> None:
    names = header.split("|")
    print(*(f"| {' | '.join(row)} |" for row in (names, ["---"] * len(names), *rows)), "", sep="\n")


def main() -> None:
    corpus = corpus_folder()
    predictions = predict_held_out(read_conversations(corpus), read_single_requests(corpus))
    _print_table(
        "Models|Calls|Projects|Median|90th percentile|Worst project's median|Characters / 4: median|90th percentile",
        ([name, *_token_row(group)] for key, name in FAMILIES.items() if (group := large_prompts(predictions, key))),
    )
    _print_table(
        "Models|Calls|Hit or miss right|Always-hit guess|Hits found|Misses found|Read error: median / 90th",
        ([name, *_cache_row(group)] for key, name in FAMILIES.items() if (group := later_calls(predictions, key))),
    )
    _print_table(
        "Claude recording|Call|Read, billed|Read, predicted",
        (
            [p.sample.file, str(p.number), str(p.sample.billed.cache_read_tokens), str(p.usage.cache_read_tokens)]
            for p in later_calls(predictions, "claude")
            if not p.agrees
        ),
    )


if __name__ == "__main__":
    main()
