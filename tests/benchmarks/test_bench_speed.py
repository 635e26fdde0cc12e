from cache_harness import BenchOptions, Compiler, load_workspace, run_bench
from cache_harness.suite.loading import built_in


def test_compile_a_workspace(benchmark):
    compiler = benchmark(lambda: Compiler(load_workspace(built_in("scenarios") / "workspace")))
    assert compiler.prefix.tools


def test_play_and_judge_h3(benchmark):
    assert benchmark(run_bench, BenchOptions(("h3",), use_baselines=False)).verdict == "pass"
