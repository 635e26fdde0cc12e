"""Fuzzes the parsers. A fault is any end but a result or a UserError, or an input that takes over 2 s of CPU."""

import argparse
import multiprocessing
import os
import random
import signal
import sys
import tempfile
import time
import traceback
import warnings
from pathlib import Path

from cache_harness import UserError
from fuzz.mutating import damaged, deepened, mutated
from fuzz.targets import TARGETS

MAX_CPU_SECONDS = 2


class TooSlow(BaseException):
    """No `except Exception` in the product can swallow it."""


def _interrupt(*_):
    raise TooSlow


def fuzz(name, options):
    """The target's line of the report, and its faults: the first input of each kind is kept."""
    target, rng = TARGETS[name], random.Random(f"{name}/{options.seed}")
    tried, refused, faults = 0, 0, {}
    warnings.simplefilter("error")  # a library's warning would reach the user's terminal
    signal.signal(signal.SIGPROF, _interrupt)
    with tempfile.TemporaryDirectory() as folder:
        os.environ["CACHE_HARNESS_HOME"] = f"{folder}/home"
        file, seeds = Path(folder, "input", target.file), target.seeds()
        file.parent.mkdir(parents=True)
        for seed in seeds:  # each must be good, and the imports that it needs are not timed
            file.write_bytes(target.encode(seed))
            target.read(file)
        deadline, started = time.monotonic() + 60 * options.minutes, time.process_time()
        while time.monotonic() < deadline:
            data = _input(rng, target, rng.choice(seeds))
            file.write_bytes(data)
            tried += 1
            try:
                _read_in_time(target, file)
            except UserError:
                refused += 1
            except (Exception, TooSlow) as error:
                _keep(error, data, faults, options.out / name, file.name)
    cpu_minutes = (time.process_time() - started) / 60
    return f"{name:<14}{cpu_minutes:>12.2f}{tried:>10,}{refused:>10,}{len(faults):>8}", len(faults)


def _input(rng, target, seed):
    roll = rng.random()
    data = deepened(rng, target.encode(mutated(rng, seed) if roll < 0.85 else seed))
    return damaged(rng, data) if roll > 0.75 else data


def _read_in_time(target, file):
    try:
        _read_once(target, file)
    except TooSlow:  # late in a run, the garbage collector alone can take that long
        _read_once(target, file)


def _read_once(target, file):
    signal.setitimer(signal.ITIMER_PROF, MAX_CPU_SECONDS)
    try:
        target.read(file)
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)


def _keep(error, data, faults, folder, file_name):
    ours = [frame for frame in traceback.extract_tb(error.__traceback__) if "cache_harness" in frame.filename]
    kind = type(error).__name__ + "".join(f" at {frame.filename}:{frame.lineno}" for frame in ours[-1:])
    if kind not in faults:
        faults[kind] = kept = folder / f"{len(faults)}-{file_name}"
        folder.mkdir(parents=True, exist_ok=True)
        kept.write_bytes(data)
        kept.with_name(f"{kept.name}.trace").write_text("".join(traceback.format_exception(error)), errors="replace")
        print(f"{kept}: {kind}: {str(error)[:100]!a}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", nargs="*", metavar="TARGET", help=f"by default all of: {', '.join(TARGETS)}")
    parser.add_argument("--minutes", type=float, default=10, help="for each target, by the clock")
    parser.add_argument("--jobs", type=int, default=os.cpu_count(), help="how many targets run at once")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--out", type=Path, default=Path("results/fuzz"), help="where faulty inputs are kept")
    options = parser.parse_args()
    if unknown := set(options.targets) - set(TARGETS):
        parser.error(f"unknown target {unknown.pop()!r}")
    jobs = [(name, options) for name in options.targets or TARGETS]
    with multiprocessing.get_context("fork").Pool(options.jobs, maxtasksperchild=1) as pool:
        lines, faults = zip(*pool.starmap(fuzz, jobs, chunksize=1), strict=True)
    print(f"{'target':<14}{'CPU minutes':>12}{'inputs':>10}{'refused':>10}{'faults':>8}", *lines, sep="\n")
    return 1 if any(faults) else 0


sys.exit(main())
