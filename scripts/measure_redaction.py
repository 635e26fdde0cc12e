"""Measure the redactor: made-up secrets hidden, spans hidden in the standard library, and speed.

Run `python scripts/measure_redaction.py [SEED]`. Every secret is generated from the seed.
"""

import json
import random
import re
import string
import sys
import sysconfig
import timeit
from collections import Counter
from pathlib import Path

from cache_harness.core.redaction import Redactor

PLACEHOLDER = re.compile(r"\[REDACTED:\w+\]")
ALNUM = string.ascii_letters + string.digits
ALPHABETS = {
    "a": ALNUM,
    "b": ALNUM + "+/",
    "d": string.digits,
    "h": "0123456789abcdef",
    "l": string.ascii_lowercase + string.digits,
    "p": ALNUM + "!@#%^*_-",
    "u": ALNUM + "_-",
    "U": string.ascii_uppercase + "234567",
}

# In a format, <a36> stands for 36 characters of alphabet "a". In a surrounding, § stands for the secret.
KEYS = [
    *("ghp_<a36>", "gho_<a36>", "github_pat_<a22>_<a59>", "glpat-<u20>", "AKIA<U16>", "AIza<u35>", "hf_<a34>"),
    *("sk-ant-api03-<u93>AA", "sk-proj-<u74>T3BlbkFJ<u74>", "sk-or-v1-<h64>", "sk_live_<a24>", "whsec_<a32>"),
    *("xoxb-<d12>-<d13>-<a24>", "npm_<a36>", "pypi-AgEIcHlwaS5vcmc<u70>", "SG.<u22>.<u43>", "gsk_<a52>"),
    *("dop_v1_<h64>", "shpat_<h32>", "hvs.<u95>", "eyJ<a33>.eyJ<a60>.<u43>", "lin_api_<a40>", "dapi<h32>"),
]
ANYWHERE = [
    *("§", "export VALUE=§\r\n", 'client = Client("§")', "I tried §. It failed", "Use §, then retry", "(§)"),
    *("values:\n  - §\n", "https://api.test/v1?k=§&page=2", "run `§` now", "<v>§</v>", "値は§です"),
]
LABELLED = [
    ("<p16>", ["DB_PASSWORD=§\r\nPORT=5432", "db:\n  password: §\n", 'password = "§"', "psql --password § -h db"]),
    ("<a14>", ["postgres://app:§@db.internal/app", "mysql -u root -p§ shop", "curl -u bob:§ https://api.test"]),
    ("<b40>", ["aws_secret_access_key = §\n", '{"SecretAccessKey": "§"}']),
    ("<a40>", ["Authorization: Bearer §\r\n", "curl -H 'X-Api-Key: §' api.test", "GET /v1?access_token=§&n=1"]),
    ("<h32>", ["api_key: §\n", "const apiKey = '§';", "SERVICE_TOKEN=§"]),
    ("<b30>==", ["Authorization: Basic §", '{"auths": {"r.test": {"auth": "§"}}}']),
    ("<b64>\n<b64>\n<b22>==", ["-----BEGIN {0}-----\n§\n-----END {0}-----\n".format("RSA PRIVATE KEY")]),
]
FIRST_SET = [(form, ANYWHERE) for form in KEYS] + LABELLED

# Written after the redactor was finished.
LATER_KEYS = [
    *("xai-<a80>", "pplx-<a48>", "nvapi-<u64>", "dp.pt.<a43>", "PMAK-<h24>-<h34>", "rubygems_<h48>", "pul-<h40>"),
    *("glsa_<a32>_<h8>", "dckr_pat_<u27>", "ntn_<d11><a35>", "sq0atp-<u22>", "tskey-auth-<a12>-<a32>", "sbp_<h40>"),
    *("lsv2_pt_<h32>_<h10>", "figd_<u40>", "tvly-<a32>"),
]
LATER_SURROUNDINGS = [
    *("| staging | § | active |", "+\tconnect('§')\r\n", "  41\t§\n  42\tdone", "\x1b[32m§\x1b[0m", "id,value\n7,§\n"),
    *("Is **§** still valid?", "error: rejected “§”", "echo §>out.txt", "GET /hooks/§/events", "[§]: expired"),
]
LATER_LABELLED = [
    (
        "<p18>",
        [
            "Server=db;User Id=sa;Password=§;Encrypt=true",
            "spring.datasource.password=§\n",
            "<password>§</password>",
        ],
    ),
    ("<a12>", ["machine git.test login bob password §\n", "redis://:§@cache:6379/0", "docker run -e PGPASSWORD=§ pg"]),
    ("<b86>==", ["AccountName=logs;AccountKey=§;EndpointSuffix=core.windows.net"]),
    ("<h8>-<h4>-<h4>-<h4>-<h12>", ["//registry.test/:_authToken=§\n", "$env:HEROKU_API_KEY = '§'"]),
    ("<h64>", ["https://files.test/a?X-Amz-Expires=60&X-Amz-Signature=§", "ENV SECRET_KEY_BASE §\n"]),
    ("<p20>", ["define('DB_PASSWORD', '§');", "- name: SMTP_PASSWORD\n  value: §\n", "password: >-\n  §\nport: 25"]),
    ("<a32>", ["Set-Cookie: sessionid=§; HttpOnly", 'headers.put("X-Auth-Token", "§");', 'os.getenv("API_KEY", "§")']),
    ("<b43>=", ["[Interface]\nPrivateKey = §\n", "kind: Secret\ndata:\n  jwt-secret: §\n"]),
    ("<a24>", ["https://hooks.slack.com/services/T0{0}/B0{0}/§".format("4KD82MQ1Z")]),
    ("<b70>\n<b70>\n<b18>", ["-----BEGIN {0}-----\n§\n-----END {0}-----".format("OPENSSH PRIVATE KEY")]),
]
SECOND_SET = [(form, LATER_SURROUNDINGS) for form in LATER_KEYS] + LATER_LABELLED

# Written after the misses of the second set were fixed.
LAST_KEYS = [
    *("sntryu_<h64>", "bkua_<h40>", "pscale_tkn_<u43>", "ATATT3<u186>", "NRAK-<U27>", "fw_<a24>", "csk-<l48>"),
    *("rnd_<a28>", "re_<a8>_<a24>", "phx_<a47>", "cio<a32>", "CCIPAT_<a22>_<h40>", "pcsk_<a6>_<a63>"),
]
LAST_SURROUNDINGS = ["> §\n> thanks", "ARGS=(--with §)", "{:value=>'§'}", "INFO using=§ ok=1", "§\r\n", "@ §?"]
LAST_LABELLED = [
    ("<p16>", ["[client]\npassword = §\n", "mongodb+srv://u:§@c0.test/db", "helm install --set db.password=§ app"]),
    ("<a28>", ["PRIVATE-TOKEN: §", "grant_type=refresh&client_secret=§", 'let token: &str = "§";', "vault login §"]),
    ("<h40>", ['<add key="ApiKey" value="§" />', "My API key is §, can you check?", "gh secret set TOKEN -b §"]),
]
THIRD_SET = [(form, LAST_SURROUNDINGS) for form in LAST_KEYS] + LAST_LABELLED
SETS = {"first set": FIRST_SET, "second set": SECOND_SET, "third set": THIRD_SET}


def make_secret(form: str, rng: random.Random) -> str:
    return re.sub(r"<(\w)(\d+)>", lambda part: "".join(rng.choices(ALPHABETS[part[1]], k=int(part[2]))), form)


def score(cases: list[tuple[str, list[str]]], seed: int, repeats: int = 5) -> tuple[int, int, Counter[str]]:
    """The number of samples, how many lost nothing but their secret, and the misses. Half are JSON-escaped."""
    rng, redactor = random.Random(seed), Redactor(b"measure")
    total, exact, misses = 0, 0, Counter[str]()
    for form, surroundings in cases:
        for surrounding in surroundings * repeats:
            secret = make_secret(form, rng)
            for write in (str, lambda text: json.dumps({"output": text})):
                before, after = write(surrounding).split(write("§").removeprefix('{"output": "').removesuffix('"}'))
                text = write(surrounding.replace("§", secret))
                kept = _kept(redactor, text)
                inside = re.sub(r"\\n|\s", "", kept[len(before) : len(text) - len(after)])
                total += 1
                if inside.strip("\0"):
                    misses[f"{form!r} in {surrounding!r}"] += 1
                else:
                    exact += kept.startswith(before) and kept.endswith(after)
    return total, exact, misses


def _kept(redactor: Redactor, text: str) -> str:
    """The text with a NUL for each hidden character."""
    return PLACEHOLDER.sub(lambda found: "\0" * len(redactor.restore(found[0])), redactor.redact(text))


def standard_library() -> dict[Path, str]:
    root = Path(sysconfig.get_path("stdlib"))
    skipped = {"test", "tests", "idle_test", "site-packages", "dist-packages"}
    files = [file for file in sorted(root.rglob("*.py")) if not skipped & set(file.relative_to(root).parts)]
    return {file.relative_to(root): file.read_text("utf-8", "replace") for file in files}


def main(seed: int) -> None:
    for name, cases in SETS.items():
        total, exact, misses = score(cases, seed)
        hidden = total - misses.total()
        print(f"{name}: {len(cases)} formats, {hidden}/{total} hidden whole ({hidden / total:.1%}), {exact} exactly")
        for case, count in misses.items():
            print(f"  missed {count}: {case}")

    redactor, sources = Redactor(b"measure"), standard_library()
    hits = [(file, hit) for file, text in sources.items() for hit in PLACEHOLDER.findall(redactor.redact(text))]
    source = "".join(sources.values())
    print(f"standard library: {len(hits)} spans hidden in {len(sources)} files, {len(source) / 1e6:.1f} MB")
    for file, hit in hits:
        print(f"  {file}: {redactor.restore(hit)[:80]!r}")

    pieces = [source[start : start + 2000] for start in range(0, len(source), 20_000)]
    seconds = min(timeit.repeat(lambda: [redactor.redact(piece) for piece in pieces], number=1, repeat=5))
    print(f"2 kB of source: {seconds / len(pieces) * 1000:.2f} ms")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 0)
