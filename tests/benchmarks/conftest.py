def pytest_benchmark_update_json(config, output_json):
    """Name the tests that failed, so that the nightly job trusts no timing of theirs and misses none."""
    reports = config.pluginmanager.get_plugin("terminalreporter").stats
    failed = [*reports.get("failed", ()), *reports.get("error", ())]
    output_json["failed"] = sorted({report.nodeid.rpartition("::")[2] for report in failed})
