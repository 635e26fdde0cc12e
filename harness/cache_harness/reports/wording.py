"""How text and figures are written in every report."""

TRANSCRIPT_LIMITS = (
    "A transcript holds usage but no requests. It shows where reads fell, and why only if a record says so. "
    "It cannot show the text that changed, or what fills the prompt."
)


def printable(text: str) -> str:
    """`text` on one line, with escape sequences and other control characters spelled out."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def shortened(text: str, max_characters: int = 30) -> str:
    text = printable(text)
    return text if len(text) <= max_characters else text[: max_characters - 1] + "…"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}" if number == 1 else f"{number:,} {noun}s"


def dollars(cost_usd: float) -> str:
    if 0 < cost_usd < 0.00005:
        return "<$0.0001"
    return f"${cost_usd:,.{2 if cost_usd >= 10 else 3 if cost_usd >= 0.01 else 4}f}"


def change(before: float, after: float) -> str:
    """The step from `before` to `after` as a signed percentage."""
    if before == after:
        return "0%"
    if not before:
        return "new"
    ratio = (after - before) / abs(before)
    return f"{ratio:+,.1%}" if abs(ratio) >= 0.001 else f"{100 * ratio:+.1g}%"


def dollars_or_unknown(cost_usd: float | None) -> str:
    return "no price" if cost_usd is None else dollars(cost_usd)


def percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.1%}"


def cold_start_notes(cold_starts: int, calls: int) -> list[str]:
    """A log of separate questions has no findings, however badly it caches."""
    if cold_starts <= max(calls / 2, 1):
        return []
    return [
        f"{cold_starts:,} of {calls:,} calls continue no earlier one, so they were compared with none. "
        "`advise` finds what they could share, and `check --min-hit-rate` holds them to it."
    ]
