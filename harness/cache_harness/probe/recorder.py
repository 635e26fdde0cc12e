"""Puts calls in the probe's log. Nothing that goes wrong here reaches the request."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass

import msgspec

from cache_harness.analysis.records import Record, read_record
from cache_harness.core.call import Body, Call
from cache_harness.core.errors import UserError
from cache_harness.core.secret_spans import secret_spans
from cache_harness.logs.probe_log import ProbeLog
from cache_harness.probe.copies import BodyCopy
from cache_harness.providers.api import WireApi
from cache_harness.providers.parser import Parser
from cache_harness.providers.streams import read_response


@dataclass
class Exchange:
    """As much as is known of one observed call."""

    api: WireApi
    call: Call  # without its body and response, which are still bytes
    request_headers: Mapping[str, str]
    request_body: bytes
    response: BodyCopy | None = None


class Recorder:
    def __init__(self, log: ProbeLog, warn: Callable[[str], None], *, keep_text: bool = False) -> None:
        self.log = log
        self.calls_seen = 0
        self.calls_recorded = 0
        self._parser = Parser(keep_text=keep_text)
        self._warn = warn
        self._warned: set[str] = set()
        secret_spans(b"ready")  # the log's redaction compiles its rules now, and not during the first call

    def add(self, record: Record) -> None:
        self.calls_seen += 1
        try:
            self.log.append(record)
            self.calls_recorded += 1
        except (OSError, UserError) as error:
            self._warn_once(f"calls are not being recorded: {error}")
        except Exception as error:
            self._warn_once(f"calls are not being recorded ({type(error).__name__})")

    def add_exchange(self, exchange: Exchange) -> None:
        try:
            record = self._read(exchange)
        except Exception:  # its message could quote the request
            self.calls_seen += 1
            self._warn_once("a call was forwarded but not recorded, since it could not be read")
        else:
            self.add(record)

    def _read(self, exchange: Exchange) -> Record:
        call, response = exchange.call, exchange.response
        request = BodyCopy(exchange.request_headers)
        request.add(exchange.request_body)
        call.body = msgspec.json.decode(bytes(request.data), type=Body)
        if response and not call.failed:
            call.response = read_response(exchange.api, response.content_type, bytes(response.data))
            if response.is_unreadable:
                self._warn_once("a response could not be decompressed, so its usage is not recorded")
        return read_record(call, self._parser)

    def _warn_once(self, message: str) -> None:
        if message not in self._warned:
            self._warned.add(message)
            with suppress(OSError):  # stderr may be on the same full disk
                self._warn(message)
