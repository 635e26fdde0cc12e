"""A simulated provider with a script and a clock, and the record of what an outside agent sent to it."""

from collections.abc import Iterator

from cache_harness.probe.script import Script
from cache_harness.probe.simulate import Served, Simulator
from cache_harness.suite.job import SECONDS_PER_CALL, START_TIME
from cache_harness.suite.results import Failure
from cache_harness.suite.trace import Moment, Sent


class Stage:
    def __init__(self) -> None:
        self.script = Script()
        self.simulator = Simulator(self.script, lambda: self._time, self._record)
        self.main: list[Sent] = []
        self.side: list[Sent] = []
        self.turn = 1
        self._time: float = START_TIME
        self._labels: list[str] = []
        self._may_miss = False

    def wait(self, seconds: float, expires: bool) -> None:
        self._time += seconds
        self._may_miss |= expires
        self.label("long wait" if expires else "wait")

    def label(self, label: str) -> None:
        """Say what happened before the next call."""
        self._labels.append(label)

    def script_failures(self) -> Iterator[Failure]:
        """Nothing passes empty."""
        if not self.main and self.side:
            detail = f"all {len(self.side)} requests were taken for titles or routers, and set aside"
            fix = "Script no tool call for an agent without tools, and check that its system prompt asks for no title."
            yield Failure(cause="no_requests", detail=detail, turn=self.turn, fix=fix)
        elif not self.main:
            fix = "Make the agent take its base URL from the environment, or give it the probe's."
            yield Failure(cause="no_requests", detail="no request arrived", turn=self.turn, fix=fix)
        elif self.script.passed_over:
            detail = f"a scripted call got no result, so {self.script.passed_over} later requests were not judged"
            fix = "Have the agent answer the call, or start its next conversation in a test or command of its own."
            yield Failure(cause="unanswered_tool_call", detail=detail, turn=self.turn, call=len(self.main) - 1, fix=fix)
        elif self.script.unused:
            detail = f"{len(self.script.unused)} scripted replies were never asked for, from {self.script.unused[0]!r}"
            fix = "Remove them, or find out why the agent stopped early."
            yield Failure(cause="unused_steps", detail=detail, turn=self.turn, call=len(self.main) - 1, fix=fix)
        for tool in self.script.not_offered:
            fix = "Script the step that loads it first, or check its name."
            yield Failure(cause="tool_not_offered", detail=f"{tool} was not in the request", turn=self.turn, fix=fix)

    def _record(self, served: Served) -> None:
        # A refused request is the agent's fault whichever thread sent it.
        if not (served.is_main or served.event.failed):
            self.side.append(Sent(served.call, Moment(self.turn)))
            return
        moment = Moment(self.turn, ", ".join(self._labels), may_miss=self._may_miss)
        self.main.append(Sent(served.call, moment))
        self._time, self._labels, self._may_miss = self._time + SECONDS_PER_CALL, [], False
