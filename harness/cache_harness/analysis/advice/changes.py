"""The changes that are tried."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial

from cache_harness.analysis.advice import deferring, marking, steadying
from cache_harness.analysis.advice.traffic import Traffic
from cache_harness.analysis.causes import PREFIX_BREAKS

MARKER_POLICY = "Mark the tools, the system prompt and the last message; after a wide turn, the previous end too."

Rewrite = Callable[[Traffic], Traffic | None]


@dataclass(frozen=True)
class Change:
    kind: str
    title: str
    ways: Mapping[str, Rewrite]  # by how to do it; the best is advised
    causes: tuple[str, ...] = ()  # the findings that show where

    @property
    def clears_the_way(self) -> bool:
        """It mends a break, behind which no later change can pay."""
        return any(cause in PREFIX_BREAKS or cause == "scope_changed" for cause in self.causes)


# In prompt order, since a change can pay off only once everything before it holds.
CHANGES = (
    Change(
        "stable_order",
        "Stabilise tool and key order",
        {"Sort the tools by name, and serialise JSON with sorted keys.": steadying.stabilise_order},
        ("tools_reordered", "key_order"),
    ),
    Change(
        "fixed_tools",
        "Keep the tool list fixed",
        {"Send all of a conversation's tools from its start, and refuse calls instead.": steadying.fix_tools},
        ("tools_changed",),
    ),
    Change(
        "move_volatile",
        "Move volatile text to the end",
        {"Move the time, id or counter into the newest message.": steadying.move_volatile_text},
        ("system_changed",),
    ),
    Change(
        "share_prefix",
        "Share the prefix between conversations",
        {"Move each conversation's id into its first message, and use one cache key.": steadying.share_prefix},
        ("scope_changed",),
    ),
    Change(
        "freeze_system",
        "Freeze the system prompt",
        {"Keep the first system prompt, and append what changes as a message.": steadying.freeze_system},
        ("system_changed",),
    ),
    Change(
        "append_only",
        "Stop editing history",
        {"Leave earlier messages as they were sent.": steadying.only_append},
        ("history_edited",),
    ),
    Change(
        "defer_tools",
        "Defer tools that are rarely called",
        {"List them in an index, and load a schema when the model asks for it.": deferring.defer_tools},
    ),
    Change(
        "markers",
        "Place markers better",
        {
            MARKER_POLICY: marking.place_markers,
            "Mark only the tools and the system prompt: these histories are rarely sent again.": partial(
                marking.place_markers, on_history=False
            ),
        },
        ("no_breakpoint", "lookback_exceeded"),
    ),
    Change(
        "lifetime",
        "Fit the cache's lifetime to the gaps",
        {
            "Ask for the long lifetime (1 hour on Claude) throughout.": partial(
                marking.set_lifetimes, long_tier_1=True, long_history=True
            ),
            "Ask for the long lifetime (1 hour on Claude) on the tools and the system prompt only.": partial(
                marking.set_lifetimes, long_tier_1=True, long_history=False
            ),
            "Ask for the short lifetime (5 minutes on Claude): the gaps do not repay the long one.": partial(
                marking.set_lifetimes, long_tier_1=False, long_history=False
            ),
        },
        ("expired",),
    ),
)
