import json
import os
import random
import string
import subprocess
import sys
import uuid
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cache_harness.core import secret_spans
from cache_harness.core.errors import UserError
from cache_harness.core.redaction import WITHHELD, Redactor, has_placeholder


def made_up(length, alphabet=string.ascii_letters + string.digits):
    return "".join(random.Random(length).choices(alphabet, k=length))


def armour(edge):
    return f"-----{edge} RSA PRIVATE KEY-----"


TOKEN = "ghp_" + made_up(36)
PASSWORD = made_up(15) + "7"
HEX = made_up(40, "0123456789abcdef")
KEY_LINES = [made_up(128)[:64], made_up(128)[64:], made_up(10) + "=="]
WRITERS = [str, lambda text: json.dumps({"output": text}), lambda text: json.dumps(json.dumps(text))]


def placeholder(secret):
    return Redactor(b"key", patterns=[".+"]).redact(secret)


@pytest.mark.parametrize("write", WRITERS)
@pytest.mark.parametrize(
    ("secret", "surrounding"),
    [
        *((TOKEN, text) for text in ["@@", "a\n@@\r\nb", "Try @@.", 'f("@@")', "値は@@です", "\0@@\0", "\ufeff@@"]),
        ("pul-" + HEX, "[@@]: expired"),
        ("pul-" + HEX, "GET /hooks/@@/events"),
        *(("acme_live_" + made_up(32), text) for text in ["rejected: @@", "tried @@...and failed", "@@.example.com"]),
        ("NRAK-" + made_up(27, string.ascii_uppercase + "234567"), "using @@ now"),
        *((made_up(40), text) for text in ["Try this one: @@", "use the key @@", "and next @@"]),
        (f"{made_up(26)}.{made_up(6)}.{made_up(38)}", "| staging | @@ |"),
        ("qx-" + HEX, "connect('@@')"),
        (made_up(28), "vault login @@"),
        (HEX, "gh secret set DEPLOY -b @@"),
        (PASSWORD, 'smtp.login("alerts", "@@")'),
        (HEX, "secret = process.env.SESSION_SECRET || '@@';"),
        (HEX, 'Config{HMACSecret: []byte("@@")}'),
        (PASSWORD, "DB_PASSWORD=@@\r\nPORT=1"),
        (PASSWORD, "db:\n  password: @@\n  port: 1"),
        (PASSWORD, "password: |\n  @@\nport: 1"),
        (PASSWORD, 'login(password="@@", retries=1)'),
        (PASSWORD, "postgres://app:@@@db/app"),
        (PASSWORD, "mysql -u root -p@@ shop"),
        (PASSWORD, "password: @@\nrejected @@ twice"),
        (HEX, "My API key is @@, is it wrong?"),
        (HEX, "Authorization: Bearer @@\r\nAccept: */*"),
        (HEX, "/v1?key=1&access_token=@@&page=2"),
    ],
)
def test_only_the_secret_is_hidden_and_always_alike(secret, surrounding, write):
    redactor, text = Redactor(b"key"), write(surrounding.replace("@@", secret))
    hidden = redactor.redact(text)
    assert hidden == text.replace(secret, placeholder(secret))
    assert redactor.restore(hidden) == text


@pytest.mark.parametrize("write", WRITERS)
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\n    ", "\n  12\t"])
def test_a_private_key_is_hidden_line_by_line(line_end, write):
    text = expected = write(line_end.join([armour("BEGIN"), *KEY_LINES, armour("END"), "after"]))
    for line in KEY_LINES:
        expected = expected.replace(line, placeholder(line))
    assert Redactor(b"key").redact(text) == expected


def test_a_private_key_that_was_cut_off_is_hidden():
    hidden = Redactor(b"key").redact(f"{armour('BEGIN')}\n{KEY_LINES[0]}\n{KEY_LINES[1][:20]}\n[output cut]")
    assert hidden.split("\n")[1:] == [placeholder(KEY_LINES[0]), placeholder(KEY_LINES[1][:20]), "[output cut]"]


@pytest.mark.parametrize("offset", [24_560, 32_750, 100_000])
def test_a_secret_is_found_anywhere_in_a_long_text(offset):
    secret = "pul-" + HEX
    assert Redactor(b"key").redact(" " * offset + secret + " " * 9000).strip() == placeholder(secret)


@pytest.mark.parametrize(
    "text",
    [
        f"commit {HEX}\ncache_key: {HEX}\nid: {uuid.UUID(HEX[:32])}",
        "def login(password: str, token: AccessToken | None = None):\n    password = getpass.getpass()",
        "api_key = os.environ['API_KEY']\ntoken = self.next_token\nsorted(rows, key=operator.itemgetter(1))",
        "API_KEY=your-api-key-here\nDB_PASSWORD=${DB_PASSWORD}\npostgres://user:password@localhost/db",
        "Authorization: Bearer $TOKEN\nThe password is required.",
        'SERVER_AUTH = "1.3.6.1.5.5.7.3.1"',
        f"integrity sha512-abc_{made_up(80)}==\nid: chatcmpl-{made_up(32)}\nbuild-{HEX}",
        f"price_{made_up(24)} container_{made_up(24)} fc_{HEX} cache-{HEX}",
        f'"UploadId": "{made_up(40)}"\nhttps://docs.test/d/{made_up(44)}/edit\n{made_up(64)}+\n{made_up(40)}',
        "BetaMemoryTool20250818ViewCommand, Buffer.prototype.writeBigUInt64LE",
        "_ZN2v88Function4CallENS_5LocalINS_7ContextEEENS1_INS_5ValueEEEiPS5_",
        "bool matchOperandIsKnownToBeAPowerOfTwo; PBES.PBESv1SHA1And3KeyTripleDESCBC, xmlSecGCryptTransformRsaSha256Id",
        f"image: app:main-{HEX}\nfrom 0x{HEX}\nafter: {made_up(40)}\napi-{uuid.UUID(HEX[:32])}",
        'Fix login bug in auth_v2_oauth2_x509.py\nauthenticate(request, "oauth2")',
        f"Fixed the login in {HEX}",
        "write to ann@shop.org",
        (armour("BEGIN") + "\n") * 30_000,
        (Path(__file__).parents[2] / "uv.lock").read_text("utf-8"),
    ],
    ids=lambda text: text[:20],
)
def test_text_without_a_secret_is_unchanged(text):
    assert Redactor(b"key").redact(text) == text


@given(st.lists(st.sampled_from([TOKEN, PASSWORD, "password=", "\\n", '"', " ", "://a:", "@b", "é"]) | st.text()))
def test_redaction_is_idempotent_and_reversible(parts):
    redactor, text = Redactor(b"key", patterns=[r"\d\d"], emails=True), "".join(parts)
    hidden = redactor.redact(text)
    assert redactor.redact(hidden) == hidden
    assert redactor.restore(hidden) == text


def test_in_json_a_secret_is_known_by_its_key():
    hidden = Redactor(b"key").redact_json([{"password": PASSWORD, "port": 1}, f'say "{TOKEN}"'])
    assert hidden == [{"password": placeholder(PASSWORD), "port": 1}, f'say "{placeholder(TOKEN)}"']


def test_a_placeholder_belongs_to_its_key():
    hidden = Redactor(b"other").redact(TOKEN)
    assert hidden != placeholder(TOKEN)
    assert has_placeholder(hidden) and not has_placeholder(TOKEN)
    assert Redactor(b"other").restore(hidden) == hidden


def test_lone_surrogates_are_replaced():
    assert Redactor(b"key").redact(f"\ud800 {TOKEN}") == f"\ufffd {placeholder(TOKEN)}"


def test_own_patterns_and_addresses():
    redactor = Redactor(b"key", patterns=[r"badge (\d+)|visitor", "Zoë", "q*"], emails=True)
    hidden = redactor.redact("visitor Zoë, badge 42, ann@shop.org. git@host.org:a/b")
    assert hidden == "visitor {}, badge {}, {}. git@host.org:a/b".format(
        *map(placeholder, ["Zoë", "42", "ann@shop.org"])
    )


@pytest.mark.parametrize("patterns", [["("], ["(?<=a)b"], ["\ud800"], "abc"])
def test_a_bad_pattern_is_the_users_to_fix(patterns):
    with pytest.raises(UserError, match="redaction pattern"):
        Redactor(b"key", patterns=patterns)


def test_text_is_withheld_when_the_scanner_runs_out_of_time(monkeypatch):
    monkeypatch.setattr(secret_spans, "SCAN_TIMEOUT_SECONDS", 1e-9)
    assert Redactor(b"key").redact(f"{TOKEN} " * 500) == WITHHELD


def test_the_scanner_needs_no_cache_folder(tmp_path):
    (tmp_path / "file").touch()
    code = "import sys, cache_harness.core.redaction as r; print(r.Redactor(b'key').redact(sys.argv[1]))"
    environment = {**os.environ, "KF_RULE_CACHE_DIR": str(tmp_path / "file" / "cache")}
    output = subprocess.check_output([sys.executable, "-c", code, "pul-" + HEX], env=environment, text=True)
    assert output.strip() == placeholder("pul-" + HEX)
