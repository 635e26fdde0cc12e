import gzip
import io
import json
import subprocess
import sys

import pytest
import yaml

from cache_harness.logs.replaying import replay_logs
from made_logs import data, events, usage
from recorded import BILL, REPLY, REPLY_BYTES, REQUEST, STREAM, URL, bills, calls_in
from wire import anthropic, history

BODY = json.dumps(REQUEST)


def interaction(request=None, response=None, date="Sat, 02 Jan 2027 09:00:00 GMT"):
    return {
        "request": {"method": "POST", "uri": URL, "headers": {}, **(request or {"body": BODY})},
        "response": {
            "status": {"code": 200, "message": "OK"},
            "headers": {"Date": [date]},
            **(response or {"body": {"string": STREAM}}),
        },
    }


@pytest.fixture
def cassette(tmp_path):
    def write(*interactions, dump=yaml.dump, more=""):
        path = tmp_path / "cassette.yaml"
        path.write_text(dump({"interactions": list(interactions)}) + more)
        return path

    return write


@pytest.mark.parametrize(
    "sent",
    [
        {"body": BODY.encode()},
        {"body": io.BytesIO(BODY.encode())},
        {"body": bytearray(BODY.encode())},
        {"body": iter([BODY[:9].encode(), BODY[9:].encode()])},
        {"body": gzip.compress(BODY.encode())},
        {"body": REQUEST},
        {"parsed_body": REQUEST},
    ],
)
def test_each_form_of_request_gives_the_same_body(cassette, sent):
    [call] = calls_in(cassette(interaction(sent)))
    assert {name: json.loads(bytes(value)) for name, value in call.body.items()} == REQUEST


@pytest.mark.parametrize(
    "response",
    [
        {"body": {"string": gzip.compress(STREAM.encode())}},
        {"body": {"string": REPLY_BYTES}, "headers": {"Content-Encoding": (b"gzip",)}},
        {"parsed_body": REPLY},
        {"content": STREAM, "status": None, "status_code": 200},
    ],
)
def test_each_form_of_response_gives_the_same_bill(cassette, response):
    assert bills(replay_logs([cassette(interaction(response=response))])) == [BILL]


@pytest.mark.parametrize(
    "dump",
    [
        lambda content: json.dumps({"version": 1, **content}, indent=4),
        lambda content: "\ufeff# recorded\n---\n" + yaml.dump(content).replace("\n", "\r\n"),
        lambda content: yaml.dump(
            {
                "requests": [each["request"] for each in content["interactions"]],
                "responses": [each["response"] for each in content["interactions"]],
            }
        ),
    ],
)
def test_other_serialisers(cassette, dump):
    assert bills(replay_logs([cassette(interaction(), interaction(), dump=dump)])) == [BILL, BILL]


def test_aliases_are_read(cassette):
    assert bills(replay_logs([cassette(*[interaction()] * 3)])) == [BILL] * 3


def test_time_is_the_date_header_unless_scrubbed(cassette):
    assert [call.time for call in calls_in(cassette(interaction(), interaction(date="XXX")))] == [1798880400, None]


def test_calls_replay_in_the_order_and_with_the_waits_that_the_provider_saw(cassette):
    def cold(step, date):
        reply = {**REPLY, "usage": usage(3, written=2040)}
        return interaction({"parsed_body": anthropic(history(step))}, {"parsed_body": reply}, date)

    later, earlier = events(
        cassette(cold(1, "Mon, 01 Feb 2027 09:00:00 GMT"), cold(0, "Sat, 02 Jan 2027 09:00:00 GMT"))
    )
    assert (earlier["parent"], later["parent"]) == (None, 1)
    assert '"expired"' in json.dumps(later)


def test_a_failed_call_keeps_its_status(cassette):
    assert [call.status for call in calls_in(cassette(interaction(response={"status": {"code": 429}})))] == [429]


def test_tags_run_nothing(cassette, tmp_path):
    path = cassette(interaction(), more=f"other: !!python/object/apply:os.mkdir ['{tmp_path / 'made'}']\n")
    assert len(calls_in(path)) == 1
    assert not (tmp_path / "made").exists()


@pytest.mark.parametrize(
    ("item", "cause"),
    [
        ("[" * 200_000, "nest"),
        ("- " * 200_000, "nested over 200 deep"),
        ("&a [*a]", "aliases expand"),
        ("[&a0 [x], " + ", ".join(f"&a{n + 1} [*a{n}, *a{n}]" for n in range(40)) + "]", "aliases expand"),
        (f"[&a {'x' * 100_000}{', *a' * 2000}]", "aliases expand"),
        ("{a: ]", "not valid YAML"),
        ("!!int SECRET", "not valid YAML"),
        (f"request: {{method: POST, uri: '{URL}?key=SECRET', body: SECRET}}", "not a JSON object"),
        (f"request: {{method: POST, uri: '{URL}', body: '{{}}'}}", "cut short"),
    ],
    ids=range(9),
)
def test_damage_is_named_and_the_calls_before_it_are_kept(cassette, item, cause):
    path = cassette(interaction(), more=f"- {item}\n")
    replay = replay_logs([path])
    [error] = replay.damage
    assert (bills(replay), error.line) == ([BILL], path.read_text().count("\n"))
    assert cause in error.cause
    assert "SECRET" not in str(error)


def test_the_formats_import_nothing_slow():
    code = "import sys, cache_harness.logs.formats; print({'yaml', 'httpx2', 'brotli'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_public_cassettes_give_their_totals(corpus):
    folder = corpus / "recordings/cassettes"
    for name, expected in json.loads((folder / "expected.json").read_text()).items():
        per_call = [(c["input"], c["cache_read"], c["cache_write"], c["output"]) for c in expected["per_call"]]
        assert bills(replay_logs([folder / name])) == per_call
        measured = data("stats", folder / name)["measured"]
        assert measured["calls"] == expected["calls"]
        for kind in ("input", "cache_read", "cache_write", "output"):
            assert measured["usage"][f"{kind}_tokens"] == expected[kind]
