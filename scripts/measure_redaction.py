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

from secret_formats import SETS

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
        print(
            f"{name} set: {len(cases)} formats, {hidden}/{total} hidden whole ({hidden / total:.1%}), {exact} exactly"
        )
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
