"""The variables that send an agent's requests to the probe."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

DUMMY_KEY = "cache-harness-dummy-key"


@dataclass(frozen=True)
class Route:
    """A provider's base URL on the probe. Its path starts with `name`, which says whose key a request carries."""

    name: str
    variables: tuple[str, ...]
    own_host: str
    version_path: str = ""  # where the SDK expects the base URL to include it


ROUTES = (
    Route("anthropic", ("ANTHROPIC_BASE_URL", "ANTHROPIC_API_BASE"), "api.anthropic.com"),
    Route("openai", ("OPENAI_BASE_URL", "OPENAI_API_BASE"), "api.openai.com", "/v1"),
    Route("gemini", ("GOOGLE_GEMINI_BASE_URL",), "generativelanguage.googleapis.com"),
)

_DUMMY_KEYS = ("ANTHROPIC_API_KEY", "OPENAI_API_KEY", "GEMINI_API_KEY")
# An agent may read one of these and no other, so it gets a dummy value where it had a real one.
_KEY = re.compile(r"(?:ANTHROPIC|OPENAI|AZURE_OPENAI|CODEX|GEMINI|GOOGLE|OPENROUTER)_(?:\w+_)?API_KEY")
_OTHER_CREDENTIAL = re.compile(
    r"""(?:ANTHROPIC|CLAUDE|OPENAI|AZURE_OPENAI|CODEX|GEMINI|GOOGLE_GENAI|GOOGLE_CLOUD)_(?:\w+_)?
        (?:KEY|TOKEN|SECRET|HEADERS|TOKEN_FILE|FILE_DESCRIPTOR)
      | ANTHROPIC_PROFILE | GOOGLE_APPLICATION_CREDENTIALS
      | AWS_(?:BEARER_TOKEN_BEDROCK|ACCESS_KEY_ID|SECRET_ACCESS_KEY|SESSION_TOKEN|PROFILE|WEB_IDENTITY_TOKEN_FILE)
    """,
    re.VERBOSE,
)
_DETOUR = re.compile(
    r"""CLAUDE_CODE_USE_(?:BEDROCK|VERTEX|FOUNDRY|MANTLE|ANTHROPIC_AWS)
      | GOOGLE_GENAI_USE_(?:VERTEXAI|ENTERPRISE|GCA) | OPENAI_API_TYPE | ANTHROPIC_API_URL
    """,
    re.VERBOSE,
)


def child_environment(url: str, base: Mapping[str, str], *, dummy_keys: bool) -> dict[str, str]:
    """`base`, with every SDK pointed at the probe at `url`."""
    environment = _with_dummy_keys(base) if dummy_keys else dict(base)
    for route in ROUTES:
        environment.update(dict.fromkeys(route.variables, f"{url}/{route.name}{route.version_path}"))
    return environment | dict.fromkeys(("NO_PROXY", "no_proxy"), _hosts_not_proxied(base))


def split_target(target: str) -> tuple[Route | None, str]:
    """The route that a request's target names, and the rest of the target."""
    for route in ROUTES:
        if target.startswith(f"/{route.name}/"):
            return route, target.removeprefix(f"/{route.name}")
    return None, target


def _with_dummy_keys(base: Mapping[str, str]) -> dict[str, str]:
    kept = {name: base[name] for name in base if not (_OTHER_CREDENTIAL.fullmatch(name) or _DETOUR.fullmatch(name))}
    return kept | dict.fromkeys([*_DUMMY_KEYS, *filter(_KEY.fullmatch, base)], DUMMY_KEY)


def _hosts_not_proxied(base: Mapping[str, str]) -> str:
    earlier = [host.strip() for name in ("no_proxy", "NO_PROXY") for host in base.get(name, "").split(",")]
    if "*" in earlier:  # many clients honour it only on its own
        return "*"
    return ",".join(dict.fromkeys(filter(None, [*earlier, "127.0.0.1", "localhost"])))
