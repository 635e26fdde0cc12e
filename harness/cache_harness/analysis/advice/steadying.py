"""Changes that keep a prefix from breaking. Each returns None where the traffic has nothing for it to mend."""

from collections import defaultdict
from collections.abc import Sequence
from operator import attrgetter

from cache_harness.analysis.advice.traffic import Traffic, Trip, made_up, parts_of, rebuilt, rewritten, without_settings
from cache_harness.analysis.threads import start_of_last_reply
from cache_harness.core.prompt import Block, Prompt, pieces_of
from cache_harness.core.volatile import volatile_change

_LOOKALIKES_TRIED = 8


def stabilise_order(traffic: Traffic) -> Traffic | None:
    if not any(trip.has("tools_reordered", "key_order") for trip in traffic):
        return None
    first_spelling: dict[bytes, Block] = {}
    has_key_order = any(trip.has("key_order") for trip in traffic)

    def respelled(blocks: Sequence[Block]) -> list[Block]:
        return list(map(first_spelling.setdefault, map(attrgetter("unordered_digest"), blocks), blocks))

    def rewrite(trip: Trip, _: Prompt | None) -> Prompt:
        tools, history = parts_of(trip.prompt)[0], trip.prompt.history
        in_order = sorted(respelled(tools), key=attrgetter("name"))
        prompt = without_settings(trip.prompt, attrgetter("is_key_order"))
        return rebuilt(prompt, tools=in_order, history=respelled(history) if has_key_order else None)

    return rewritten(traffic, rewrite)


def fix_tools(traffic: Traffic) -> Traffic | None:
    """A thread whose tools change gets all of them from the start, each as it first was."""
    threads = {trip.thread: dict[str, Block]() for trip in traffic if trip.has("tools_changed")}
    for trip in traffic:
        for tool in parts_of(trip.prompt)[0] if trip.thread in threads else ():
            threads[trip.thread].setdefault(tool.name, tool)

    def rewrite(trip: Trip, _: Prompt | None) -> Prompt:
        return rebuilt(trip.prompt, tools=[*threads[trip.thread].values()]) if trip.thread in threads else trip.prompt

    return rewritten(traffic, rewrite) if threads else None


def move_volatile_text(traffic: Traffic) -> Traffic | None:
    """Without the time, id or counter that changes within a thread, Tier 1 is the same in every thread too."""
    usual, moving = _lookalikes(traffic)
    return _unified(traffic, {digest: block for digest, block in usual.items() if block.digest in moving})


def share_prefix(traffic: Traffic) -> Traffic | None:
    """Takes out what differs only from thread to thread, and cache keys. A salt is there for privacy, and stays."""
    usual, moving = _lookalikes(traffic)
    shared = _unified(traffic, {digest: block for digest, block in usual.items() if block.digest not in moving})
    keys = {each.digest for trip in traffic for each in trip.prompt.settings if each.path == "prompt_cache_key"}
    if len(keys) < 2:
        return shared

    def without_key(trip: Trip, _: Prompt | None) -> Prompt:
        return without_settings(trip.prompt, lambda setting: setting.path == "prompt_cache_key")

    return rewritten(shared or traffic, without_key)


def freeze_system(traffic: Traffic) -> Traffic | None:
    """A thread keeps its first system prompt, and what is new in a later one is appended."""

    def is_edit(trip: Trip) -> bool:
        return any(finding.cause == "system_changed" and not finding.volatile for finding in trip.findings)

    def rewrite(trip: Trip, parent: Prompt | None) -> Prompt:
        if parent is None or trip.parent is None or trip.thread not in threads:
            return trip.prompt
        system, earlier, added = parts_of(trip.prompt)[1], parts_of(trip.parent.prompt)[1], trip.added()
        known = {piece for block in earlier for piece, _ in pieces_of(block)}
        news = {piece: tokens for block in system for piece, tokens in pieces_of(block) if piece not in known}
        if news and not is_edit(trip):
            return trip.prompt
        # Pieces are coarser than an edit, and on average half of the first changed one is old text.
        tokens = sum(news.values()) - next(iter(news.values()), 0) // 2
        notice = [made_up(b"".join(news), tokens, "user")] if news else []
        history = trip.prompt.history if added is None else (*parent.history, *added)
        return rebuilt(trip.prompt, system=parts_of(parent)[1], history=(*history, *notice))

    threads = {trip.thread for trip in traffic if is_edit(trip)}
    return rewritten(traffic, rewrite) if threads else None


def only_append(traffic: Traffic) -> Traffic | None:
    """Edits are undone. A truncation stays, since the whole history might not fit."""

    def rewrite(trip: Trip, parent: Prompt | None) -> Prompt:
        if parent is None or trip.thread not in threads:
            return trip.prompt
        added, history = trip.added(), trip.prompt.history
        if added is None and trip.has("history_edited"):
            added = history[start_of_last_reply(history) :]
            if added[0].digest in {block.digest for block in parent.history[start_of_last_reply(parent.history) :]}:
                added = ()  # the same step again
        return trip.prompt if added is None else rebuilt(trip.prompt, history=(*parent.history, *added))

    threads = {trip.thread for trip in traffic if trip.has("history_edited")}
    return rewritten(traffic, rewrite) if threads else None


def _lookalikes(traffic: Traffic) -> tuple[dict[bytes, Block], set[bytes]]:
    """For each Tier 1 block, the first like it but for a number or an id; and those that vary within a thread."""
    usual: dict[bytes, Block] = {}
    alike: defaultdict[tuple[object, ...], list[Block]] = defaultdict(list)
    moving = set()
    for trip in traffic:
        tier_1 = trip.prompt.blocks[: trip.prompt.system_end]
        for block in [block for block in tier_1 if block.digest not in usual]:
            others = alike[block.path, block.name, block.sketch and block.sketch.words]
            first = next((other for other in others[-_LOOKALIKES_TRIED:] if _differ_in_a_number(other, block)), block)
            usual[block.digest] = first
            if first is block:
                others.append(block)
        if trip.parent and trip.has("system_changed", "tools_changed"):
            for old, new in zip(trip.parent.prompt.blocks, tier_1, strict=False):
                if old.digest != new.digest and usual.get(old.digest) is usual[new.digest]:
                    moving.add(usual[new.digest].digest)
    return {digest: block for digest, block in usual.items() if block.digest != digest}, moving


def _differ_in_a_number(first: Block, second: Block) -> bool:
    if not volatile_change(first.sketch, second.sketch):
        return False
    # One changed piece, the block's own digest, and a neighbour whose edge may have moved.
    return len(dict(pieces_of(second)).keys() - dict(pieces_of(first)).keys()) <= 3 + len(second.piece_tokens) // 10


def _unified(traffic: Traffic, usual: dict[bytes, Block]) -> Traffic | None:
    def rewrite(trip: Trip, _: Prompt | None) -> Prompt:
        tools, system = ([usual.get(block.digest, block) for block in part] for part in parts_of(trip.prompt)[:2])
        return rebuilt(trip.prompt, tools=tools, system=system)

    return rewritten(traffic, rewrite) if usual else None
