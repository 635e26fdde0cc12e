"""What is warm, for the terminal."""

from collections.abc import Iterator

from cache_harness.analysis.warmth import Status, ThreadWarmth, Warm
from cache_harness.reports.blocks import Block, Item, Items, Paragraph, Toned
from cache_harness.reports.wording import counted


def status_blocks(status: Status) -> Iterator[Block]:
    if status.threads:
        yield Items(list(map(_thread_item, status.threads)))
    else:
        yield Paragraph("No call in the log says what is warm.")
    yield Items([Item(Toned(note, "quiet")) for note in _notes(status)])


def _thread_item(thread: ThreadWarmth) -> Item:
    title = f"{thread.thread}, {thread.model}" + (" (simulated)" if thread.simulated else "")
    last_call = f"Last call {_duration(thread.idle_seconds)} ago, with {counted(thread.prompt_tokens, 'input token')}"
    run = f", in run {thread.run}" if thread.run else ""
    return Item(Toned(title, "strong"), (*_states(thread), Toned(last_call + run, "quiet")))


def _states(thread: ThreadWarmth) -> Iterator[Toned]:
    for position, warm in enumerate(thread.warm):
        bound = "at most " if thread.is_upper_bound else ""
        yield Toned(f"{'Of those' if position else 'Warm'}: {bound}{_warm_text(warm)}", "good")
    if thread.cold_seconds is not None:
        yield Toned(f"Cold: it expired {_duration(thread.cold_seconds)} ago", "warning")
    elif not thread.warm:
        yield Toned("Cold: nothing was stored", "warning")


def _warm_text(warm: Warm) -> str:
    lifetime = "until evicted" if warm.seconds_left is None else f"for another {_duration(warm.seconds_left)}"
    return f"{counted(warm.tokens, 'token')} {lifetime}"


def _notes(status: Status) -> Iterator[str]:
    if status.threads:
        yield "Modelled from the provider's cache rules and the calls in the log."
    if any(thread.is_upper_bound and thread.warm for thread in status.threads):
        yield '"At most": this cache is best effort, so the figures are upper bounds.'
    if any(thread.from_transcript for thread in status.threads):
        yield "A transcript holds no requests: its figures are the last bill's, and miss what other sessions keep warm."
    if any(thread.simulated for thread in status.threads):
        yield "Simulated: the probe played the provider, so nothing is in a real cache."
    if status.older_threads:
        yield f"Not shown: {counted(status.older_threads, 'older thread')}."
    if status.untimed_calls:
        yield f"Left out, with no time or no request: {counted(status.untimed_calls, 'call')}."


def _duration(seconds: int) -> str:
    for unit, size, part, part_size in (("d", 86400, "h", 3600), ("h", 3600, "min", 60), ("min", 60, "s", 1)):
        if seconds >= size:
            rest = seconds % size // part_size
            return f"{seconds // size:,} {unit}" + (f" {rest} {part}" if rest else "")
    return f"{seconds} s"
