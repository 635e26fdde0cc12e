"""Where `observe` sends each provider's requests. Only the user chooses, and only at the start."""

import re
from collections.abc import Mapping, Sequence

from httpx2 import URL, InvalidURL

from cache_harness.core.errors import UserError
from cache_harness.probe.environment import ROUTES, Route

# A base URL for each route. None is for requests that name no route: only a gateway for every provider gets them.
Upstreams = Mapping[Route | None, URL]

_THIS_MACHINE = re.compile(r"localhost\.?|127(?:\.\d+){3}|0\.0\.0\.0|::1?")
_OPAQUE = re.compile(r"[^/]{20,}")
_NAMED = re.compile(r"(?P<name>[\w-]+)=(?P<url>.*)", re.S)


def choose_upstreams(options: Sequence[str], environment: Mapping[str, str]) -> Upstreams:
    """Each option is `URL` or `PROVIDER=URL`. Without one, a provider keeps the base URL that it had."""
    chosen: dict[Route | None, URL] = {}
    for option in sorted(options, key=lambda option: bool(_NAMED.match(option))):  # a named one wins
        chosen |= _read_option(option)
    return {route: chosen.get(route) or _earlier_base(route, environment) for route in ROUTES} | chosen


def refuse_loops(upstreams: Upstreams, probe_url: str) -> None:
    for route, base in upstreams.items():
        if route and is_local(base) and (base.port or 80) == URL(probe_url).port:
            fix = f"Unset {' and '.join(route.variables)}, or name the real one with --upstream."
            raise UserError(f"the upstream for {route.name} is the probe itself", fix=fix)


def is_local(url: URL) -> bool:
    return _THIS_MACHINE.fullmatch(url.host) is not None


def upstream_url(base: URL, route: Route | None, target: str) -> URL:
    """Only the path and query come from `target`, which has had its route's name taken off."""
    path, _, query = target.encode("latin-1").partition(b"?")
    if route and f"{path.decode('latin-1')}/".startswith(f"{route.version_path}/"):
        path = path.removeprefix(route.version_path.encode())
    query = b"&".join(filter(None, [base.query, query]))
    path = base.raw_path.partition(b"?")[0].rstrip(b"/") + path or b"/"
    return base.copy_with(raw_path=path + b"?" + query if query else path)


def without_credentials(url: URL) -> str:
    return str(url.copy_with(userinfo=b"", query=None, fragment=None))


def describe_upstreams(upstreams: Upstreams) -> list[str]:
    """Some gateways take their key in the path, so a segment as long as a key is hidden."""
    return [
        f"Upstream for {route.name}: {base.scheme}://{base.netloc.decode()}{_OPAQUE.sub('...', base.path.rstrip('/'))}"
        for route, base in upstreams.items()
        if route
    ]


def _read_option(option: str) -> dict[Route | None, URL]:
    if named := _NAMED.match(option):
        routes = {route.name: route for route in ROUTES}
        if named["name"] not in routes:
            raise UserError("--upstream names an unknown provider", fix=f"Use one of: {', '.join(routes)}.")
        return {routes[named["name"]]: _read_url(named["url"], "--upstream")}
    url = _read_url(option, "--upstream")
    for route in ROUTES:
        if url.host == route.own_host:  # one provider must not be sent the others' keys
            return {route: _under(url, route)}
    return {route: _under(url, route) for route in (*ROUTES, None)}


def _under(server: URL, route: Route | None) -> URL:
    """People write a server's address both with and without its `/v1`."""
    path = server.path.rstrip("/").removesuffix("/v1")
    return server.copy_with(path=path + (route.version_path if route else ""))


def _earlier_base(route: Route, environment: Mapping[str, str]) -> URL:
    for variable in route.variables:
        if value := environment.get(variable, "").strip():
            return _read_url(value, variable)
    return URL(f"https://{route.own_host}{route.version_path}")


def _read_url(text: str, source: str) -> URL:
    # The text is not quoted, since it may hold a key.
    error = UserError(f"{source} is not an http or https URL", fix="Write it as https://HOST[:PORT][/PATH].")
    try:
        url = URL(text)
    except InvalidURL:
        raise error from None
    if url.scheme not in ("http", "https") or not url.host or not 0 < (url.port or 1) < 2**16:
        raise error
    return url
