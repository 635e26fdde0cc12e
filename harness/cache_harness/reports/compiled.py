"""Where the tokens of a compiled request go."""

from collections.abc import Iterator, Sequence

from cache_harness.analysis.breakdown import Size, breakdown
from cache_harness.compiler import Omission
from cache_harness.core.prompt import Prompt
from cache_harness.core.sections import SECTIONS
from cache_harness.reports.blocks import Block, Item, Items, Paragraph, Table, Toned


def compiled_blocks(prompt: Prompt, omissions: Sequence[Omission]) -> Iterator[Block]:
    sizes = {SECTIONS[section]: size for section, size in breakdown(prompt).items() if size.tokens}
    sizes["Total"] = sum(sizes.values(), Size())
    rows = [(name, f"{size.bytes:,}", f"{size.tokens:,}") for name, size in sizes.items()]
    yield Table(("Section", "Bytes", "Tokens (estimated)"), list(rows), range(1, 3))
    yield Paragraph(f"Prefix hash {prompt.prefix_hash}, suffix hash {prompt.suffix_hash}, on {prompt.model.name}.")
    notes = [f"Left out {each.tokens:,} tokens of {each.what}: {each.why}." for each in omissions]
    if not prompt.model.known:
        notes.append(prompt.model.unknown_warning)
    if prompt.tokens < prompt.model.minimum_tokens:
        notes.append(f"This model caches nothing until a prompt has {prompt.model.minimum_tokens:,} tokens.")
    if notes:
        yield Items([Item(Toned(note, "warning")) for note in notes])
