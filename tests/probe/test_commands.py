import json
import os
import resource
import signal
import socket
import subprocess
import sys
from pathlib import Path

import httpx2
import pytest
from click.testing import CliRunner

from cache_harness.cli import main
from upstream import COMMAND, REQUEST, clean_environment, logged, serve, upstream

PIPES = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
# Sends its stdin as a request, and prints the status.
AGENT = """
import os, sys, urllib.request as http
url = os.environ["OPENAI_BASE_URL"] + "/chat/completions?key=PLANTED-in-query"
headers = {"authorization": "Bearer " + os.environ["OPENAI_API_KEY"], "cookie": "PLANTED-in-cookie"}
print(http.urlopen(http.Request(url, sys.stdin.buffer.read(), headers)).status, os.environ["OPENAI_API_KEY"][:7])
"""


def run(*arguments, stdin="", **variables):
    command = [*COMMAND, "run", *map(str, arguments)]
    return subprocess.run(command, input=stdin, env=clean_environment(**variables), timeout=60, **PIPES)


def ask(url, body=REQUEST):
    return httpx2.post(f"{url}/anthropic/v1/messages", json=body, trust_env=False).status_code


def test_the_official_sdks_loop_and_read_the_cache(tmp_path):
    agent, log = Path(__file__).with_name("sdk_agent.py"), tmp_path / "log.jsonl"
    result = run("--cache", "simulate", "--cache-report", "--log", log, "--", sys.executable, agent)
    assert result.returncode == 0, result.stderr
    loops = json.loads(result.stdout)
    assert len(loops) == 8
    for name, calls in loops.items():
        assert [(cached > 0, tools) for cached, tools in calls] == [(False, 1), (True, 1), (True, 1)], name
    assert len(logged(log)) == 24
    assert "cached" in result.stderr.lower()


@pytest.mark.parametrize("mode", ["simulate", "observe"])
def test_planted_keys_reach_no_file_or_output(mode):
    key = "ghp_" + "u8Jd2KxQ0pLm7VbN4cZr9TfYh3GwAe1sXo6i"
    body = {"model": "qwen3", "cache_salt": "PLANTED-salt", "messages": [{"role": "user", "content": f"Use {key} now"}]}
    with upstream() as server:
        variables = {"OPENAI_API_KEY": "PLANTED-key", "OPENAI_BASE_URL": f"{server.url}/team/v1?k=PLANTED"}
        options = ["--cache", mode, "--keep-text", "--cache-report"]
        result = run(*options, "--", sys.executable, "-c", AGENT, stdin=json.dumps(body), **variables)
    assert (result.returncode, result.stdout) == (0, "200 PLANTED\n" if mode == "observe" else "200 cache-h\n")
    files = [file for file in Path(os.environ["CACHE_HARNESS_HOME"]).rglob("*") if file.is_file()]
    written = result.stderr + "".join(file.read_text() for file in files)
    assert "Use " in written
    assert "PLANTED" not in written and key not in written
    if mode == "observe":
        assert f"Upstream for openai: {server.url}/team/v1\n" in result.stderr
        assert server.seen[0][1]["authorization"] == "Bearer PLANTED-key"
    else:
        assert server.seen == []


@pytest.mark.parametrize(
    ("command", "status", "message"),
    [(["sh", "-c", "exit 7"], 7, "Log:"), (["true"], 2, "no request"), (["no-such-agent"], 2, "cannot start")],
)
def test_exit_status(command, status, message):
    result = CliRunner().invoke(main, ["run", "--cache", "simulate", "--cache-report", *command])
    assert (result.exit_code, result.stdout) == (status, "")
    assert message in result.stderr and "Traceback" not in result.stderr


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_reaches_the_command(number):
    agent = "import signal, time; signal.signal(2, signal.SIG_DFL); print(flush=True); time.sleep(20)"
    command = [*COMMAND, "run", "--cache", "simulate", "--", sys.executable, "-c", agent]
    with subprocess.Popen(command, env=clean_environment(), start_new_session=True, **PIPES) as process:
        process.stdout.readline()
        process.send_signal(number)
        process.communicate(timeout=10)  # the pipes close only once the command has gone too
    assert process.returncode == 128 + number


def test_ctrl_c_at_a_terminal_reaches_the_command_once():
    agent = """
import signal, sys, time
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
print("ready", flush=True)
signal.sigwait([signal.SIGINT])
time.sleep(0.2)
sys.exit(10 + len(signal.sigpending()))
"""
    ours, theirs = os.openpty()
    command = [*COMMAND, "run", "--cache", "simulate", "--", sys.executable, "-c", agent]
    take_terminal = "import os, sys; os.login_tty(0); os.execv(sys.argv[1], sys.argv[1:])"
    with (
        subprocess.Popen(
            [sys.executable, "-c", take_terminal, *command], stdin=theirs, env=clean_environment()
        ) as process,
        os.fdopen(ours, "rb") as terminal,
    ):
        os.close(theirs)
        next(line for line in terminal if b"ready" in line)
        os.write(ours, b"\x03")
        assert process.wait(10) == 10


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_serve_stops_cleanly(number):
    with serve("--cache", "simulate") as (process, url):
        assert url.startswith("http://127.0.0.1:") and ask(url) == 200
        process.send_signal(number)
        assert process.wait(10) == 0
        assert "Traceback" not in process.stderr.read()


def test_serve_refuses_a_busy_port_and_itself_as_upstream():
    def refusal(*options):
        command = [*COMMAND, "serve", "--cache", "observe", "--port", str(port), *options]
        result = subprocess.run(command, env=clean_environment(), timeout=20, **PIPES)
        assert (result.returncode, result.stdout) == (2, "")
        return result.stderr

    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert f"cannot listen on port {port}" in refusal()
    assert "the probe itself" in refusal("--upstream", f"http://localhost:{port}")


@pytest.mark.skipif(sys.platform != "linux", reason="needs prlimit")
def test_two_probes_share_a_log_through_a_failed_write_and_a_kill(tmp_path):
    log = tmp_path / "log.jsonl"
    with upstream() as server:
        options = ("--cache", "observe", "--upstream", server.url, "--log", log)
        with serve(*options) as (first, first_url), serve(*options) as (second, second_url):
            assert [ask(first_url), ask(second_url)] == [200, 200]
            resource.prlimit(first.pid, resource.RLIMIT_FSIZE, (log.stat().st_size + 20,) * 2)
            assert [ask(first_url), ask(first_url), ask(second_url)] == [200, 200, 200]
            first.kill()
            second.kill()
            assert first.stderr.read().count("Warning") == 1
    assert [event.reported.input_tokens for event in logged(log)] == [7, 7, 7]
