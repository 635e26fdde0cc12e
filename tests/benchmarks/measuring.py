"""Runs a command, and measures it together with every process that it starts."""

import os
import resource
import statistics
import subprocess
import sys
import threading
import time
from contextlib import suppress
from dataclasses import astuple, dataclass
from pathlib import Path

import psutil

CACHE_HARNESS = Path(sys.executable).with_name("cache-harness")
SAMPLE_SECONDS = 0.01
SAMPLES_PER_SEARCH = 10  # looking for new processes costs far more than reading the known ones


@dataclass(frozen=True)
class Measured:
    seconds: float
    cpu_seconds: float
    peak_mib: float  # the highest sum of resident memory, sampled


def children_cpu_seconds():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measure(command, exit_codes=(0,), **popen_options):
    """The command's output is dropped. A traceback or another exit code raises."""
    samples, ended = [0], threading.Event()
    start, cpu_start = time.perf_counter(), children_cpu_seconds()
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
    with subprocess.Popen(list(map(os.fspath, command)), **streams, **popen_options) as child:
        sampler = threading.Thread(target=_sample, args=(psutil.Process(child.pid), samples, ended), daemon=True)
        sampler.start()
        _, errors = child.communicate()
    measured = Measured(time.perf_counter() - start, children_cpu_seconds() - cpu_start, max(samples) / 2**20)
    ended.set()
    sampler.join()
    if child.returncode not in exit_codes or b"Traceback" in errors:
        raise RuntimeError(f"{command} ended with {child.returncode}:\n{errors.decode()}")
    return measured


def _sample(root, samples, ended):
    family = [root]
    while not ended.wait(SAMPLE_SECONDS):
        if len(samples) % SAMPLES_PER_SEARCH == 0:
            with suppress(psutil.Error):
                family = [root, *root.children(recursive=True)]
        samples.append(sum(map(_resident_bytes, family)))


def _resident_bytes(process):
    try:
        return process.memory_info().rss
    except psutil.Error:  # it has ended
        return 0


def benchmark_process(benchmark, command, rounds=1, **options):
    """Benchmark the command's CPU time. The clock's time and the memory go into `extra_info`."""
    runs = []
    benchmark.pedantic(lambda: runs.append(measure(command, **options)), rounds=rounds)
    typical = median_of(runs)
    benchmark.extra_info |= {"seconds": round(typical.seconds, 3), "peak_mib": round(typical.peak_mib)}
    return typical


def median_of(runs):
    return Measured(*map(statistics.median, zip(*map(astuple, runs), strict=True)))
