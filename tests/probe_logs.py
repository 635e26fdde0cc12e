"""Writes small probe logs."""

import wire
from cache_harness.analysis.records import read_record
from cache_harness.logs.probe_log import ProbeLog
from cache_harness.providers.parser import Parser

PARSER = Parser(keep_text=True)


def growing(steps=3, start=0, topic="task", usage=None, **fields):
    """One conversation's calls, a second apart."""
    bodies = [wire.anthropic(wire.history(step, topic), **fields) for step in range(steps)]
    return [wire.call(body, time=start + step, usage=usage) for step, body in enumerate(bodies)]


def clocked(times=("10:00:00", "10:01:00"), **fields):
    systems = [[wire.text(f"{wire.SYSTEM} It is {time} now.", wire.SHORT)] for time in times]
    return [wire.call(wire.anthropic(wire.history(n), system=system), **fields) for n, system in enumerate(systems)]


def gemini(path, body, time, **fields):
    return wire.call(body, url=f"http://localhost/v1beta/{path}", time=time, **fields)


def handle_calls():
    """An object that is made for 600 s, used, and at 20 s renewed for 900 s."""
    held = {"model": "models/gemini-3.8-flash", "systemInstruction": {"parts": [{"text": wire.prose("Rules", 5000)}]}}
    ask = {"cachedContent": "cachedContents/a", "contents": [{"role": "user", "parts": [{"text": "Hi"}]}]}
    return [
        gemini("cachedContents", {**held, "ttl": "600s"}, 0, response={"name": "cachedContents/a"}),
        gemini("models/gemini-3.8-flash:generateContent", ask, 10),
        gemini("cachedContents/a", {"ttl": "900s"}, 20),
    ]


def append(log, calls):
    for call in calls:
        log.append(read_record(call, PARSER))
    return log


def probed(calls, file=None, mode="observe", **options):
    return append(ProbeLog(file, mode=mode, **options), calls)
