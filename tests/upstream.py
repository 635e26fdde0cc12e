"""A provider on loopback that sends exactly the bytes that a test gives it."""

import json
import os
import subprocess
import sys
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from cache_harness.logs import ReadOptions, replay_logs

COMMAND = [sys.executable, "-m", "cache_harness"]
REQUEST = {"model": "claude-sonnet-5", "max_tokens": 9, "messages": [{"role": "user", "content": "Hello"}]}


def message(input_tokens=7):
    usage = {"input_tokens": input_tokens, "output_tokens": 2}
    return {"type": "message", "role": "assistant", "content": [{"type": "text", "text": "Hi"}], "usage": usage}


def stream(input_tokens=7):
    events = [
        {"type": "message_start", "message": message(input_tokens) | {"content": []}},
        {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": "Hi"}},
        {"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": {"output_tokens": 2}},
        {"type": "message_stop"},
    ]
    return [f"event: {event['type']}\ndata: {json.dumps(event)}\n\n".encode() for event in events]


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        self.body = self.rfile.read(int(self.headers.get("content-length", 0)))
        self.server.seen.append((self.path, {name.lower(): value for name, value in self.headers.items()}, self.body))
        self.server.respond(self)

    do_GET = do_POST

    def begin(self, status=200, headers=(("content-type", "text/event-stream"), ("transfer-encoding", "chunked"))):
        self.send_response_only(status)
        for header in headers:
            self.send_header(*header)
        self.end_headers()

    def whole(self, body=None, status=200, headers=()):
        body = json.dumps(message()).encode() if body is None else body
        self.begin(status, [("content-type", "application/json"), ("content-length", len(body)), *headers])
        self.wfile.write(body)

    def chunks(self, *chunks):
        """An empty one ends the response."""
        for chunk in chunks:
            self.wfile.write(b"%x\r\n%b\r\n" % (len(chunk), chunk))

    def wait_for_hang_up(self):
        self.rfile.read(1)
        self.close_connection = True


class _Upstream(ThreadingHTTPServer):
    request_queue_size = 128


@contextmanager
def upstream(respond=Handler.whole, tls=None):
    with _Upstream(("127.0.0.1", 0), Handler) as server:
        server.respond, server.seen, server.url = respond, [], f"http://127.0.0.1:{server.server_port}"
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
            server.url = server.url.replace("http:", "https:")
        threading.Thread(target=server.serve_forever, args=(0.005,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


def clean_environment(**variables):
    kept = ("PATH", "CACHE_HARNESS_HOME", "HOME", "XDG_CACHE_HOME")  # the last two find the compiled redaction rules
    return {name: os.environ[name] for name in kept if name in os.environ} | variables


@contextmanager
def serve(*options):
    """The real `serve` command, and its URL."""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([*COMMAND, "serve", *map(str, options)], env=clean_environment(), **pipes) as process:
        try:
            line = next(line for line in process.stdout if line.startswith("export ANTHROPIC_BASE_URL="))
            yield process, line.strip().partition("=")[2].removesuffix("/anthropic")
        finally:
            process.kill()


def logged(file):
    replay = replay_logs([file], ReadOptions())
    assert not replay.damage
    return replay.events
