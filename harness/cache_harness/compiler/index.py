"""The routing index: enough about each skill, deferred tool and note for a model to ask for it."""

import re
import textwrap
from collections.abc import Iterator

from cache_harness.compiler.catalogue import Catalogue
from cache_harness.compiler.gateways import RECALL, SEARCH, SKILL

_SUMMARY_CHARACTERS = 80


def index_parts(catalogue: Catalogue) -> Iterator[tuple[str, str]]:
    """Each part of the index, with its section."""
    for server in catalogue.servers:
        whose = f"Tools of the {server} MCP server" if server else "Deferred tools"
        entries = [(tool.name, _summary(tool.description)) for tool in catalogue.deferred if tool.server == server]
        yield "mcp" if server else "tools", _listing(f"{whose}. Get a schema with {SEARCH}.", entries)
    for section, heading, notes in (
        ("skills", f"Skills. Load one with {SKILL}.", catalogue.skills),
        ("memory", f"Memory. Read a note with {RECALL}.", catalogue.memories),
    ):
        if notes:
            yield section, _listing(heading, [(note.name, note.description) for note in notes])


def _listing(heading: str, entries: list[tuple[str, str]]) -> str:
    return "\n".join([heading, *(f"{name}: {summary}" if summary else name for name, summary in entries)])


def _summary(description: str) -> str:
    first_sentence = re.split(r"\.\s|\n", description, maxsplit=1)[0].removesuffix(".")
    return textwrap.shorten(first_sentence, _SUMMARY_CHARACTERS, placeholder="…")
