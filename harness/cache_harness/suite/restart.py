"""Plays a job to its end. Each restart is a real one: a new process, with another hash seed."""

import os
from collections.abc import Iterator

from cache_harness.core.errors import UserError
from cache_harness.core.processes import in_new_process
from cache_harness.suite.agent import Agent
from cache_harness.suite.job import Job, Progress
from cache_harness.suite.trace import Sent


def play(job: Job, progress: Progress) -> Iterator[Sent]:
    """`progress` ends up as the last process left it, even after an error."""
    yield from Agent(job, progress).play()
    while progress.step < len(job.steps):
        seed = progress.step + (os.environ.get("PYTHONHASHSEED") == str(progress.step))
        with in_new_process(_continue, job, progress, environment={"PYTHONHASHSEED": str(seed)}) as result:
            sent, later = result()
        vars(progress).update(vars(later))
        if isinstance(sent, UserError):
            raise sent
        yield from sent


def _continue(job: Job, progress: Progress) -> tuple[list[Sent] | UserError, Progress]:
    try:
        return list(Agent(job.with_workspace_reloaded(), progress).play()), progress
    except UserError as error:
        return error, progress
