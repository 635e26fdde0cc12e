import pytest

from cache_harness.core.errors import UserError
from cache_harness.probe.environment import DUMMY_KEY, child_environment
from cache_harness.probe.upstreams import choose_upstreams, describe_upstreams, refuse_loops

OWN = {
    "anthropic": "https://api.anthropic.com",
    "openai": "https://api.openai.com/v1",
    "gemini": "https://generativelanguage.googleapis.com",
}
GATEWAY = {"anthropic": "http://a.test/x", "openai": "http://a.test/x/v1", "gemini": "http://a.test/x"}
URL = "http://127.0.0.1:9"


@pytest.mark.parametrize(
    ("options", "environment", "expected"),
    [
        ([], {"OPENAI_BASE_URL": ""}, OWN),
        ([], {"OPENAI_BASE_URL": "http://b.test/team"}, OWN | {"openai": "http://b.test/team"}),
        (["https://api.openai.com"], {"OPENAI_BASE_URL": "http://b.test"}, OWN),
        (["http://a.test/x/v1/"], {"OPENAI_BASE_URL": "nonsense"}, GATEWAY | {None: "http://a.test/x"}),
        (
            ["gemini=http://b.test", "http://a.test/x"],
            {},
            GATEWAY | {None: "http://a.test/x", "gemini": "http://b.test"},
        ),
    ],
)
def test_the_option_comes_first_then_the_variable_then_the_provider(options, environment, expected):
    assert {route and route.name: str(url) for route, url in choose_upstreams(options, environment).items()} == expected


def test_an_upstream_is_shown_without_credentials():
    upstreams = choose_upstreams([f"anthropic=https://me:pw@a.test:81/{'k3y' * 8}/claude?key=k"], {})
    assert describe_upstreams(upstreams)[0] == "Upstream for anthropic: https://a.test:81/.../claude"


@pytest.mark.parametrize("option", ["PLANTED", "ftp://PLANTED@a.test", "http://me:PLANTED", "PLANTED=http://a.test"])
def test_a_bad_upstream_is_refused_without_being_quoted(option):
    with pytest.raises(UserError, match="--upstream") as refused:
        choose_upstreams([option], {})
    assert "PLANTED" not in str(refused.value)


@pytest.mark.parametrize("host", ["127.0.0.1", "LOCALHOST", "0.0.0.0"])
def test_the_probe_cannot_be_its_own_upstream(host):
    refuse_loops(choose_upstreams([f"http://{host}:10"], {}), URL)
    with pytest.raises(UserError, match="the probe itself"):
        refuse_loops(choose_upstreams([f"http://{host}:9/x"], {}), URL)


def test_dummy_keys_leave_no_credential_and_no_way_round():
    keys = ["OPENAI_API_KEY", "GOOGLE_API_KEY", "CODEX_API_KEY", "ANTHROPIC_FOUNDRY_API_KEY"]
    removed = ["ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN", "OPENAI_ADMIN_KEY", "ANTHROPIC_CUSTOM_HEADERS"]
    removed += ["AWS_BEARER_TOKEN_BEDROCK", "CLAUDE_CODE_USE_BEDROCK", "GOOGLE_GENAI_USE_VERTEXAI"]
    kept = dict.fromkeys(["PATH", "ANTHROPIC_MODEL", "CLAUDE_CODE_MAX_OUTPUT_TOKENS"], "x")
    base = dict.fromkeys(keys + removed, "real") | kept
    child = child_environment(URL, base, dummy_keys=True)
    assert child.items() >= (dict.fromkeys([*keys, "ANTHROPIC_API_KEY"], DUMMY_KEY) | kept).items()
    assert not child.keys() & removed
    assert child_environment(URL, base, dummy_keys=False).items() >= base.items()


@pytest.mark.parametrize(("earlier", "expected"), [("a.test, localhost", "a.test,localhost,127.0.0.1"), ("*", "*")])
def test_loopback_is_added_to_no_proxy(earlier, expected):
    child = child_environment(URL, {"NO_PROXY": earlier}, dummy_keys=False)
    assert child["NO_PROXY"] == child["no_proxy"] == expected
