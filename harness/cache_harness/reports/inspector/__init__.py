"""The thread inspector: one HTML file that holds its own styles, script and data."""

import base64
import gzip
import hashlib
from importlib.resources import files
from pathlib import Path
from string import Template

import msgspec

from cache_harness.core.files import write_atomically
from cache_harness.reports.inspector.content import Page
from cache_harness.reports.inspector.sources import bench_page, log_page

__all__ = ["bench_page", "log_page", "write_inspector"]

_SCRIPTS = ("elements.js", "timeline.js", "call.js", "page.js")


def write_inspector(page: Page, file: Path) -> None:
    style, script = _asset("page.css"), "\n".join(map(_asset, _SCRIPTS))
    # As base64, no name from a log can end the element that holds it.
    data = base64.b64encode(gzip.compress(msgspec.json.encode(page), compresslevel=6, mtime=0)).decode()
    html = Template(_asset("page.html")).substitute(
        style=style, style_hash=_policy_hash(style), script=script, script_hash=_policy_hash(script), data=data
    )
    write_atomically(file, html.encode())


def _asset(name: str) -> str:
    return files(__name__).joinpath(name).read_text("utf-8")


def _policy_hash(source: str) -> str:
    return "sha256-" + base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()
