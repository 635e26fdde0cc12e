import subprocess
from pathlib import Path

import pytest

SCRIPT = Path(__file__).parents[2] / "scripts/history_branch.sh"
HISTORY = "results/history.jsonl"


def git(folder, *arguments):
    return subprocess.run(["git", *arguments], cwd=folder, check=True, capture_output=True, text=True).stdout


def script(clone, verb):
    return subprocess.run([SCRIPT, verb, HISTORY], cwd=clone, capture_output=True, text=True, check=False)


@pytest.fixture
def remote(tmp_path):
    git(tmp_path, "init", "--bare", "remote")
    return tmp_path / "remote"


def night(remote, name):
    """A fresh clone that has restored the history and added its own run."""
    git(remote.parent, "clone", remote, name)
    clone = remote.parent / name
    assert script(clone, "restore").returncode == 0
    with (clone / HISTORY).open("a") as history:
        history.write(f"{name}\n")
    return clone


def test_the_history_survives_from_a_first_run_that_finds_no_branch(remote):
    for name in ("one", "two", "three"):
        clone = night(remote, name)
        assert script(clone, "save").returncode == 0
    assert script(clone, "save").returncode == 0
    assert git(remote, "show", "nightly-history:history.jsonl") == "one\ntwo\nthree\n"
    assert git(remote, "rev-list", "--count", "nightly-history") == "3\n"
    assert git(clone, "status", "--porcelain") == "?? results/\n"


def test_a_history_that_lacks_a_saved_run_is_refused(remote):
    early, late = night(remote, "early"), night(remote, "late")
    script(early, "save")
    refused = script(late, "save")
    assert refused.returncode == 1
    assert "lacks runs" in refused.stderr
    assert git(remote, "show", "nightly-history:history.jsonl") == "early\n"
