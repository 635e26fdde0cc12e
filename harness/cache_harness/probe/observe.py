"""Forwards each request to its upstream, streams the answer back, and records the call."""

import asyncio
import time
from base64 import b64encode
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from urllib.request import getproxies, proxy_bypass

import httpx2
from starlette.requests import Request
from starlette.types import Send

from cache_harness.core.call import Call
from cache_harness.core.errors import UserError
from cache_harness.logs.formats.recorded_http import session_of
from cache_harness.probe.copies import READABLE_ENCODINGS, BodyCopy
from cache_harness.probe.environment import ROUTES, split_target
from cache_harness.probe.guard import error_response, target_of
from cache_harness.probe.recorder import Exchange, Recorder
from cache_harness.probe.server import Mode
from cache_harness.probe.upstreams import Upstreams, is_local, upstream_url, without_credentials
from cache_harness.providers.parser import api_of_url
from cache_harness.providers.registry import is_model_call

_Headers = list[tuple[bytes, bytes]]

# These describe one connection, and not the message.
_HOP_HEADERS = frozenset(
    b"connection keep-alive proxy-authenticate proxy-authorization proxy-connection te trailer "
    b"transfer-encoding upgrade host expect".split()
)
_RECORDING_WAIT_SECONDS = 3  # a stuck disk or lock must not stall the agent
_TIMEOUTS = {"connect": 30.0}  # a model may think for minutes, so the rest is left to the client's own timeout


def observing(upstreams: Upstreams, recorder: Recorder) -> Mode:
    return _Observing(upstreams, recorder)


class _Observing:
    def __init__(self, upstreams: Upstreams, recorder: Recorder) -> None:
        self._upstreams = upstreams
        self._recorder = recorder
        # Bare transports: a client would add headers, keep cookies and log URLs.
        self._transports = {route: _transport_to(base) for route, base in upstreams.items()}
        self._worker = ThreadPoolExecutor(1, "cache-harness-recorder")  # one, since the parser has a memory

    async def answer(self, request: Request, send: Send) -> None:
        route, target = split_target(target_of(request))
        try:
            url = upstream_url(self._upstreams[route], route, target)
        except (KeyError, httpx2.InvalidURL):
            paths = ", ".join(f"/{route.name}{route.version_path}" for route in ROUTES)
            refusal = error_response(404, f"the URL must be valid, and its path must start with one of {paths}")
            await refusal(request.scope, request.receive, send)
            return
        body = await request.body()
        outgoing = httpx2.Request(
            request.method,
            url,
            headers=_outgoing_headers(request, url),
            content=body,
            extensions={"timeout": _TIMEOUTS},
        )
        relay = _Relay(request, send, _exchange(outgoing), self._recorder, self._worker)
        await relay.run(self._transports[route], outgoing)

    async def close(self) -> None:
        for transport in self._transports.values():
            await transport.aclose()
        self._worker.shutdown()


class _Relay:
    """One request's way there and back."""

    def __init__(
        self, request: Request, send: Send, exchange: Exchange | None, recorder: Recorder, worker: ThreadPoolExecutor
    ) -> None:
        self._request = request
        self._send = send
        self._exchange = exchange
        self._recorder = recorder
        self._worker = worker
        self._is_recorded = False

    async def run(self, transport: httpx2.AsyncHTTPTransport, outgoing: httpx2.Request) -> None:
        forwarding = asyncio.create_task(self._forward(transport, outgoing))
        hang_up = asyncio.ensure_future(self._request.receive())  # after the body, the only message is a disconnect
        await asyncio.wait([forwarding, hang_up], return_when=asyncio.FIRST_COMPLETED)
        forwarding.cancel()
        hang_up.cancel()
        await asyncio.gather(forwarding, hang_up, return_exceptions=True)
        # If the upstream broke, the response is left unfinished, and the server drops the client's connection.
        await self._record()

    async def _forward(self, transport: httpx2.AsyncHTTPTransport, outgoing: httpx2.Request) -> None:
        try:
            response = await transport.handle_async_request(outgoing)
        except httpx2.TransportError as error:  # its message could quote a header
            await self._report_failure(f"no answer from {outgoing.url.host} ({type(error).__name__})")
            return
        try:
            await self._pass_on(response)
        finally:
            await response.aclose()

    async def _pass_on(self, response: httpx2.Response) -> None:
        """Whatever tells the client that the call is over waits until the call is in the log."""
        copy = BodyCopy(response.headers)
        if self._exchange:
            self._exchange.response = copy
            self._exchange.call.status = response.status_code
            self._exchange.call.first_byte_time = time.time()
        if copy.has_ended() or response.is_error:
            await self._record()
        headers = _end_to_end(response.headers.raw)
        await self._send({"type": "http.response.start", "status": response.status_code, "headers": headers})
        async for chunk in response.aiter_raw():
            if self._exchange and not self._is_recorded:
                copy.add(chunk)
                if copy.has_ended():
                    await self._record()
            await self._send({"type": "http.response.body", "body": chunk, "more_body": True})
        await self._record()
        await self._send({"type": "http.response.body"})

    async def _report_failure(self, message: str) -> None:
        failure = error_response(502, message)
        if self._exchange:
            self._exchange.call.status = failure.status_code
        await self._record()
        await failure(self._request.scope, self._request.receive, self._send)

    async def _record(self) -> None:
        """Records once, however often it is called."""
        if self._exchange and not self._is_recorded:
            self._is_recorded = True
            recording = asyncio.wrap_future(self._worker.submit(self._recorder.add_exchange, self._exchange))
            await asyncio.wait([recording], timeout=_RECORDING_WAIT_SECONDS)  # it goes on even if we are cancelled


def _exchange(outgoing: httpx2.Request) -> Exchange | None:
    """None for what is only forwarded, such as a token count or a list of models."""
    url = without_credentials(outgoing.url)
    api, _ = api_of_url(url)
    if outgoing.method not in ("POST", "PATCH") or api is None or not is_model_call(url):
        return None
    call = Call(body=None, url=url, time=time.time(), session=session_of(outgoing.headers))
    return Exchange(api, call, outgoing.headers, outgoing.content)


def _transport_to(base: httpx2.URL) -> httpx2.AsyncHTTPTransport:
    proxies = {} if is_local(base) or proxy_bypass(base.netloc.decode()) else getproxies()
    proxy = proxies.get(base.scheme) or proxies.get("all")
    try:
        return httpx2.AsyncHTTPTransport(
            proxy=f"http://{proxy}" if proxy and "://" not in proxy else proxy,
            limits=httpx2.Limits(max_connections=None, max_keepalive_connections=64, keepalive_expiry=30),
        )
    except (ValueError, ImportError, OSError, httpx2.InvalidURL) as error:  # its message could quote a password
        cause = f"cannot set up a connection to {base.host} ({type(error).__name__})"
        raise UserError(cause, fix="Check HTTPS_PROXY, ALL_PROXY and SSL_CERT_FILE. SOCKS needs socksio.") from None


def _outgoing_headers(request: Request, url: httpx2.URL) -> httpx2.Headers:
    headers = httpx2.Headers(_end_to_end(request.headers.raw))
    # An answer in Brotli or Zstandard could be passed on, but its usage could not be read.
    offers = headers.get_list("accept-encoding", split_commas=True)
    readable = [offer for offer in offers if offer.partition(";")[0].strip().lower() in READABLE_ENCODINGS]
    if readable != offers:
        headers["accept-encoding"] = ", ".join(readable) or "identity"
    if url.userinfo:  # as the SDK would have done with this base URL
        headers["authorization"] = "Basic " + b64encode(f"{url.username}:{url.password}".encode()).decode()
    return headers


def _end_to_end(headers: Iterable[tuple[bytes, bytes]]) -> _Headers:
    return [(name, value) for name, value in headers if name.lower() not in _HOP_HEADERS]
