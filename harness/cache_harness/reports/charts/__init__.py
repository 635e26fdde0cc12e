"""The PNG charts of a bench run. Each picks its subject from what the result holds."""

from pathlib import Path

from cache_harness.core.errors import UserError
from cache_harness.core.files import write_atomically
from cache_harness.providers.registry import PROVIDERS
from cache_harness.reports.blocks import Image
from cache_harness.reports.charts.calls import cache_by_call
from cache_harness.reports.charts.canvas import house_style
from cache_harness.reports.charts.costs import cost_by_layout, cost_by_variant
from cache_harness.reports.charts.sections import tokens_by_section
from cache_harness.reports.runs import by_provider
from cache_harness.suite.results import BenchResult

# Each takes one provider's scenarios, and returns None where they hold nothing for it to show.
CHARTS = {
    "cache-by-call": cache_by_call,
    "tokens-by-section": tokens_by_section,
    "cost-by-layout": cost_by_layout,
    "cost-by-variant": cost_by_variant,
}


def write_charts(result: BenchResult, out: Path) -> list[Image]:
    """Draw each chart once a provider, in place of those of an earlier run."""
    _remove_charts(out)
    groups = by_provider(result)
    images = []
    with house_style():
        for provider, scenarios in groups.items():
            for kind, draw in CHARTS.items():
                if canvas := draw(scenarios):
                    name = _file_name(kind, provider if len(groups) > 1 else None)
                    write_atomically(out / name, canvas.png())
                    images.append(Image(name, canvas.caption))
    return images


def _file_name(kind: str, provider: str | None) -> str:
    return f"{kind}.{provider}.png" if provider else f"{kind}.png"


def _remove_charts(out: Path) -> None:
    for path in (out / _file_name(kind, provider) for kind in CHARTS for provider in (None, *PROVIDERS)):
        try:
            path.unlink(missing_ok=True)
        except OSError as error:
            fix = "Remove it, or choose another folder with --out."
            raise UserError(f"cannot replace it: {error.strerror}", file=path, fix=fix) from None
