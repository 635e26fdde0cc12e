"""The routing index: enough about each skill, deferred tool and note for a model to ask for it."""

import re
from collections.abc import Callable, Iterator

from cache_harness.compiler.catalogue import Catalogue
from cache_harness.compiler.gateways import RECALL, SEARCH, SKILL
from cache_harness.compiler.shortening import one_line

_SUMMARY_CHARACTERS = 64

Groups = dict[str, list[tuple[str, str]]]  # names and summaries, by heading


def index_parts(catalogue: Catalogue, redact: Callable[[str], str]) -> Iterator[tuple[str, list[str]]]:
    """Each section's index in ever shorter forms: described, by name alone, and as a pointer to the search."""
    tools: Groups = {}
    for tool in catalogue.deferred:
        whose = f"Tools of the {tool.server} MCP server" if tool.server else "Deferred tools"
        summary = _summary(redact(tool.description))  # first, since half a secret is not recognised
        tools.setdefault(f"{whose}. Get a schema with {SEARCH}.", []).append((tool.name, summary))
    own = {heading: entries for heading, entries in tools.items() if heading.startswith("Deferred")}
    mcp = {heading: entries for heading, entries in tools.items() if heading not in own}
    skills = {f"Skills. Load one with {SKILL}.": [(note.name, note.description) for note in catalogue.skills]}
    memory = {f"Memory. Read a note with {RECALL}.": [(note.name, note.description) for note in catalogue.memories]}
    for section, groups, noun, gateway in (
        ("tools", own, "deferred tools", SEARCH),
        ("mcp", mcp, "MCP tools", SEARCH),
        ("skills", skills, "skills", SKILL),
        ("memory", memory, "notes", RECALL),
    ):
        if count := sum(map(len, groups.values())):
            pointer = f"There are {count} {noun}. Search them by passing words to {gateway}."
            yield section, [_described(groups), f"{_named(groups)}\n{pointer}", pointer]


def _described(groups: Groups) -> str:
    return "\n\n".join(
        "\n".join([heading, *(f"{name}: {summary}" if summary else name for name, summary in entries)])
        for heading, entries in groups.items()
    )


def _named(groups: Groups) -> str:
    return "\n".join(f"{heading}\n{', '.join(name for name, _ in entries)}" for heading, entries in groups.items())


def _summary(description: str) -> str:
    first_sentence = re.split(r"\.\s|\n", description, maxsplit=1)[0].removesuffix(".")
    return one_line(first_sentence, _SUMMARY_CHARACTERS)
