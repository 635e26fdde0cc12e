"""Checks as JUnit XML, which CI systems show as tests."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Literal
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from msgspec import Struct

from cache_harness.reports.blocks import Block, Items, Table, toned
from cache_harness.reports.wording import printable

Outcome = Literal["pass", "failure", "error", "skipped"]

_COUNTS = {"failures": "failure", "errors": "error", "skipped": "skipped"}


class Case(Struct, frozen=True):
    name: str
    outcome: Outcome
    message: str = ""
    details: Sequence[Block] = ()


Suites = Mapping[str, Sequence[Case]]


def render_junit(suites: Suites) -> bytes:
    """Every text goes through `printable`, which leaves no character that XML cannot hold."""
    totals = _counts([case for cases in suites.values() for case in cases])
    del totals["skipped"]  # the schema that Jenkins checks against has it on a suite only
    root = Element("testsuites", {"name": "cache-harness", **totals})
    for name, cases in suites.items():
        suite = SubElement(root, "testsuite", {"name": printable(name), **_counts(cases), "time": "0"})
        suite.extend(_case_element(name, case) for case in cases)
    indent(root)
    document: bytes = tostring(root, "utf-8", xml_declaration=True)
    return document + b"\n"


def _counts(cases: Sequence[Case]) -> dict[str, str]:
    outcomes: list[str] = [case.outcome for case in cases]
    return {"tests": str(len(cases)), **{name: str(outcomes.count(outcome)) for name, outcome in _COUNTS.items()}}


def _case_element(suite: str, case: Case) -> Element:
    element = Element("testcase", classname=printable(suite), name=printable(case.name), time="0")
    # Some consumers show only the message and some only the body, so the body has both.
    lines = [*case.message.split("\n"), *_lines(case.details)]
    body = "\n".join(map(printable, filter(None, lines)))
    if case.outcome != "pass":
        SubElement(element, case.outcome, message=printable(lines[0])).text = body
    elif body:
        SubElement(element, "system-out").text = body
    return element


def _lines(blocks: Iterable[Block]) -> Iterator[str]:
    for block in blocks:
        if isinstance(block, Items):
            for item in block.items:
                yield toned(item.text).text
                yield from (f"  {toned(detail).text}" for detail in item.details)
        elif isinstance(block, Table):
            for row in block.rows:
                name, *cells = (toned(cell).text for cell in row)
                pairs = zip(block.header[1:], cells, strict=True)
                yield f"{name}: " + ", ".join(f"{title.lower()} {cell}".strip() for title, cell in pairs)
        else:
            yield toned(block.text).text
