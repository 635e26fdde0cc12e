"""The loopback server, which hands each request to a mode: simulate or observe."""

import asyncio
import logging
import os
import socket
import threading
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Protocol, get_args

import uvicorn
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from cache_harness.core.errors import UserError
from cache_harness.core.tokens import Vocabulary, load_encoding
from cache_harness.probe.environment import split_target
from cache_harness.probe.guard import error_response, refusal, target_of

if TYPE_CHECKING:
    from cache_harness.probe.simulate import Simulator

_ADDRESS = "127.0.0.1"
_KEEP_ALIVE_SECONDS = 3600  # longer than any client's, so that we never close a connection that it is about to use


class Mode(Protocol):
    async def answer(self, request: Request, send: Send) -> None: ...

    async def close(self) -> None: ...


def simulating(simulator: "Simulator") -> Mode:
    return _Simulating(simulator)


@contextmanager
def serving(mode: Mode, port: int = 0) -> Iterator[str]:
    """Serve from a thread, and give the URL once requests can be answered. Port 0 takes a free one."""
    with _listen(port) as listener:
        for vocabulary in get_args(Vocabulary):  # or the first request would wait for one
            load_encoding(vocabulary)
        server = _Server(mode)
        thread = threading.Thread(target=server.run, args=([listener],), name="cache-harness-probe", daemon=True)
        with _without_server_logs(thread):
            thread.start()
            try:
                server.ready.result()
                yield f"http://{_ADDRESS}:{listener.getsockname()[1]}"
            finally:
                server.stop.set_result(None)
                thread.join()


def _listen(port: int) -> socket.socket:
    try:
        listener = socket.create_server((_ADDRESS, port))
    except OSError as error:
        cause = f"cannot listen on port {port}: {os.strerror(error.errno or 0)}"
        raise UserError(cause, fix="Choose another port, or port 0 for a free one.") from None
    # Connections inherit this. Without it, a body waits 40 ms for the client to acknowledge the headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


@contextmanager
def _without_server_logs(thread: threading.Thread) -> Iterator[None]:
    """Uvicorn logs query strings, which can hold keys. Another server in this process keeps its logs."""

    def is_from_elsewhere(record: logging.LogRecord) -> bool:
        return record.thread != thread.ident

    loggers = [logging.getLogger(name) for name in ("uvicorn.error", "uvicorn.access")]
    for logger in loggers:
        logger.addFilter(is_from_elsewhere)
    try:
        yield
    finally:
        for logger in loggers:
            logger.removeFilter(is_from_elsewhere)


class _Server(uvicorn.Server):
    """Stops the moment that it is told to, where uvicorn would poll and then wait for open streams."""

    def __init__(self, mode: Mode) -> None:
        config = uvicorn.Config(
            self._handle,
            interface="asgi3",
            http="h11",
            ws="none",
            lifespan="off",
            log_config=None,
            proxy_headers=False,
            server_header=False,
            date_header=False,
            timeout_keep_alive=_KEEP_ALIVE_SECONDS,
        )
        super().__init__(config)
        self._mode = mode
        self.ready: Future[None] = Future()
        self.stop: Future[None] = Future()

    async def _handle(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        if refused := refusal(request):
            await refused(scope, receive, send)
            return
        with suppress(ClientDisconnect):
            await self._mode.answer(request, send)

    def run(self, sockets: list[socket.socket] | None = None) -> None:
        try:
            super().run(sockets)
        except BaseException as error:
            if self.ready.done():
                raise
            self.ready.set_exception(error)

    async def main_loop(self) -> None:
        self.ready.set_result(None)
        await asyncio.wrap_future(self.stop)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        for server in self.servers:
            server.close()
        for connection in list(self.server_state.connections):
            connection.transport.abort()
        await asyncio.gather(*self.server_state.tasks)  # each sees its client gone, and records what it has
        await self._mode.close()


class _Simulating:
    def __init__(self, simulator: "Simulator") -> None:
        self._simulator = simulator

    async def answer(self, request: Request, send: Send) -> None:
        _, target = split_target(target_of(request))
        body = await request.body()
        try:
            # On the loop, so calls reach the cache and the script one at a time.
            answer = self._simulator.answer(request.method, target, dict(request.headers), body)
            response = Response(b"".join(answer.chunks), answer.status, {"content-type": answer.content_type})
        except Exception as error:  # its message could quote the request
            response = error_response(500, f"the simulated provider failed ({type(error).__name__})")
        await response(request.scope, request.receive, send)

    async def close(self) -> None:
        """The simulator holds nothing open."""
