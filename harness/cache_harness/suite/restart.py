"""Plays a job to its end. Each restart is a real one: a new process, with another hash seed."""

import os
import pickle
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from cache_harness.core.errors import UserError
from cache_harness.suite.agent import Agent, Job, Progress
from cache_harness.suite.trace import Sent

_Outcome = tuple[list[Sent] | UserError, Progress]


def play(job: Job, progress: Progress) -> Iterator[Sent]:
    """`progress` ends up as the last process left it."""
    yield from Agent(job, progress).play()
    while progress.step < len(job.steps):
        sent, later = _play_in_new_process(job, progress)
        vars(progress).update(vars(later))
        if isinstance(sent, UserError):
            raise sent
        yield from sent


def _play_in_new_process(job: Job, progress: Progress) -> _Outcome:
    seed = progress.step + (os.environ.get("PYTHONHASHSEED") == str(progress.step))
    search_path = [str(Path(__file__).parents[2]), *filter(None, [os.environ.get("PYTHONPATH")])]
    child = subprocess.run(
        # -P: the current folder may be the workspace, and nothing in that is ever run.
        [sys.executable, "-P", "-m", __name__],
        input=pickle.dumps((job, progress)),
        env={**os.environ, "PYTHONHASHSEED": str(seed), "PYTHONPATH": os.pathsep.join(search_path)},
        capture_output=True,
        check=False,
    )
    if child.returncode:
        raise RuntimeError(f"the restarted agent failed:\n{child.stderr.decode(errors='replace')}")
    outcome: _Outcome = pickle.loads(child.stdout)
    return outcome


def _continue_job() -> _Outcome:
    job, progress = pickle.load(sys.stdin.buffer)
    try:
        return list(Agent(job.with_workspace_reloaded(), progress).play()), progress
    except UserError as error:
        return error, progress


if __name__ == "__main__":
    pickle.dump(_continue_job(), sys.stdout.buffer)
