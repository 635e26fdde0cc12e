import base64
import json
import os
import resource
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

import wire
from cache_harness.analysis.records import read_record
from cache_harness.analysis.replay import replay
from cache_harness.core.errors import UserError
from cache_harness.core.redaction import Redactor
from cache_harness.logs import ReadOptions, read_calls, replay_logs
from cache_harness.logs.probe_encoding import PLAIN_NAME
from cache_harness.logs.probe_format import flattened, nested
from cache_harness.logs.probe_log import ProbeLog
from made_logs import usage
from probe_logs import PARSER, append, clocked, growing, handle_calls, probed

SECRET = "sk-ant-api03-" + "Zq8xT3vLm9Kd2Rw7Yb5Nc1Hf6Jg4Ps0A" * 2 + "Ue7Wi3Oo9Xa5Vb1Mn8Lk2Jh6Gf4DsAA"


def chained():
    developer, question, reply, follow_up = wire.dialogue(1)
    output = [{"type": "message", "role": "assistant", "content": [{**reply["content"][0], "type": "output_text"}]}]
    first = wire.call(wire.responses([developer, question]), response={"id": "r1", "output": output})
    return [first, wire.call(wire.responses([follow_up], previous_response_id="r1"))]


def assert_replays_alike(calls, file):
    def figures(replayed):
        events = [replace(event, prefix_hash=None, suffix_hash=None) for event in replayed.events]
        return events, [record.model for record in replayed.records]

    assert figures(replay_logs([probed(calls, file).file])) == figures(replay(calls))


def lines_read(file):
    replayed = replay_logs([file])
    return [record.line for record in replayed.records], len(replayed.warnings), [e.line for e in replayed.damage]


@pytest.mark.parametrize(
    "calls",
    [
        growing(40, usage=usage(5, 1500, 300, 20)),
        clocked(session="one"),
        chained(),
        handle_calls(),
        growing(model="us.anthropic.claude-opus-4-7"),
        growing(model="claude-sonnet-5@20260101"),
        growing(cache_control={"type": "ephemeral", "ttl": "2h"}),
        [wire.call(wire.responses(wire.dialogue(n), model="llama-4", cache_salt=f"s{n // 2}")) for n in range(3)],
        [replace(call, body=None, model="claude-sonnet-5") for call in growing(usage=usage(5, written=3000))],
        clocked(status=529),
    ],
    ids=["billed", "clock", "chain", "handle", "bedrock", "vertex", "refused", "vllm", "unseen", "failed"],
)
def test_it_replays_as_the_calls_themselves_do(calls, tmp_path):
    assert_replays_alike(calls, tmp_path / "any name.txt")


def test_it_replays_as_the_real_logs_do(corpus, tmp_path):
    files = [*corpus.glob("misses/*.jsonl"), *corpus.glob("agents/*.jsonl")]
    assert files
    for file in files:
        assert_replays_alike(list(read_calls([file])), tmp_path / file.name)


def test_format_1_still_opens():
    replayed = replay_logs([Path(__file__).with_name("probe_format_1.jsonl")])
    _, second, _, continued, _, used, _ = replayed.events
    assert (replayed.damage, replayed.warnings) == ((), ())
    assert [(f.cause, f.path, f.volatile) for f in second.findings] == [
        ("system_changed", "system[0].text", "timestamp")
    ]
    assert second.reported.cache_write_tokens == 2000
    assert continued.parent == 2 and continued.predicted.cache_read_tokens > 1024
    assert used.predicted.cache_read_tokens > 4096
    assert [(block.kind, block.name, block.call_id) for block in replayed.records[1].prompt.history[1:]] == [
        ("tool_call", "read", "task_0"),
        ("tool_result", "", "task_0"),
    ]


@given(st.lists(st.sampled_from("0123456789abcdef"), max_size=400))
def test_nested_lists_give_their_ids_back(ids):
    definitions = {}
    stored = nested(ids, definitions)
    assert flattened(stored, {name: json.loads(data) for name, data in definitions.items()}) == ids


@pytest.mark.parametrize("change", ["none", "first message", "window"])
def test_a_line_grows_with_what_is_new(change):
    def messages(step):
        first, *rest = wire.history(300 + step)
        if change == "first message":
            return [wire.message("user", f"It is step {step}."), *rest]
        return [first, *rest[2 * step if change == "window" else 0 :]]

    log = probed(wire.call(wire.anthropic(messages(step))) for step in range(4))
    first, *later = map(len, log.file.read_bytes().splitlines())
    assert max(later) < 6000 < first / 30


def test_a_later_run_stores_no_block_again():
    probed(growing())
    lines = probed(growing(), mode="simulate").file.read_text().splitlines()
    assert ["define" in json.loads(line) for line in lines] == [True] * 3 + [False] * 3


@pytest.mark.parametrize("keep_text", [False, True])
def test_secrets_are_not_stored_wherever_they_stand(keep_text):
    messages = [wire.message("user", f"Use {SECRET} quietly"), *wire.history(1, SECRET)[1:]]
    tools = [wire.tool(SECRET, defer_loading=True, cache_control=wire.SHORT), wire.tool(f"a {SECRET}", **{SECRET: 1})]
    calls = [
        wire.call(wire.anthropic(messages, tools=tools, model=SECRET), session=SECRET),
        wire.call(wire.responses("Hi", cache_salt="pepper", previous_response_id=SECRET), response_id=SECRET),
    ]
    file = probed(calls, keep_text=keep_text).file
    stored = file.read_text()
    assert SECRET[13:40] not in stored and "pepper" not in stored
    assert ("quietly" in stored) == keep_text
    assert file.stat().st_mode & 0o777 == 0o600


@given(st.from_regex(PLAIN_NAME, fullmatch=True))
def test_names_that_skip_the_scan_would_have_passed_it(name):
    assert Redactor(b"key").redact(name) == name


def test_ordinary_calls_do_not_wait_for_the_scanner(monkeypatch):
    monkeypatch.setattr(Redactor, "redact", lambda _, text: pytest.fail(f"scanned {text!r}"))
    calls = [*growing(topic="toolu"), *growing(1, model="claude-haiku-4-5-20251001"), *chained(), *handle_calls()]
    assert len(replay_logs([probed(calls).file]).events) == len(calls)


def test_no_digest_or_checksum_can_be_worked_out_without_the_key(tmp_path, monkeypatch):
    call = wire.call(wire.responses("My PIN is 4711 as of 10:30, id a7b.", cache_salt="1234", tools=[wire.tool("a")]))

    def hashes(prompt):
        found = {part.digest for part in (*prompt.blocks, *prompt.settings)}
        for block in prompt.blocks:
            found |= {block.unordered_digest, *dict(block.fields).values()}
            found |= {block.pieces[at : at + 8] for at in range(0, len(block.pieces), 8)}
        sketches = [part.sketch for part in (*prompt.blocks, *prompt.settings) if part.sketch]
        return (found | {value for s in sketches for value in (s.timestamps, s.ids, s.numbers)}) - {0}

    def stored_under(key):
        monkeypatch.setenv("CACHE_HARNESS_KEY", key)
        return hashes(replay_logs([probed([call], tmp_path / key).file]).records[0].prompt)

    raw, first, second = hashes(PARSER.parse(call)), stored_under("first"), stored_under("second")
    assert len(raw) == len(first) and not (raw & first or first & second)
    assert base64.b64encode(PARSER.parse(call).settings[0].digest) not in (tmp_path / "first").read_bytes()


def test_redaction_neither_hides_nor_invents_a_break():
    log = probed(clocked([SECRET, SECRET, SECRET.replace("Zq8", "Yp7")]), keep_text=True)
    assert [wire.causes(e) for e in replay_logs([log.file]).events] == [[], [], [("system_changed", "system[0].text")]]


@pytest.mark.parametrize("torn_line", [1, 2])
@pytest.mark.parametrize("kept_bytes", [1, 12, 13, 300, -2])
def test_calls_before_and_after_a_torn_line_are_read(torn_line, kept_bytes):
    file = probed(growing(torn_line)).file
    *whole, last = file.read_bytes().splitlines(keepends=True)
    file.write_bytes(b"".join(whole) + last[:kept_bytes])
    probed(growing(2))
    assert lines_read(file) == ([n for n in range(1, torn_line + 3) if n != torn_line], 1, [])
    assert f"{file}:{torn_line}:" in replay_logs([file]).warnings[0]


@pytest.mark.parametrize(
    ("was", "now", "cause"),
    [
        ('"mode":', '"mode"', "malformed"),
        ('"probe_log":1', '"probe_log":2', "format 2"),
        ('"tools_end":2', '"tools_end":99', "fewer blocks"),
        ('"role":"tool"', '"role":"nobody"', "nobody"),
    ],
)
def test_other_damage_is_an_error(was, now, cause):
    file = probed(growing()).file
    *whole, last = file.read_text().splitlines(keepends=True)
    file.write_text("".join(whole) + last.replace(was, now))
    assert lines_read(file) == ([1, 2], 0, [3])
    assert cause in replay_logs([file]).damage[0].cause


def test_a_byte_order_mark_and_crlf_change_nothing():
    file = probed(growing()).file
    file.write_bytes(b"\xef\xbb\xbf" + file.read_bytes().replace(b"\n", b"\r\n"))
    assert lines_read(file) == ([1, 2, 3], 0, [])


def test_it_works_again_once_there_is_room():
    first, second, third = growing()
    log, limits = probed([first]), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (log.file.stat().st_size + 200, limits[1]))
    try:
        with pytest.raises(UserError, match="cannot write it"):
            append(log, [second])
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert lines_read(append(log, [third]).file) == ([1, 3], 1, [])


@pytest.mark.parametrize("remove", [Path.unlink, lambda f: f.rename(f"{f}.1"), lambda f: f.write_bytes(b"")])
def test_calls_after_a_rotation_are_read(remove):
    log = probed(growing())
    remove(log.file)
    probed(growing(8, topic="another"))  # the new file is longer than the old one was
    assert lines_read(append(log, growing()).file) == (list(range(1, 12)), 0, [])


def test_a_file_of_another_kind_is_left_alone(tmp_path):
    (file := tmp_path / "calls.jsonl").write_text('{"request": {}}\n')
    with pytest.raises(UserError, match="not a probe log"):
        probed(growing(), file)
    assert file.read_text() == '{"request": {}}\n'


def test_threads_share_a_log_with_a_process_that_is_killed():
    script = "from probe_logs import *\nlog = probed([])\nwhile True: print(append(log, growing(1)).run, flush=True)"
    environment = {**os.environ, "PYTHONPATH": str(Path(wire.__file__).parent)}
    log = ProbeLog(mode="observe")
    records = [read_record(call, PARSER) for n in range(32) for call in growing(2, topic=f"topic{n}")]
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE, env=environment, text=True) as other:
        try:
            other_run = other.stdout.readline().strip()
            with ThreadPoolExecutor(16) as pool:
                list(pool.map(log.append, records))
        finally:
            other.send_signal(signal.SIGKILL)
        finished = 1 + len(other.stdout.readlines())
    replayed = replay_logs([log.file])
    ours = [record.prompt.history[-1].call_id for record in replayed.records if record.run == log.run]
    assert not replayed.damage and sorted(ours) == sorted(record.prompt.history[-1].call_id for record in records)
    assert sum(record.run == other_run for record in replayed.records) in (finished, finished + 1)


def test_only_observed_runs_share_a_cache():
    modes = ["simulate", "observe", "simulate", "observe"]
    logs = [probed(growing(1, start), mode=mode) for start, mode in enumerate(modes)]
    events = replay_logs([logs[0].file]).events
    assert [bool(event.predicted.cache_read_tokens) for event in events] == [False, False, False, True]
    assert [event.thread for event in events] == ["t1", "t2", "t3", "t2"]
    for log, event in zip(logs, events, strict=True):
        (alone,) = replay_logs([log.file], ReadOptions(run=log.run)).events
        assert (alone.index, alone.parent, alone.predicted) == (0, None, event.predicted)


def test_simulated_usage_is_never_reported():
    (event,) = replay_logs([probed(growing(1, usage=usage(5, output=7)), mode="simulate").file]).events
    assert (event.reported, event.predicted.output_tokens) == (None, 7)


@pytest.mark.parametrize("tokens", [10**400, -1])
def test_an_impossible_count_is_damage(tmp_path, tokens):
    lines = Path(__file__).with_name("probe_format_1.jsonl").read_text().splitlines()
    last = json.loads(lines[-1])
    last["call"]["usage"] = {"input": tokens}
    (tmp_path / "probe.jsonl").write_text("\n".join([*lines[:-1], json.dumps(last)]))
    assert [error.line for error in replay_logs([tmp_path / "probe.jsonl"]).damage] == [len(lines)]
