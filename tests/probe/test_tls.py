"""`observe` in front of an upstream that speaks TLS, as every real one does."""

import json
import select
import shutil
import socket
import ssl
import subprocess
from contextlib import suppress

import httpx2
import pytest

from cache_harness.logs.probe_log import ProbeLog
from cache_harness.probe.observe import observing
from cache_harness.probe.recorder import Recorder
from cache_harness.probe.server import serving
from cache_harness.probe.upstreams import choose_upstreams
from upstream import REQUEST, Handler, logged, message, upstream

pytestmark = pytest.mark.skipif(not shutil.which("openssl"), reason="openssl makes the certificate")


@pytest.fixture
def provider(tmp_path):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    names = ["-subj", "/CN=provider.test", "-addext", "subjectAltName=DNS:provider.test,IP:127.0.0.1"]
    command = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-keyout", key, "-out", certificate, *names]
    subprocess.run(command, check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    with upstream(tls=tls) as server:
        server.certificate = str(certificate)
        yield server


def observed(base_url, log):
    with serving(observing(choose_upstreams([base_url], {}), Recorder(ProbeLog(log, mode="observe"), print))) as url:
        return httpx2.post(f"{url}/anthropic/v1/messages", json=REQUEST, trust_env=False)


def test_a_trusted_upstream_is_reached_and_recorded(provider, tmp_path, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", provider.certificate)
    assert observed(provider.url, tmp_path / "log.jsonl").json() == message()
    assert logged(tmp_path / "log.jsonl")[0].reported.input_tokens == 7


def test_an_untrusted_upstream_is_sent_nothing(provider, tmp_path):
    assert observed(provider.url, tmp_path / "log.jsonl").status_code == 502
    assert provider.seen == []


def test_a_company_proxy_carries_the_tunnel(provider, tmp_path, monkeypatch):
    asked = []

    def tunnel(handler):
        asked.append(handler.path)
        handler.begin(200, ())
        handler.close_connection = True
        with socket.create_connection(provider.server_address) as onward, suppress(ConnectionError):
            other = {handler.connection: onward, onward: handler.connection}
            while data := (ready := select.select(list(other), [], [])[0][0]).recv(65536):
                other[ready].sendall(data)

    monkeypatch.setattr(Handler, "do_CONNECT", tunnel, raising=False)
    with upstream() as proxy:
        for name, value in {"SSL_CERT_FILE": provider.certificate, "https_proxy": proxy.url, "no_proxy": ""}.items():
            monkeypatch.setenv(name, value)
        assert observed("https://provider.test", tmp_path / "log.jsonl").json() == message()
    assert asked == ["provider.test:443"]
    assert json.loads(provider.seen[0][2]) == REQUEST
