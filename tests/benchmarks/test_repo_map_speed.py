import shutil
import sysconfig

import pytest

from cache_harness.compiler.repo_map import RepoMap
from cache_harness.core.tokens import load_tokenizer


@pytest.fixture(scope="module")
def standard_library(tmp_path_factory):
    left_out = shutil.ignore_patterns("test", "tests", "idle_test", "site-packages", "__pycache__", "*.so", "*.a")
    return shutil.copytree(sysconfig.get_path("stdlib"), tmp_path_factory.mktemp("map") / "lib", ignore=left_out)


def test_map_the_standard_library_cold(benchmark, standard_library):
    count = load_tokenizer("o200k").count
    text = benchmark.pedantic(lambda: RepoMap(standard_library).render(1000, count), rounds=3)
    assert "def namedtuple(" in text


def test_slice_the_standard_library(benchmark, standard_library):
    repo_map, count = RepoMap(standard_library), load_tokenizer("o200k").count
    repo_map.render(1000, count)
    text = benchmark(repo_map.render, 1000, count, files=["json/decoder.py"], words=["scanner"])
    assert "class JSONDecoder" in text
