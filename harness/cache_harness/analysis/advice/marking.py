"""Changes to where markers stand, and to how long their entries live."""

from msgspec.structs import replace

from cache_harness.analysis.advice.traffic import Traffic, Trip, rewritten, with_markers
from cache_harness.caches.lookup import markers_of
from cache_harness.core.prompt import Marker, Prompt

# The short and the long lifetime of each cache that takes markers.
_TTL_SECONDS = {"anthropic": (300, 3600), "openai": (1800, 43200)}


def place_markers(traffic: Traffic, *, on_history: bool = True) -> Traffic | None:
    """The compiler's policy. Calls that nothing follows do better without the marker on their history."""

    def rewrite(trip: Trip, parent: Prompt | None) -> Prompt:
        prompt = trip.prompt
        if prompt.model.cache not in _TTL_SECONDS:
            return prompt
        lifetimes = [marker.ttl_seconds for _, marker in markers_of(prompt)]
        lifetimes += [prompt.automatic_marker.ttl_seconds] if prompt.automatic_marker else []
        stable, moving = (Marker("", lifetimes[at] if lifetimes else None) for at in (0, -1))
        marks = [(prompt.system_end, stable), *([(prompt.tools_end, stable)] * prompt.model.tool_markers)]
        if prompt.model.cache == "openai":  # it marks the end itself, unless told not to
            return replace(with_markers(prompt, marks), automatic_marker=moving if on_history else None)
        if on_history:
            marks.append((len(prompt.blocks), moving))
            if parent and len(prompt.blocks) - len(parent.blocks) >= prompt.model.lookback:
                marks.append((len(parent.blocks), moving))
        return replace(with_markers(prompt, marks), automatic_marker=None)

    return rewritten(traffic, rewrite) if _takes_markers(traffic) else None


def set_lifetimes(traffic: Traffic, *, long_tier_1: bool, long_history: bool) -> Traffic | None:
    def rewrite(trip: Trip, _: Prompt | None) -> Prompt:
        prompt = trip.prompt
        if prompt.model.cache not in _TTL_SECONDS:
            # OpenAI's older models keep entries longer at no charge, unless asked not to.
            return replace(prompt, ttl_seconds=None) if long_history else prompt
        # OpenAI offers the long lifetime on Responses alone.
        has_long = prompt.model.long_ttl and (prompt.model.cache, prompt.api) != ("openai", "chat")
        stable, moving = (_TTL_SECONDS[prompt.model.cache][long and has_long] for long in (long_tier_1, long_history))
        marks = [(end, Marker("", stable if end <= prompt.system_end else moving)) for end, _ in markers_of(prompt)]
        automatic = Marker("", moving) if prompt.automatic_marker else None
        return replace(with_markers(prompt, marks), automatic_marker=automatic, ttl_seconds=moving)

    def is_long(trip: Trip) -> bool:
        markers = [*(marker for _, marker in markers_of(trip.prompt)), trip.prompt.automatic_marker]
        short = _TTL_SECONDS.get(trip.prompt.model.cache, (0,))[0]
        return any(marker and (marker.ttl_seconds or 0) > short for marker in markers)

    if long_tier_1:  # a longer life helps only across a gap
        return rewritten(traffic, rewrite) if _has_gap(traffic) else None
    return rewritten(traffic, rewrite) if any(map(is_long, traffic)) else None


def lacks_markers(traffic: Traffic) -> bool:
    """Whether most calls that need a marker have none."""
    prompts = [trip.prompt for trip in traffic if trip.prompt.model.cache in _TTL_SECONDS]
    return 2 * sum(not (prompt.automatic_marker or markers_of(prompt)) for prompt in prompts) > len(prompts)


def _takes_markers(traffic: Traffic) -> bool:
    return any(trip.prompt.model.cache in _TTL_SECONDS for trip in traffic)


def _has_gap(traffic: Traffic) -> bool:
    """Whether anything could have expired: within a thread, or between the threads that share a Tier 1."""
    last_use: dict[str, float] = {}
    for trip in traffic:
        for key in (trip.thread, trip.prompt.prefix_hash):
            if trip.time - last_use.get(key, trip.time) > _TTL_SECONDS["anthropic"][0]:
                return True
            last_use[key] = trip.time
    return False
