"""What the pytest plugin hands to a test."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import pytest

from cache_harness.core.errors import UserError, unknown_choice
from cache_harness.core.sections import SECTIONS
from cache_harness.core.usage import CacheUsage
from cache_harness.probe.environment import child_environment
from cache_harness.probe.script import Reply
from cache_harness.probe.server import serving, simulating
from cache_harness.providers.parser import Parser
from cache_harness.reports.bench import terminal_blocks
from cache_harness.reports.terminal import render_terminal
from cache_harness.reports.wording import printable
from cache_harness.suite.bench import BenchOptions, run_bench
from cache_harness.suite.checks import run_checks
from cache_harness.suite.checks.expected import without_allowed
from cache_harness.suite.gate import Allowances, parse_allowance
from cache_harness.suite.outside.stage import Stage
from cache_harness.suite.results import Failure
from cache_harness.suite.running import trace_of
from cache_harness.suite.scenario import Checks, seconds_of
from cache_harness.suite.trace import Trace

_FAILURES_SHOWN = 5


class PromptCache:
    """Every assertion also fails if no request arrived, a reply went unused or a scripted tool was not offered."""

    def __init__(self, stage: Stage, url: str) -> None:
        self.url = url  # for OpenAI's SDK, add "/v1"
        self._stage = stage
        self._parser = Parser(keep_text=True)

    def script(self, *replies: Reply) -> None:
        """Queue the model's replies: words, a `Use` of a tool, or a tuple of those for parallel calls."""
        self._stage.script.unused.extend(replies)

    def wait(self, duration: float | str, *, expires: bool = False) -> None:
        """Move the provider's clock. `expires` excuses the miss that follows."""
        self._stage.wait(seconds_of(duration), expires)

    @property
    def events(self) -> Sequence[CacheUsage]:
        """One for each request of the agent's main thread."""
        return self._trace().events if self._stage.main else ()

    def assert_prefix_stable(self, allow: Sequence[str] = ()) -> None:
        """`allow` takes expected breaks, each as CAUSE[:PATH][=COUNT]."""
        __tracebackhide__ = True
        self._require(Checks(prefix_stable=True), allow)

    def assert_cache_reads(self, share: float = 1.0, allow: Sequence[str] = ()) -> None:
        """Each request read at least this share of the one before from the cache."""
        __tracebackhide__ = True
        self._require(Checks(cache_reads=share), allow)

    def assert_first_turn_tokens(self, **budgets: int) -> None:
        """Budgets by section, such as `tools=2000`, or `total`."""
        __tracebackhide__ = True
        for section in budgets.keys() - {*SECTIONS, "total"} if budgets else [""]:
            raise unknown_choice("section", section, [*SECTIONS, "total"])
        self._require(Checks(first_turn_tokens=budgets), ())

    def _trace(self) -> Trace:
        return trace_of(self._stage.main, "agent", "", self._parser)

    def _require(self, checks: Checks, allow: Sequence[str]) -> None:
        __tracebackhide__ = True
        failures = list(self._stage.script_failures())
        if not failures:
            trace = without_allowed(self._trace(), Allowances(list(map(parse_allowance, allow))))
            failures = [failure for check in run_checks(checks, [trace], [], True) for failure in check.failures]
        if failures:
            more = [f"and {len(failures) - _FAILURES_SHOWN} more"] if len(failures) > _FAILURES_SHOWN else []
            raise AssertionError("\n".join([*map(_explained, failures[:_FAILURES_SHOWN]), *more]))


def _explained(failure: Failure) -> str:
    call = "" if failure.call is None else f"call {failure.call}: "
    place = f" at {failure.path}" if failure.path else ""
    return printable(f"{call}{failure.cause}{place}: {failure.detail}") + (
        f"\n  Fix: {failure.fix}" if failure.fix else ""
    )


@contextmanager
def simulated_provider(monkeypatch: pytest.MonkeyPatch) -> Iterator[PromptCache]:
    stage = Stage()
    with serving(simulating(stage.simulator)) as url:
        environment = child_environment(url, os.environ, dummy_keys=True)
        for name in os.environ.keys() - environment.keys():
            monkeypatch.delenv(name)
        for name, value in environment.items() - os.environ.items():
            monkeypatch.setenv(name, value)
        yield PromptCache(stage, url)


def run_scenario(file: Path, baselines: Path, update_baselines: bool) -> None:
    try:
        result = run_bench(BenchOptions((str(file),), baselines=baselines, update_baselines=update_baselines))
        report = render_terminal(terminal_blocks(result, None)) if result.exit_code else ""
    except UserError as error:
        report = str(error)
    if report:
        pytest.fail(report.replace("--update-baselines", "--update-cache-baselines"), pytrace=False)
