"""Fill the model table's prices from genai-prices, which is too slow to import at run time.

Usage: python scripts/update_prices.py [YYYY-MM-DD]
"""

import json
import sys
from datetime import UTC, date, datetime, time
from importlib.metadata import version
from pathlib import Path
from typing import Any

from genai_prices.data import providers

from cache_harness.core import models

TARGET = Path(models.__file__).parent / "data" / "prices.json"
# Each family is priced as its maker lists it.
MAKERS = {
    "anthropic": ("claude",),
    "aws": ("nova",),
    "openai": ("gpt", "gpt-breakpoints"),
    "google": ("gemini", "gemini-4"),
    "deepseek": ("deepseek",),
}
NOT_TEXT = ("audio", "image", "embed", "realtime", "transcri", "tts", "live", "sonic", "banana", "search")
OTHER_NAMES = {
    "claude-sonnet-4-0": "claude-sonnet-4",
    "claude-opus-4-0": "claude-opus-4",
    "gpt-5-6-sol": "gpt-5-6",
}
# genai-prices has no rate for OpenAI's 12-hour writes; OpenAI documents this multiple of the input price.
TWELVE_HOUR_WRITE = 2.5


def rates(listed: Any, family: str, in_tier: bool) -> dict[str, Any]:
    def rate(name: str, otherwise: float) -> float:
        value = getattr(listed, name, None)
        if value is None:
            return otherwise
        if hasattr(value, "tiers"):
            value = value.tiers[0].price if in_tier else value.base
        return float(value)

    plain = float(rate("input_mtok", 0))
    write = rate("cache_write_mtok", 0 if family == "nova" else plain)  # AWS lists Nova's writes as free
    long_write = plain * TWELVE_HOUR_WRITE if family == "gpt-breakpoints" else write
    return {
        "input": plain,
        "output": rate("output_mtok", 0),
        "read": rate("cache_read_mtok", plain),
        "write": write,
        "long_write": round(rate("cache_write_1h_mtok", long_write), 6),
    }


def price_rows(day: date) -> dict[str, dict[str, Any]]:
    noon = datetime.combine(day, time(12), UTC)  # off-peak for the providers that price by the hour
    rows: dict[str, dict[str, Any]] = {}
    for provider in providers:
        for model in provider.models:
            name, listed = models.canonical_name(model.id), model.get_prices(noon)
            family = models.family_of(name) or ""
            if family not in MAKERS.get(provider.id, ()) or any(word in name for word in NOT_TEXT):
                continue
            if not (listed.input_mtok and listed.output_mtok):
                continue
            row = rates(listed, family, in_tier=False)
            if tiers := getattr(listed.input_mtok, "tiers", None):
                row |= {"tier_tokens": tiers[0].start, "tier": rates(listed, family, in_tier=True)}
            rows.setdefault(name, row)
            rows.setdefault(OTHER_NAMES.get(name, name), row)
    return rows


if __name__ == "__main__":
    day = date.fromisoformat(sys.argv[1]) if sys.argv[1:] else date.today()
    lines = ",\n".join(f"{json.dumps(name)}: {json.dumps(row)}" for name, row in sorted(price_rows(day).items()))
    source = f"genai-prices {version('genai-prices')}"
    TARGET.write_text(f'{{"dated": "{day}", "source": "{source}", "models": {{\n{lines}\n}}}}\n')
