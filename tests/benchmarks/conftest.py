def pytest_benchmark_update_json(config, output_json):
    """Name the tests that failed, so that the nightly job trusts no timing of theirs and misses none."""
    reports = config.pluginmanager.get_plugin("terminalreporter").stats
    failed = [*reports.get("failed", ()), *reports.get("error", ())]
    output_json["failed"] = sorted({report.nodeid.rpartition("::")[2] for report in failed})


def pytest_terminal_summary(terminalreporter, config):
    """pytest-benchmark's table leaves out `extra_info`, which has the memory."""
    for each in config._benchmarksession.benchmarks:
        if each.extra_info:
            figures = ", ".join(f"{name} {value:g}" for name, value in each.extra_info.items())
            terminalreporter.line(f"{each.name:48} {figures}")
