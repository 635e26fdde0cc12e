"""The dated table of models: each one's cache rules, tokenizer and prices."""

import functools
import os
import re
import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from cache_harness.core.errors import UserError
from cache_harness.core.files import read_text
from cache_harness.core.usage import Prices

MODELS_VARIABLE = "CACHE_HARNESS_MODELS"

_DATA = Path(__file__).parent / "data"
_VENDOR = re.compile(r"^(?:.*/)?(?:(?!deepseek\.)[a-z-]+\.)*(?=[a-z])")
_SNAPSHOT = re.compile(r"[-@_]20\d\d-?\d\d-?\d\d|-00\d$|-preview(?:-\d\d-\d+)?")
_ROUTING = re.compile(
    r"-v[12](?::\d+|(?=@))"  # a cloud's revision, not a generation
    r"|:(?:\d+k|beta|exacto|extended|floor|free|latest|nitro|online|thinking)$"  # other tags, such as :8b, are models
    r"|-latest|\[1m\]"
)
_RESPELLINGS = (
    (re.compile(r"^((?:claude|nova)-.+)-v[12](?:-\d+)?$"), r"\1"),
    (re.compile(r"^claude-([4-9](?:-\d)?)-([a-z]+)$"), r"claude-\2-\1"),  # gateways keep Claude 3's order
    (re.compile(r"^(claude-[a-z]+-\d)-0$"), r"\1"),
    (re.compile(r"^gpt-35-"), "gpt-3-5-"),  # Azure
)


class Model(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """One row of `data/models.toml`, which explains each field, over its family's defaults."""

    name: str
    family: str
    known: bool = True
    cache: Literal["anthropic", "openai", "automatic", "deepseek", "paged", "none"]
    tokenizer: str
    minimum_tokens: int = 0
    step_tokens: Annotated[int, Meta(ge=1)] = 1
    maximum_tokens: Annotated[int, Meta(ge=1)] | None = None
    interval_tokens: Annotated[int, Meta(ge=1)] | None = None
    fresh_tail_tokens: Annotated[int, Meta(ge=0)] = 0
    ttl_seconds: int | None = None
    long_ttl: bool = True
    tool_markers: bool = True
    refuses_breakpoints: bool = False
    lookback: int = 20
    merges_tool_blocks: bool = True
    marker_lookup: int = 50
    capacity_pages: Annotated[int, Meta(ge=0)] | None = None
    explicit_cache: bool = False
    explicit_minimum_tokens: int = 0
    storage_usd_per_mtok_hour: Annotated[float, Meta(ge=0)] | None = None
    tool_prompt_tokens: int = 0
    forced_tool_prompt_tokens: int = 0
    deferred_tools: bool = False
    strips_old_thinking: bool = False
    prices: Prices | None = None
    source: str = ""
    unverified: tuple[str, ...] = ()

    @property
    def cache_name(self) -> str:
        """Equal for models that share a cache. An undated alias may point anywhere, so it matches no snapshot."""
        return _cache_name(self.name)

    @property
    def is_best_effort(self) -> bool:
        """The provider promises no hit, so a predicted read is what it gives at best."""
        return self.cache not in ("anthropic", "none")

    @property
    def unknown_warning(self) -> str:
        rules = "the usual rules of an automatic cache" if self.family == "other" else f"the usual {self.family} rules"
        return f"{self.name} is an unknown model: it has {rules}, and no price."


@functools.lru_cache(maxsize=1024)
def canonical_name(name: str) -> str:
    """A model's name without what gateways and clouds add: vendor, region, date and dots."""
    name = _SNAPSHOT.sub("", _without_route(name)).replace(".", "-")
    for spelling, usual in _RESPELLINGS:
        name = spelling.sub(usual, name)
    return name


@functools.lru_cache(maxsize=1024)
def _cache_name(name: str) -> str:
    snapshots = [re.sub("[-@_]", "", snapshot) for snapshot in _SNAPSHOT.findall(_without_route(name))]
    return "@".join([canonical_name(name), *snapshots])


def _without_route(name: str) -> str:
    return _ROUTING.sub("", _VENDOR.sub("", name.strip().lower()))


def find_model(name: str, usual_family: str) -> Model:
    """The table's row for `name`. A name that suggests no family gets `usual_family`'s rules."""
    return _find_model(name, usual_family, os.environ.get(MODELS_VARIABLE, ""))


def family_of(name: str) -> str | None:
    families = _built_in_table()["families"]
    return next((family for family, rules in families.items() if re.search(rules["match"], name)), None)


@functools.lru_cache(maxsize=1024)
def _find_model(name: str, usual_family: str, users_file: str) -> Model:
    key, table = canonical_name(name), _built_in_table()
    row = {**table["models"].get(key, {}), **_users_rows(users_file).get(key, {})}
    if key in table["prices"]:
        row.setdefault("prices", table["prices"][key])
    family = row.get("family") or family_of(key) or usual_family
    if str(family) not in table["families"]:
        fix = f"Use one of: {', '.join(table['families'])}."
        raise UserError(f"model {key!r}: unknown family {family!r}", file=users_file, fix=fix)
    rules = {field: value for field, value in table["families"][family].items() if field != "match"}
    try:
        return msgspec.convert({**rules, **row, "name": name, "family": family, "known": bool(row)}, Model)
    except msgspec.ValidationError as error:
        fix = "See docs/models.md for the fields of a row."
        raise UserError(f"model {key!r}: {error}", file=users_file, fix=fix) from None


@functools.cache
def _built_in_table() -> dict[str, Any]:
    table = tomllib.loads(read_text(_DATA / "models.toml"))
    return {**table, "prices": msgspec.json.decode((_DATA / "prices.json").read_bytes())["models"]}


@functools.cache
def _users_rows(file: str) -> dict[str, dict[str, Any]]:
    if not file:
        return {}
    try:
        rows = msgspec.toml.decode(read_text(Path(file)), type=dict[str, dict[str, dict[str, Any]]])
    except msgspec.DecodeError as error:
        raise UserError(str(error), file=file, fix="Write one row a model under [models].") from None
    return {canonical_name(name): row for name, row in rows.get("models", {}).items()}
