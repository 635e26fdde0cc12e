import os
import shutil
import socket
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import httpx2
import pytest

MODEL_FILE = Path(__file__).parents[2] / ".tools" / "smollm2.gguf"
START_SECONDS = 120
SERVER_FLAGS = [
    # The paged model keeps every earlier prompt. So the one slot is saved, and the saved prompts searched, each time.
    *("--parallel", "1", "--cache-ram", "1024", "--slot-prompt-similarity", "0"),
    *("--ctx-size", "2048", "--threads", "1", "--metrics", "--no-webui", "--offline"),
]


@pytest.fixture(scope="module")
def llama_url(tmp_path_factory):
    """The address of a llama.cpp server whose cache starts empty."""
    program = shutil.which("llama-server")
    if not (program and MODEL_FILE.exists()):
        pytest.fail("Run `make oracle`, which installs llama-server and its model.", pytrace=False)
    home, port = tmp_path_factory.mktemp("llama"), free_port()
    command = [program, "--model", MODEL_FILE, "--host", "127.0.0.1", "--port", str(port), *SERVER_FLAGS]
    log, url = home / "server.log", f"http://127.0.0.1:{port}"
    environment = {"HOME": os.fspath(home)}  # the user's LLAMA_ARG_* variables could change how it caches
    with log.open("w") as out, subprocess.Popen(command, env=environment, stdout=out, stderr=out) as server:
        try:
            if not becomes_ready(server, url):
                pytest.fail(f"llama-server did not start:\n{log.read_text()}", pytrace=False)
            yield url
        finally:
            server.kill()


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def becomes_ready(server, url):
    deadline = time.monotonic() + START_SECONDS
    while server.poll() is None and time.monotonic() < deadline:
        with suppress(httpx2.TransportError):
            if httpx2.get(f"{url}/health", trust_env=False).is_success:
                return True
        time.sleep(0.2)
    return False
