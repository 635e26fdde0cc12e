import errno
import gzip
import http.client
import json
import socket
import threading
import time
import zlib
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cache_harness.logs.probe_log import ProbeLog
from cache_harness.probe.copies import BodyCopy
from cache_harness.probe.observe import observing
from cache_harness.probe.recorder import Recorder
from cache_harness.probe.server import serving
from cache_harness.probe.upstreams import choose_upstreams
from upstream import REQUEST, Handler, logged, message, stream, upstream

BODY = json.dumps(REQUEST, indent=3).encode()


@pytest.fixture
def observe(tmp_path):
    @contextmanager
    def start(respond=Handler.whole, *, options=(), append=None):
        log, warnings = ProbeLog(tmp_path / "log.jsonl", mode="observe"), []
        recorder = Recorder(log, warnings.append)
        if append:
            recorder.log = SimpleNamespace(file=log.file, append=lambda record: append(log, record))
        with upstream(respond) as server:
            upstreams = choose_upstreams([server.url, *options], {})
            with serving(observing(upstreams, recorder)) as url:
                yield SimpleNamespace(url=url, seen=server.seen, file=log.file, warnings=warnings)

    return start


@contextmanager
def post(probe, target="/anthropic/v1/messages", body=BODY, headers=None):
    with closing(http.client.HTTPConnection(probe.url.removeprefix("http://"), timeout=5)) as connection:
        connection.request("POST", target, body, headers or {})
        yield connection.getresponse()


def fetch(probe, *arguments, **keywords):
    with post(probe, *arguments, **keywords) as response:
        return response.status, response.read()


def reported(probe):
    return [event.reported and event.reported.input_tokens for event in logged(probe.file)]


def slowly(log, record):
    time.sleep(0.05)
    log.append(record)


@pytest.mark.parametrize(
    ("encoding", "pack"), [("identity", bytes), ("gzip", gzip.compress), ("deflate", zlib.compress)]
)
def test_bytes_pass_unchanged_and_are_logged_before_the_client_has_them_all(observe, encoding, pack):
    question, answer = pack(BODY), pack(json.dumps(message()).encode())
    extra = [("content-encoding", encoding), ("set-cookie", "a=1"), ("set-cookie", "b=2")]
    headers = {"x-api-key": "k", "content-encoding": encoding, "accept-encoding": "gzip,deflate"}
    with observe(lambda handler: handler.whole(answer, headers=extra), append=slowly) as probe:
        with post(probe, "/anthropic/v1/messages?beta=true&a=%2f+", question, headers) as response:
            assert response.read() == answer
            assert reported(probe) == [7]
        assert response.getheaders()[2:] == extra
        [(target, sent, body)] = probe.seen
    assert (target, body) == ("/v1/messages?beta=true&a=%2f+", question)
    assert sent == headers | {"content-length": str(len(question)), "host": sent["host"]}


def test_only_encodings_that_can_be_read_are_offered(observe):
    with observe() as probe:
        fetch(probe, headers={"accept-encoding": "br, gzip;q=0.5, zstd"})
        assert probe.seen[0][1]["accept-encoding"] == "gzip;q=0.5"


def test_a_stream_is_not_buffered_and_is_logged_before_its_last_event(observe):
    turn = threading.Semaphore(0)

    def respond(handler):
        handler.begin()
        for event in stream():
            handler.chunks(event)
            turn.acquire(timeout=5)
        handler.wait_for_hang_up()

    with observe(respond, append=slowly) as probe, post(probe) as response:
        for event in stream():
            assert response.read(len(event)) == event
            turn.release()
        assert reported(probe) == [7]


@given(st.integers(1, 300), st.booleans(), st.sampled_from([b"\n", b"\r\n"]))
def test_the_end_of_a_stream_is_found_however_it_is_cut(size, zipped, newline):
    decoy = b"data: %b\n\n" % json.dumps({"text": '{"type": "message_stop"}\ndata: [DONE]'}).encode()
    text = (decoy + b"".join(stream())).replace(b"\n", newline)
    data = gzip.compress(text) if zipped else text
    copy = BodyCopy({"content-type": "text/event-stream", "content-encoding": "gzip" if zipped else "identity"})
    for start in range(0, len(data), size):
        copy.add(data[start : start + size])
        if copy.has_ended():
            break
    else:
        pytest.fail("the end was missed")
    assert copy.data == text


def test_64_streams_at_once_are_neither_lost_nor_mixed(observe):
    together = threading.Barrier(64)

    def respond(handler):
        first, *rest = stream(int(json.loads(handler.body)["model"].rpartition("-")[2]))
        handler.begin()
        handler.chunks(first)
        together.wait(5)
        handler.chunks(*rest, b"")

    numbers = range(100, 164)
    with observe(respond) as probe, ThreadPoolExecutor(64) as pool:
        answers = pool.map(lambda n: fetch(probe, body=json.dumps(REQUEST | {"model": f"m-{n}"})), numbers)
        assert list(answers) == [(200, b"".join(stream(n))) for n in numbers]
        found = sorted((event.model, event.reported.input_tokens) for event in logged(probe.file))
    assert found == [(f"m-{n}", n) for n in numbers]


@pytest.mark.parametrize("events_sent", [0, 1])
def test_a_client_that_hangs_up_closes_the_upstream(observe, events_sent):
    arrived, closed = threading.Event(), threading.Event()

    def respond(handler):
        if events_sent:
            handler.begin()
            handler.chunks(stream()[0])
        arrived.set()
        handler.wait_for_hang_up()
        closed.set()

    with observe(respond) as probe:
        with closing(http.client.HTTPConnection(probe.url.removeprefix("http://"), timeout=5)) as connection:
            connection.request("POST", "/anthropic/v1/messages", BODY)
            assert arrived.wait(5)
            if events_sent:
                connection.getresponse().read(len(stream()[0]))
        assert closed.wait(5)
    assert reported(probe) == [7 if events_sent else None]


def test_an_upstream_that_dies_breaks_the_stream(observe, capfd):
    def respond(handler):
        handler.begin()
        handler.chunks(stream()[0])
        handler.close_connection = True

    with observe(respond) as probe:
        with pytest.raises(http.client.IncompleteRead) as broken:
            fetch(probe)
        assert broken.value.partial == stream()[0]
        assert reported(probe) == [7]
    assert capfd.readouterr().err == ""


def test_stopping_breaks_an_open_stream_and_records_it(observe):
    def respond(handler):
        handler.begin()
        handler.chunks(stream()[0])
        handler.wait_for_hang_up()

    with observe(respond) as probe:
        connection = http.client.HTTPConnection(probe.url.removeprefix("http://"), timeout=5)
        connection.request("POST", "/anthropic/v1/messages", BODY)
        response = connection.getresponse()
        response.read(len(stream()[0]))
    with closing(connection), pytest.raises(http.client.IncompleteRead):
        response.read()
    assert reported(probe) == [7]


def test_an_upstream_that_is_down_gives_502(observe):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with observe(options=[f"anthropic=http://me:PLANTED@127.0.0.1:{deaf.getsockname()[1]}"]) as probe:
            status, body = fetch(probe, "/anthropic/v1/messages?key=PLANTED")
    assert status == 502
    assert b"ConnectError" in body and b"PLANTED" not in body
    assert reported(probe) == [None]


def test_a_redirect_is_passed_on_and_not_followed(observe):
    with upstream() as other, observe(lambda handler: handler.whole(b"", 307, [("location", other.url)])) as probe:
        assert fetch(probe) == (307, b"")
        assert other.seen == []


def test_a_full_disk_warns_once_and_alters_nothing(observe):
    def append(log, record):
        if log.file.exists() and log.file.stat().st_size:
            raise OSError(errno.ENOSPC, "No space left on device")
        log.append(record)

    with observe(append=append) as probe:
        assert [fetch(probe) for _ in range(3)] == [(200, json.dumps(message()).encode())] * 3
    assert len(probe.warnings) == 1 and "No space" in probe.warnings[0]
    assert reported(probe) == [7]


def test_what_cannot_be_read_is_still_forwarded(observe):
    bodies = [b"PLANTED \xff", b"[]", b'{"messages": "PLANTED", "tools": 3}']
    with observe() as probe:
        assert [fetch(probe, body=body)[0] for body in bodies] == [200] * 3
    assert [body for _, _, body in probe.seen] == bodies
    assert len(probe.warnings) == 1 and "PLANTED" not in probe.warnings[0]


def test_a_token_count_is_forwarded_but_is_no_call(observe):
    with observe() as probe:
        fetch(probe, "/anthropic/v1/messages/count_tokens")
        fetch(probe)
    assert (len(probe.seen), reported(probe)) == (2, [7])


def test_each_provider_has_its_own_upstream(observe):
    with upstream() as gateway, observe(options=[f"openai=http://me:pw@{gateway.url[7:]}/team/v2?a=1"]) as probe:
        fetch(probe, "/openai/v1/messages?b=2")
        assert probe.seen == []
        [(target, headers, _)] = gateway.seen
    assert (target, headers["authorization"]) == ("/team/v2/messages?a=1&b=2", "Basic bWU6cHc=")


def test_nothing_in_a_request_chooses_the_host(observe):
    with upstream() as other, observe() as probe:
        host = other.url.removeprefix("http://")
        own = {"host": probe.url.removeprefix("http://")}
        refused = [f"http://{host}/v1/messages", f"//{host}/v1", f"@{host}/", "/anthropic/../x", "/anthropic/%2e%2E/x"]
        assert [fetch(probe, target, headers=own)[0] for target in refused] == [400] * len(refused)
        assert probe.seen == []
        for target in (f"/anthropic//{host}/", f"/anthropic/@{host}/", f"/anthropic/http://{host}/"):
            assert fetch(probe, target, headers={"host": host, "x-forwarded-host": host})[0] == 200
        assert other.seen == []


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"host": "example.test"}, 403),
        ({"host": "127.0.0.1.example.test"}, 403),
        ({"origin": "https://localhost.example.test"}, 403),
        ({"origin": "null"}, 403),
        ({"connection": "Upgrade", "upgrade": "websocket"}, 426),
        ({"host": "localhost:1", "origin": "http://localhost:3000"}, 200),
    ],
)
def test_foreign_pages_and_websockets_are_refused(observe, headers, status):
    with observe() as probe:
        assert fetch(probe, headers=headers)[0] == status
        assert len(probe.seen) == (status == 200)


def test_a_host_program_s_logging_gets_no_query_string(observe, caplog):
    caplog.set_level("INFO")
    with observe() as probe:
        assert fetch(probe, "/anthropic/v1/messages?key=PLANTED")[0] == 200
    assert "PLANTED" not in caplog.text
