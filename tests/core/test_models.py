from datetime import UTC, datetime

import genai_prices
import pytest

from cache_harness.core.errors import UserError
from cache_harness.core.models import MODELS_VARIABLE, canonical_name, find_model
from cache_harness.core.usage import Usage


@pytest.mark.parametrize(
    ("spelling", "name"),
    [
        ("us.anthropic.claude-sonnet-4-5-20250929-v1:0", "claude-sonnet-4-5"),
        ("arn:aws:bedrock:us-east-1:1:inference-profile/eu.anthropic.claude-opus-5-v1:0", "claude-opus-5"),
        ("anthropic.claude-3-haiku-20240307-v1:0:200k", "claude-3-haiku"),
        ("claude-3-5-sonnet-v2@20241022", "claude-3-5-sonnet"),
        ("anthropic/claude-sonnet-4.5:beta", "claude-sonnet-4-5"),
        ("anthropic/claude-4.5-sonnet", "claude-sonnet-4-5"),
        ("claude-sonnet-4-0", "claude-sonnet-4"),
        ("claude-opus-4-6-v1[1m]", "claude-opus-4-6"),
        ("openai/GPT-6.1-sol", "gpt-6-1-sol"),
        ("gpt-4.1-mini-2025-04-14", "gpt-4-1-mini"),
        ("gpt-35-turbo", "gpt-3-5-turbo"),
        ("models/gemini-2.5-flash-preview-05-20", "gemini-2-5-flash"),
        ("amazon.nova-pro-v1:0", "nova-pro"),
    ],
)
def test_names_as_clouds_and_gateways_spell_them(spelling, name):
    assert canonical_name(spelling) == name
    assert find_model(spelling, "gpt").prices is not None


def test_a_generation_is_not_a_revision():
    assert canonical_name("deepseek-v2") == "deepseek-v2"


@pytest.mark.parametrize(
    ("name", "cache"), [("in-house", "automatic"), ("claude", "anthropic"), ("gpt-9-nebula", "openai")]
)
def test_an_unknown_model_has_rules_but_no_price(name, cache):
    model = find_model(name, "gpt")
    assert (model.known, model.prices, model.cache) == (False, None, cache)


@pytest.fixture
def table(tmp_path, monkeypatch):
    monkeypatch.setenv(MODELS_VARIABLE, str(tmp_path / "models.toml"))
    return tmp_path / "models.toml"


def test_the_users_table_adds_and_overrides(table):
    table.write_text(
        '[models]\n"claude-sonnet-4.5" = { minimum_tokens = 7 }\n[models.in-house]\nfamily = "claude"\n'
        "prices = { input = 1, output = 2, read = 0.1, write = 1.25, long_write = 2 }\n"
    )
    changed, added = find_model("claude-sonnet-4-5", "gpt"), find_model("in-house", "gpt")
    assert (changed.minimum_tokens, changed.tool_prompt_tokens, changed.prices.input) == (7, 496, 3)
    assert (added.known, added.cache, added.prices.output) == (True, "anthropic", 2)


@pytest.mark.parametrize("row", ["minimum = 1", "step_tokens = 0", 'family = "x"', "family = [1]", "= ="])
def test_a_bad_row_names_the_file(table, row):
    table.write_text(f"[models.in-house]\n{row}\n")
    with pytest.raises(UserError) as caught:
        find_model("in-house", "gpt")
    assert caught.value.file == str(table)


@pytest.mark.parametrize("input_tokens", [16_000, 400_000])
@pytest.mark.parametrize(
    "name", ["claude-sonnet-5", "claude-opus-5-5", "claude-haiku-5-5", "gpt-6.1-sol", "gpt-5.5", "gpt-4o"]
)
def test_costs_match_genai_prices(name, input_tokens):
    counts = {"cache_read_tokens": 10_000, "cache_write_tokens": 5_000, "output_tokens": 300}
    long_write = 2_000 if name.startswith("claude") else 0
    theirs = genai_prices.calc_price(
        genai_prices.Usage(input_tokens=input_tokens, cache_write_1h_tokens=long_write, **counts),
        name,
        genai_request_timestamp=datetime(2027, 1, 2, 12, tzinfo=UTC),
    )
    ours = find_model(name, "gpt").prices.cost_usd(Usage(input_tokens, long_write_tokens=long_write, **counts))
    assert ours == pytest.approx(float(theirs.total_price))


def test_twelve_hour_writes_cost_what_openai_documents():
    prices = find_model("gpt-6.1-sol", "gpt").prices
    assert prices.cost_usd(Usage(16_000, 10_000, 5_000, 2_000)) == pytest.approx(0.0205)
