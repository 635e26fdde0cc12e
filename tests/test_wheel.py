import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


def test_the_wheel_runs_the_bench_outside_the_checkout(tmp_path):
    uv = shutil.which("uv", path=os.pathsep.join([str(ROOT / ".tools" / "bin"), os.environ["PATH"]]))
    if uv is None:
        pytest.skip("uv is not installed; `make test` installs it")

    def run(*command):
        return subprocess.run(command, cwd=tmp_path, check=True, capture_output=True, text=True).stdout

    run(uv, "build", "--wheel", "--out-dir", tmp_path, ROOT)
    run(uv, "venv", "--python", sys.executable, "empty")
    run(uv, "pip", "install", "--python", "empty", *tmp_path.glob("*.whl"))
    assert "h3-context-savings" in run(tmp_path / "empty" / "bin" / "cache-harness", "bench")
    assert (tmp_path / "results" / "summary.json").exists()
