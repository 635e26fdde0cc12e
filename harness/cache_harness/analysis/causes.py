"""The causes of a cache miss, and what to do about each."""

from cache_harness.core.prompt import CLOUD, IMAGES
from cache_harness.core.usage import Volatile

FIXES = {
    "tools_changed": "Keep the tool list fixed for the conversation. Load other tools through the history.",
    "tools_reordered": "Sort the tools by name before sending them.",
    "system_changed": "Freeze the system prompt. Append what changes as a new message.",
    "history_edited": "Leave earlier messages as they were sent, and only append.",
    "history_truncated": "Compact rarely and in large steps, not with a sliding window.",
    "key_order": "Serialise JSON with a stable order of keys.",
    "model_changed": "Keep one model for a conversation. Give side work to a sub-agent.",
    "params_changed": "Keep this setting fixed for the whole conversation.",
    "scope_changed": "Use one cache key or salt for all the calls that share a prefix.",
    "expired": "Ask for a longer lifetime if such gaps are common.",
    "lookback_exceeded": "After a wide turn, keep a marker where the previous request ended.",
    "no_breakpoint": "Put a cache marker on the last message.",
    "below_minimum": "Nothing to mend: this model caches no prefix this short.",
    "invalid_markers": "Send at most 4 markers, longer lifetimes first, on blocks that can take one.",
    "provider_miss": "Nothing in the request: the provider's cache is best effort.",
    "unexplained": "Log the request bodies to find the cause.",
}
SETTING_FIXES = {
    CLOUD: "Keep a conversation with one provider. Each has a cache of its own.",
    IMAGES: "Claude's first image ends the cache of all messages. Send it early, or to a sub-agent.",
}
SELF_HOSTED_MISS_FIX = (
    "The server may have evicted it. If no call shows a read, it may not report them: "
    "vLLM needs --enable-prompt-tokens-details, and SGLang --enable-cache-report."
)
PREFIX_BREAKS = frozenset(
    {"tools_changed", "tools_reordered", "system_changed", "history_edited", "history_truncated", "key_order"}
)
# The client cannot mend these, so they fail no check.
UNAVOIDABLE = frozenset({"expired", "below_minimum", "provider_miss", "unexplained"})

_VOLATILE_NOUNS = {"timestamp": "time", "id": "id", "counter": "counter"}


def fix_for(cause: str, volatile: Volatile | None = None) -> str:
    if volatile and cause in PREFIX_BREAKS:
        return f"Move the {_VOLATILE_NOUNS[volatile]} into the newest message."
    return FIXES[cause]
