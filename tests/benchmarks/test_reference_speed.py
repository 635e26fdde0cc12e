"""The nightly job divides every timing by this one, which takes out the speed of the machine.

It uses none of our code. A change to it moves every ratio in the history.
"""

import hashlib
import json
import re


def reference_workload():
    messages = [{"role": "user", "content": f"line {number} of the file " * 8} for number in range(2000)]
    words = [re.findall(r"\w+", message["content"]) for message in json.loads(json.dumps(messages))]
    return {hashlib.sha256(" ".join(sorted(each)).encode()).digest() for each in words}


def test_reference_workload(benchmark):
    assert len(benchmark.pedantic(reference_workload, rounds=100, warmup_rounds=3)) == 2000
