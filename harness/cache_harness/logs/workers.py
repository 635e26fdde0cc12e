"""Runs replay's first stage on all of this machine's cores, or on a Dask cluster."""

import os
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from cache_harness.core.errors import UserError
from cache_harness.core.models import MODELS_VARIABLE
from cache_harness.core.processes import in_new_process
from cache_harness.logs.chunks import Chunk, is_on_disk, share_out
from cache_harness.logs.reading import Batch, Progress, ReadOptions, read_share, splittable_format

# A worker must first load the vocabulary and meet the history, so less than this is not worth one.
BYTES_PER_WORKER = 80_000_000
# A cluster's workers are running already, and a lost task should be quick to do again.
BYTES_PER_TASK = 64_000_000
_MOST_TASKS = 10_000
_CONNECT_SECONDS = 10


def read_all(files: Sequence[Chunk], options: ReadOptions, progress: Progress) -> list[Batch]:
    if options.scheduler:
        return _read_on_cluster(files, options, progress)
    # The last share has the longest histories, so it stays here and is never copied.
    *others, last = share_out(files, cores(), BYTES_PER_WORKER, splittable_format)
    with ExitStack() as workers:
        results = [workers.enter_context(in_new_process(read_share, share, options)) for share in others]
        ours = read_share(last, options, progress)
        return [*(batch for result in results for batch in result()), *ours]


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _read_on_cluster(files: Sequence[Chunk], options: ReadOptions, progress: Progress) -> list[Batch]:
    """Dask runs a task again if its worker dies."""
    try:
        from distributed import Client, KilledWorker, as_completed
    except ImportError:
        raise UserError("--scheduler needs Dask", fix="Install cache-harness with its `dask` extra.") from None
    if pipe := next((file for file in files if not is_on_disk(file)), None):
        raise UserError("a cluster's workers cannot read a pipe", file=pipe.name, fix="Name files that they can reach.")
    anywhere = [replace(file, file=file.file.resolve()) for file in files]
    shares = share_out(anywhere, _MOST_TASKS, BYTES_PER_TASK, splittable_format)
    models_file = os.environ.get(MODELS_VARIABLE) and str(Path(os.environ[MODELS_VARIABLE]).resolve())
    try:
        with Client(options.scheduler, timeout=_CONNECT_SECONDS, set_as_default=False) as client:  # type: ignore[no-untyped-call]
            client.wait_for_workers(1, timeout=_CONNECT_SECONDS)
            tasks = client.map(_read_remotely, shares, options=options, models_file=models_file, pure=False)
            for done, _ in enumerate(as_completed(tasks, loop=client.loop), start=1):  # type: ignore[no-untyped-call]
                progress(f"The cluster has read {done} of {len(tasks)} parts")
            return [batch for batches in client.gather(tasks) for batch in batches]
    except (OSError, ValueError, RuntimeError, KilledWorker) as error:
        fix = "Check the address, and that its workers run this release of cache-harness."
        raise UserError(f"the cluster could not read the logs: {error}", fix=fix) from None


def _read_remotely(chunks: Sequence[Chunk], options: ReadOptions, models_file: str | None) -> list[Batch]:
    os.environ[MODELS_VARIABLE] = models_file or ""  # the user's own models, and not the worker's
    return read_share(chunks, options)
