import wire
from cache_harness.analysis.records import read_record
from cache_harness.logs.probe_log import ProbeLog
from cache_harness.providers.parser import Parser

STEPS_IN_200_KB = 155
ROUNDS = 40


def test_appending_a_200_kb_call_that_extends_the_last(benchmark):
    parser, log = Parser(), ProbeLog(mode="observe")
    bodies = (wire.anthropic(wire.history(STEPS_IN_200_KB + step)) for step in range(ROUNDS + 1))
    records = iter([read_record(wire.call(body), parser) for body in bodies])
    log.append(next(records))
    benchmark.pedantic(lambda: log.append(next(records)), rounds=ROUNDS)
