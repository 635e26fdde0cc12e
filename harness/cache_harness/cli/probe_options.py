"""What `run` and `serve` share: their options, and starting the probe that those describe."""

import functools
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import click

from cache_harness.cli.output import print_problem
from cache_harness.reports.wording import printable

if TYPE_CHECKING:
    from cache_harness.probe.recorder import Recorder


@dataclass(frozen=True)
class ProbeOptions:
    mode: Literal["simulate", "observe"]
    upstreams: tuple[str, ...]
    log: Path | None
    keep_text: bool

    @contextmanager
    def start(self, port: int = 0) -> Iterator[tuple[str, "Recorder"]]:
        """Give the probe's URL and its recorder, once the user has been told where requests go."""
        from cache_harness.logs.probe_log import ProbeLog
        from cache_harness.probe.observe import observing
        from cache_harness.probe.recorder import Recorder
        from cache_harness.probe.server import serving, simulating
        from cache_harness.probe.simulate import Simulator
        from cache_harness.probe.upstreams import choose_upstreams, describe_upstreams, refuse_loops

        upstreams = choose_upstreams(self.upstreams, os.environ) if self.mode == "observe" else {}
        log = ProbeLog(self.log, mode=self.mode, keep_text=self.keep_text)
        recorder = Recorder(log, functools.partial(print_problem, "Warning"), keep_text=self.keep_text)
        if self.mode == "observe":
            mode = observing(upstreams, recorder)
        else:
            mode = simulating(Simulator(on_call=lambda served: recorder.add(served.record)))
        with serving(mode, port) as url:
            refuse_loops(upstreams, url)
            for line in (f"Probe: {self.mode} at {url}", *describe_upstreams(upstreams), f"Log: {log.file}"):
                click.echo(printable(line), err=True)
            yield url, recorder


def starts_probe(command: Callable[..., None]) -> Callable[..., None]:
    """Give `command` the probe's options, as a `ProbeOptions`."""

    @click.option(
        "--cache",
        type=click.Choice(["simulate", "observe"]),
        required=True,
        help="Play the provider, at no cost, or forward to the real one.",
    )
    @click.option(
        "--upstream",
        multiple=True,
        metavar="[PROVIDER=]URL",
        help="Where observe forwards. Can be repeated.  [default: the base-URL variable's value, or the provider]",
    )
    @click.option(
        "--log",
        type=click.Path(dir_okay=False, path_type=Path),
        metavar="FILE",
        help="Where calls are recorded.  [default: probe.jsonl in your own folder]",
    )
    @click.option("--keep-text", is_flag=True, help="Store the prompts' text too, redacted, for `inspect`.")
    @functools.wraps(command)
    def run(cache: Any, upstream: tuple[str, ...], log: Path | None, keep_text: bool, **arguments: Any) -> None:
        if upstream and cache == "simulate":
            raise click.UsageError("--upstream goes with --cache observe: simulate forwards nothing.")
        command(ProbeOptions(cache, upstream, log, keep_text), **arguments)

    return run
