"""Where a prompt's bytes and tokens go."""

from msgspec import Struct

from cache_harness.core.prompt import Prompt
from cache_harness.core.sections import SECTIONS


class Size(Struct, frozen=True):
    bytes: int = 0
    tokens: int = 0

    def __add__(self, other: "Size") -> "Size":
        return Size(self.bytes + other.bytes, self.tokens + other.tokens)


def breakdown(prompt: Prompt) -> dict[str, Size]:
    """Every section's size, in the usual order. The tokens add up to the prompt's."""
    sizes = dict.fromkeys(SECTIONS, Size())
    sizes["tools" if prompt.tools_end else "system"] += Size(0, prompt.hidden_tokens)
    sizes["conversation"] += Size(0, prompt.closing_tokens)
    for block in prompt.blocks:
        for span in block.spans:
            sizes[span.section] = sizes.get(span.section, Size()) + Size(span.bytes, span.tokens)
    return sizes
