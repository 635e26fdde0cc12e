"""The log formats. Adding one is a module and a line here."""

from cache_harness.logs.formats import call_log, cassette, claude_code, codex, har, litellm
from cache_harness.logs.formats.format import LogFormat

# In the order in which they are asked whether a log is theirs.
FORMATS: dict[str, LogFormat] = {
    each.name: each
    for each in (
        claude_code.FORMAT,
        codex.FORMAT,
        litellm.FORMAT,
        cassette.FORMAT,
        har.FORMAT,
        call_log.FORMAT,
    )
}  # fmt: skip
