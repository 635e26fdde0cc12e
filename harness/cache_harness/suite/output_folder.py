"""Tells a folder that `bench` wrote from the user's own, since it often lies in the workspace that is measured."""

from pathlib import Path


def is_bench_output(folder: Path) -> bool:
    return (folder / "summary.json").is_file() and (folder / "report.md").is_file()
