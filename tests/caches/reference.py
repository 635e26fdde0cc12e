"""Each cache's rules, written for clarity alone: whole prefixes are the keys of plain dictionaries.

Each function takes the calls so far and yields (read, written, written for the long lifetime) for each.
"""

from itertools import groupby, takewhile


def block_prefix(lookup, end):
    prompt = lookup.prompt
    settings = tuple(setting for setting in prompt.settings if setting.start < end)
    return prompt.model.name, settings, tuple(block.digest for block in prompt.blocks[:end])


def piece_prefixes(lookup):
    """Every prefix that ends with a piece, shortest first, and its tokens."""
    prefixes, key, tokens = {}, (lookup.prompt.model.name,), 0
    for index, block in enumerate(lookup.prompt.blocks):
        key += tuple(setting for setting in lookup.prompt.settings if setting.start == index)
        for number, piece_tokens in enumerate(block.piece_tokens):
            key, tokens = (*key, block.pieces[8 * number : 8 * number + 8]), tokens + piece_tokens
            prefixes[key] = tokens
    return prefixes


def marks_of(prompt):
    return [(end, marker.ttl_seconds) for end, block in enumerate(prompt.blocks, 1) for marker in block.markers]


def positions(blocks):
    runs = [(kind, len(list(run))) for kind, run in groupby(block.kind for block in blocks)]
    return sum(1 if kind in ("tool_call", "tool_result") else length for kind, length in runs)


def anthropic(lookups):
    store = {}
    for lookup in lookups:
        prompt, model, now = lookup.prompt, lookup.prompt.model, lookup.time
        tokens = [min(offset, model.maximum_tokens or offset) for offset in lookup.offsets]
        marks = [(end, ttl if model.long_ttl else 300) for end, ttl in marks_of(prompt)]
        marks = [(end, ttl) for end, ttl in marks if lookup.offsets[end] >= model.minimum_tokens]
        store = {key: entry for key, entry in store.items() if entry["expires"] >= now}
        live = {end: store.get(block_prefix(lookup, end)) for end in range(1, len(tokens))}
        live = {end: entry for end, entry in live.items() if entry and entry["ready"] <= now}
        hits = [e for e in live for mark, _ in marks if e <= mark and positions(prompt.blocks[e:mark]) < model.lookback]
        hit = max(hits, default=0)
        for end, entry in live.items():
            if end <= hit:
                entry["expires"] = now + entry["ttl"]
        for end, ttl in marks:
            entry = store.setdefault(block_prefix(lookup, end), {"ttl": ttl, "expires": now + ttl, "ready": 1e9})
            entry["ready"] = min(entry["ready"], lookup.ready_time)
        long_end = max([hit, *(end for end, ttl in marks if ttl > 300)])
        last = max([hit, *(end for end, _ in marks)])
        yield tokens[hit], tokens[last] - tokens[hit], tokens[long_end] - tokens[hit]


def openai(lookups):
    expires, long_expires = {}, {}
    for lookup in lookups:
        prompt, model, now, tokens = lookup.prompt, lookup.prompt.model, lookup.time, lookup.offsets
        marks, roles = marks_of(prompt), [None, *(block.role for block in prompt.blocks), None]
        points, writes = [end for end, _ in marks[:2] + marks[-model.marker_lookup :]], marks[-4:]
        if prompt.automatic_marker:
            ends = [end for end, role in enumerate(roles) if role == "user" or (role and role != roles[end + 1])]
            ends = [end for end in ends if roles[end] != "assistant"]
            points += [prompt.system_end, *ends[-1 - model.lookback :]]
            writes = [*{ends[-1]: 1800, **dict(marks[-3:])}.items()]
        writes = [(end, ttl) for end, ttl in writes if tokens[end] >= model.minimum_tokens]
        hit = max([end for end in points if expires.get(block_prefix(lookup, end), -1) >= now], default=0)
        long_hit = max([end for end in points if long_expires.get(block_prefix(lookup, end), -1) >= now], default=0)
        for end, ttl in [*writes, *([(hit, 1800)] if hit else [])]:
            key = block_prefix(lookup, end)
            if ttl > 1800 and long_expires.get(key, -1) < now:
                long_expires[key] = now + ttl
            expires[key] = max(expires.get(key, 0), long_expires.get(key, 0), now + 1800)
        billed = {"read": 0, "short": 0, "long": 0}
        for end in range(1, max([end for end, _ in writes], default=0) + 1):
            wants_long = end > long_hit and any(ttl > 1800 for at, ttl in writes if at >= end)
            billed["long" if wants_long else "read" if end <= hit else "short"] += tokens[end] - tokens[end - 1]
        yield billed["read"], billed["short"] + billed["long"], billed["long"]


def matches(lookups):
    """For each call, its prefixes, those of them that are stored, and those that are readable."""
    store = {}
    for lookup in lookups:
        prefixes, now = piece_prefixes(lookup), lookup.time
        dead = [key for key, (_, expires) in store.items() if expires < now]
        store = {key: entry for key, entry in store.items() if not any(key[: len(gone)] == gone for gone in dead)}
        kept = [key for key in prefixes if key in store]
        yield lookup, prefixes, kept, [key for key in kept if store[key][0] <= now]
        expires = now + (lookup.prompt.ttl_seconds or lookup.prompt.model.ttl_seconds or 1e9)
        store |= {key: (min(store.get(key, [1e9])[0], lookup.ready_time), expires) for key in prefixes}


def rounded(tokens, model):
    return tokens // model.step_tokens * model.step_tokens if tokens >= model.minimum_tokens else 0


def automatic(lookups):
    for lookup, prefixes, _, live in matches(lookups):
        model, tokens = lookup.prompt.model, max([prefixes[key] for key in live], default=0)
        fresh = model.fresh_tail_tokens if lookup.input_tokens - tokens < model.fresh_tail_tokens else 0
        yield max(rounded(tokens, model) - fresh, 0), 0, 0


def deepseek(lookups):
    units = {}  # whether a prompt ended there
    for lookup, prefixes, kept, live in matches(lookups):
        model, shared = lookup.prompt.model, max([prefixes[key] for key in live], default=0)
        ends = list(range(0, shared + 1, model.interval_tokens))
        for key in [key for key in live if key in units][-1:]:
            rest = lookup.prompt.blocks[lookup.offsets.index(prefixes[key]) :] if units[key] else ()
            reply = takewhile(lambda block: block.role == "assistant", rest)
            ends.append(prefixes[key] + sum(block.tokens for block in reply))
        yield rounded(max(ends), model), 0, 0
        units = {key: ended for key, ended in units.items() if key in kept or key not in prefixes}
        units = {**dict.fromkeys(kept[-1:], False), **units, list(prefixes)[-1]: True}


def paged(lookups):
    servers = {}
    for lookup, prefixes, _, live in matches(lookups):
        model = lookup.prompt.model
        ends = range(model.step_tokens, lookup.offsets[-1] + 1, model.step_tokens)
        pages = [(end, next(key for key, tokens in prefixes.items() if tokens >= end)) for end in ends]
        held, read = servers.get(model.name, []), 0  # most recently used first
        for end, key in pages:
            if (end, key) not in held or key not in live or end == lookup.input_tokens:
                break
            read = end
        servers[model.name] = (pages + [page for page in held if page not in pages])[: model.capacity_pages]
        yield read, 0, 0


def handles(lookups):
    """Yields the tokens read, and the token-hours of rent."""
    for index, lookup in enumerate(lookups):
        handle, expires, paid_until, rent = lookup.prompt.handle, -1, 0, 0
        for call in lookups[: index + 1]:
            earlier, rent = call.prompt.handle, 0
            if earlier.name == handle.name and earlier.action == "create":
                tokens, expires, paid_until = call.offsets[-1], call.time, call.time
            if earlier.name == handle.name and earlier.action != "use" and call.time <= expires:
                expires = call.time + earlier.ttl_seconds
                rent, paid_until = tokens * max(expires - paid_until, 0) / 3600, max(expires, paid_until)
        yield tokens if handle.action == "use" and lookup.time <= expires else 0, rent
