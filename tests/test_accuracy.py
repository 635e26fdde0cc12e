"""The targets of docs/accuracy.md, held with the committed constants, and the fit that makes them."""

import importlib
from pathlib import Path
from statistics import mean

import pytest
from msgspec.structs import replace

from cache_harness.core.call import Call, split_body
from cache_harness.core.tokens import TextWeights, Tokenizer, load_tokenizer
from cache_harness.core.usage import Usage
from cache_harness.providers.parser import Parser, identify


def script(name):
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(Path(__file__).parent.parent / "scripts")
        return importlib.import_module(name)


accuracy, fit_tokens, recordings = map(script, ["accuracy", "fit_tokens", "recordings"])


@pytest.fixture(scope="module")
def predictions(corpus):
    return [each for calls in recordings.read_conversations(corpus) for each in accuracy.predict(calls, load_tokenizer)]


@pytest.mark.parametrize(("family", "median_target"), [("claude", 0.05), ("gpt", 0.02)])
def test_input_tokens_are_close_to_the_bill(predictions, family, median_target):
    errors = [each.input_error for each in accuracy.large_prompts(predictions, family)]
    median, p90 = accuracy.median_and_p90(errors)
    assert len(errors) > 100
    assert median <= median_target
    assert p90 <= 0.15


def test_claudes_hits_and_misses_are_predicted(predictions):
    calls = accuracy.later_calls(predictions, "claude")
    assert len(calls) > 100
    assert mean(each.agrees for each in calls) >= 0.95


def billed_by(tokenizer, project):
    parser = Parser(tokenizers=lambda _: tokenizer)
    for size in range(1, 30):
        messages = [{"role": "user", "content": "a word " * size * 9 + "12 " * (size % 7) * 40}] * (1 + size % 4)
        call = Call(body=split_body({"model": "claude-sonnet-4-5", "messages": messages}))
        yield recordings.Sample(project, str(size), call, identify(call)[1], Usage(parser.parse(call).tokens))


def test_the_fit_finds_planted_constants_and_is_blind_to_the_project_left_out():
    planted = Tokenizer("claude", text=TextWeights(token=1100, digit=300), per_message=5)
    other = replace(planted, text=TextWeights(token=1200))
    samples = [*billed_by(planted, "a"), *billed_by(other, "b")]
    regression = next(each for each in fit_tokens.regressions(samples) if each.start.name == "claude")
    fitted = regression.fit(without_project="b")
    assert (fitted.text.token, fitted.text.digit) == pytest.approx((1100, 300), abs=15)
    assert fitted.per_message == 5
    assert regression.fit(without_project="a").text.token == pytest.approx(1200, abs=15)
