"""One conversation for the simulated agent to play, and how far it has got."""

from dataclasses import dataclass, field, replace

from cache_harness.compiler import Budget, Workspace, load_workspace
from cache_harness.compiler.state import State
from cache_harness.core.models import Model
from cache_harness.suite.scenario import Layout, Step
from cache_harness.suite.trace import Named

START_TIME = 1_799_053_200  # a Monday, at nine
SECONDS_PER_CALL = 8


@dataclass(frozen=True)
class Job:
    """One conversation to play."""

    steps: list[Step]
    workspace: Workspace
    layout: Layout
    provider: str
    model: Model
    budget: Budget
    fault: str | None = None
    is_workspace_borrowed: bool = False  # the scenario was written for another, whose names this one may lack
    tenant: str = "ours"

    def with_workspace_reloaded(self) -> "Job":
        return replace(self, workspace=load_workspace(self.workspace.root)) if self.workspace.root else self


@dataclass
class Progress:
    """How far a job has got. It is all that survives a restart."""

    step: int = 0
    call: int = 0
    turn: int = 0
    time: float = START_TIME
    files_read: int = 0
    loaded: list[tuple[str, str]] = field(default_factory=list)  # from the workspace, by kind and name
    searched: list[str] = field(default_factory=list)
    not_covered: list[str] = field(default_factory=list)
    needed: tuple[Named, ...] = ()
    labels: list[str] = field(default_factory=list)
    may_miss: bool = False
    private: tuple[Named, ...] = ()
    compactions: int = 0
    conversation: State | None = None
