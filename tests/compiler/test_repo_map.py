import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from cache_harness.compiler.repo_map import RepoMap, repository
from cache_harness.compiler.source_files import MAX_SOURCE_BYTES, source_files
from cache_harness.core.tokens import load_tokenizer

PACKAGE = Path(repository.__file__).parents[2]

# Each file, and the lines that it should have in a map.
SAMPLES = {
    "cart.py": (
        'LIMIT = "secret"\n@dataclass\nclass Cart(Base):  # note\n    async def add(\n        self,  # why\n'
        "        item: Item,\n    ) -> None:\n        def local(): pass\ndef café(): pass\n",
        ["LIMIT = ...", "class Cart(Base)", "  async def add(self, item: Item) -> None", "def café()"],
    ),
    "cart.jsx": (
        "export class Cart extends Base {\n  add(item) { const local = () => 1 }\n  drop = (item) => {}\n}\n"
        "export const View = ({ cart }) => <Row />;\nexport const LIMIT = 3;\nexports.sum = function (a) {};\n",
        [
            "class Cart extends Base",
            "  add(item)",
            "  drop = (item) =>",
            "const View = ({ cart }) =>",
            "const LIMIT = ...",
            "exports.sum = function (a)",
        ],
    ),
    "cart.ts": (
        "export interface Item { id: Id; price(): number; }\ntype Id = string;\nenum Size { S }\n"
        "abstract class Cart<T> {\n  abstract add(item: T): void;\n  private drop = (item: T) => {};\n}\n"
        "function sum(a: Item[]): number { return <number>a }\n",
        [
            "interface Item",
            "  id: Id",
            "  price(): number",
            "type Id = string",
            "enum Size",
            "abstract class Cart<T>",
            "  abstract add(item: T): void",
            "  private drop = (item: T) =>",
            "function sum(a: Item[]): number",
        ],
    ),
    "view.tsx": ("function View(p: Props) { return <Row a={p} /> }\n", ["function View(p: Props)"]),
    "cart.go": (
        "package shop\nconst Limit = 3\ntype Id int\ntype Cart[T any] struct { items []T }\n"
        "type Priced interface { Price() int }\nfunc (c *Cart[T]) Add(item T) error { var n = 1; return nil }\n",
        [
            "const Limit = ...",
            "type Id int",
            "type Cart[T any] struct",
            "type Priced interface",
            "  Price() int",
            "func (c *Cart[T]) Add(item T) error",
        ],
    ),
    "cart.rs": (
        "pub struct Cart<T> { items: Vec<T> }\nstruct Id(u8);\ntrait Priced { fn price(&self) -> u32; }\n"
        "impl<T> Cart<T> {\n  pub fn add(&mut self, item: T) {}\n}\nimpl Eq for Id {}\n"
        "macro_rules! sum { () => {} }\n",
        [
            "pub struct Cart<T>",
            "struct Id(u8)",
            "trait Priced",
            "  fn price(&self) -> u32",
            "impl<T> Cart<T>",
            "  pub fn add(&mut self, item: T)",
            "macro_rules! sum",
        ],
    ),
    "Cart.java": (
        "public class Cart implements Priced {\n  Cart(int size) {}\n  public void add(Item item) {}\n"
        "  interface Priced { int price(); }\n}\n",
        [
            "public class Cart implements Priced",
            "  Cart(int size)",
            "  public void add(Item item)",
            "  interface Priced",
            "    int price()",
        ],
    ),
}
SOURCES = {path: source for path, (source, _) in SAMPLES.items()}


def write(root, files):
    for path, content in files.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_bytes(content if isinstance(content, bytes) else content.encode())
    return root


def listed(root):
    return [file.relative_to(root).as_posix() for file in source_files(root, (".py",))]


def count_lines(text):
    return len(text.splitlines())


def render(root, lines=1000, **focus):
    return RepoMap(root).render(lines, count_lines, **focus)


@pytest.mark.parametrize("path", SAMPLES)
def test_signatures_stand_under_their_file_and_class(tmp_path, path):
    source, lines = SAMPLES[path]
    assert render(write(tmp_path, {path: source})).splitlines() == [f"{path}:", *(f"  {line}" for line in lines)]


@pytest.mark.parametrize(
    ("ending", "library", "user"),
    [
        ("py", "def idle(): pass\ndef busy(): pass", "from shop import busy\nbusy()"),
        ("js", "function idle() {}\nfunction busy() {}", "const shop = require('./shop'); shop.busy()"),
        ("js", "class idle {}\nclass busy {}", "const busy = require('./shop'); class A extends busy {}"),
        ("ts", "class idle {}\nclass busy {}", "class A extends busy {}"),
        ("ts", "type idle = 1\ntype busy = 2", "import { busy } from './shop'; let a: busy"),
        ("go", "package p\nfunc idle() {}\nfunc busy() {}", "package p\nfunc main() { busy() }"),
        ("rs", "fn idle() {}\nfn busy() {}", "fn main() { shop::busy() }"),
        ("java", "class idle {}\nclass busy {}", "class Main { busy field; }"),
    ],
)
def test_the_used_symbol_comes_first(tmp_path, ending, library, user):
    text = render(write(tmp_path, {f"shop.{ending}": library, f"main.{ending}": user}), 2)
    assert text.startswith("shop.") and "busy" in text


def test_common_names_do_not_swamp_the_map(tmp_path):
    files = {f"user{n}.py": "options.get(1)\ntext.replace(1, 2)\nopen(path)" for n in range(40)}
    files |= {"box.py": "class Box:\n  def get(self): pass\ndef open(): pass", "replace.py": "def replace(): pass"}
    files |= {"tax.py": "def levy(): pass", "till.py": "from tax import levy"}
    assert render(write(tmp_path, files), 2) == "tax.py:\n  def levy()"


def test_imports_tell_namesakes_apart(tmp_path):
    files = {"a.py": "def load(): pass", "b.py": "def load(): pass", "main.py": "import b\nb.load()"}
    assert render(write(tmp_path, files), 2) == "b.py:\n  def load()"


@pytest.fixture
def shop(tmp_path):
    files = {f"user{n}.py": "from log import note" for n in range(9)}
    files["log.py"] = "def note(): pass"
    files["tax.py"] = "def other(): pass\ndef levy(): pass"
    files["src/bill.py"] = "from tax import levy\ndef makeInvoice(): levy()"
    files["web.py"] = "from src import bill\ndef home(): pass\ndef pay(): bill.makeInvoice()"
    return write(tmp_path, files)


@pytest.mark.parametrize(
    "focus",
    [
        {"files": [name]}
        for name in ("src/bill.py", "./src/bill.py", "src\\bill.py", "bill.py", "src/", "{}/src/bill.py")
    ]
    + [{"words": [word]} for word in ("makeInvoice", "make_invoice", "make invoices")],
)
def test_a_slice_shows_its_subject_what_it_uses_and_what_uses_it(shop, focus):
    focus = {key: [value.format(shop) for value in values] for key, values in focus.items()}
    assert render(shop, 2) == "log.py:\n  def note()"
    assert render(shop, 6, **focus) == "src/bill.py:\n  def makeInvoice()\ntax.py:\n  def levy()\nweb.py:\n  def pay()"


def test_a_large_file_leaves_room_for_its_neighbours(shop):
    write(shop, {"big.py": "from tax import levy\n" + "".join(f"def step{n}(): pass\n" for n in range(99))})
    assert "def levy()" in render(shop, 20, files=["big.py"])


def test_a_slice_of_nothing_known_is_the_general_map(shop):
    assert render(shop, 6, files=["../none.py", ""], words=["zebra", "", "(*"]) == render(shop, 6)


def test_only_changed_files_are_parsed_again(shop, monkeypatch):
    repo_map, parsed, parse = RepoMap(shop), [], repository.parse_files
    assert "other" in repo_map.render(99, count_lines)
    monkeypatch.setattr(repository, "parse_files", lambda sources: parsed.extend(sources) or parse(sources))
    write(shop, {"tax.py": "def newer(): pass\ndef levy(): pass"})
    (shop / "log.py").unlink()
    text = repo_map.render(99, count_lines)
    assert parsed == ["tax.py"]
    assert text == render(shop) and "newer" in text and "note" not in text


@pytest.fixture(scope="module")
def own_map():
    return RepoMap(PACKAGE / "core")


@given(budget=st.integers(0, 1500), words=st.lists(st.sampled_from(["token", "read_text"]), max_size=1))
@settings(max_examples=25)
def test_the_budget_is_mostly_used_and_never_passed(own_map, budget, words):
    count = load_tokenizer("o200k").count
    assert budget - 30 <= count(own_map.render(budget, count, words=words)) <= budget


def test_the_bytes_do_not_depend_on_how_files_were_saved(tmp_path):
    windows = {path: "\ufeff" + source.replace("\n", "\r\n") for path, source in reversed(SOURCES.items())}
    assert render(write(tmp_path / "a", SOURCES), 25) == render(write(tmp_path / "b", windows), 25)


def test_the_bytes_do_not_depend_on_the_hash_seed_and_importing_is_light():
    script = (
        "import sys, pathlib; from cache_harness.compiler.repo_map import RepoMap;"
        "m = RepoMap(pathlib.Path(sys.argv[1])); assert not {'tree_sitter', 'numpy'} & set(sys.modules);"
        "print(m.render(3000, len), m.render(3000, len, files=['files.py'], words=['count token']))"
    )
    command = [sys.executable, "-c", script, PACKAGE / "core"]
    first, second = (subprocess.check_output(command, env=os.environ | {"PYTHONHASHSEED": seed}) for seed in "12")
    assert first == second and b"class UserError" in first


def test_a_second_process_gives_the_same_map(shop, monkeypatch):
    alone = render(write(shop, SOURCES), 30)
    monkeypatch.setattr(repository, "_SECOND_PROCESS_BYTES", 0)
    assert render(shop, 30) == alone


def test_odd_files_do_no_harm(tmp_path):
    assert render(write(tmp_path, {"notes.md": "def f(): pass"})) == render(tmp_path / "missing") == ""
    files = {
        "broken.py": "def sound(): pass\n\ndef broken(:\n  ((",
        "latin.py": b"# caf\xe9\ndef latin(): pass",
        "binary.py": bytes(range(256)),
        "bundle.js": "function packed(){}" * 500,
        "deep.js": "a = " + "[\n" * 3000 + "]\n" * 3000,
        "empty.go": "",
    }
    text = render(write(tmp_path, files))
    assert "def sound()" in text and "def latin()" in text and "packed" not in text


@given(path=st.sampled_from(list(SOURCES)), start=st.integers(0, 250), length=st.integers(1, 20))
def test_a_half_edited_file_leaves_the_others_whole(path, start, length):
    with tempfile.TemporaryDirectory() as folder:
        files = {path: SOURCES[path][:start] + SOURCES[path][start + length :], "z.py": "def sound(): pass"}
        assert render(write(Path(folder), files)).endswith("z.py:\n  def sound()")


def test_only_the_authors_own_files_are_listed(tmp_path):
    names = ["b.py", "a/z.py", "B.py", ".x.py", ".git/x.py", "node_modules/x.py", "env/pyvenv.cfg", "env/x.py", "x.txt"]
    write(tmp_path, dict.fromkeys(names, "") | {"huge.py": "\n" * (MAX_SOURCE_BYTES + 1)})
    (tmp_path / "link.py").symlink_to("b.py")
    (tmp_path / "loop").symlink_to(".")
    os.mkfifo(tmp_path / "pipe.py")
    assert listed(tmp_path) == ["B.py", "b.py", "a/z.py"]


FOLDERS = ["", "a/", "a/a/", "a/b/", "b/", "b/a/b/", "x.py.d/", "[c]/"]
GLOBS = ["a", "b", "*", "**", "*.py", "x.py", "?.py", "[xz].py", "[!x].py", "\\#.py", "#.py", "X.py", "\\[c]"]
RULES = st.builds(
    "{}{}{}".format,
    st.sampled_from(["", "", "!", "/", "!/"]),
    st.lists(st.sampled_from(GLOBS), min_size=1, max_size=3).map("/".join),
    st.sampled_from(["", "", "/", " ", "/ ", "\r", "\\"]),
)


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
@given(ignores=st.dictionaries(st.sampled_from(["", "a/", "b/", "[c]/"]), st.lists(RULES, max_size=5), min_size=1))
@example(ignores={"": ["*", "!*/", "!x.py"]})
@example(ignores={"": ["x.py"], "a/": ["!b/"]})
@example(ignores={"": ["a/", "!a/x.py"]})
@example(ignores={"": ["[a", "[z-a].py", "y.py"]})
@example(ignores={"": ["\ufeffa/**", "!a/x.py"], "b/": ["/x.py"]})
def test_ignore_files_mean_what_they_mean_to_git(ignores):
    with tempfile.TemporaryDirectory() as home:
        files = {folder + name: "" for folder in FOLDERS for name in ("x.py", "y.py", "#.py")}
        root = write(Path(home, "r"), files | {f"{at}.gitignore": "\n".join(rules) for at, rules in ignores.items()})
        environment = {"PATH": os.environ["PATH"], "HOME": home}
        subprocess.run(["git", "init", "-q", "--template="], cwd=root, env=environment, check=True)
        command = ["git", "ls-files", "--others", "--exclude-standard", "*.py"]
        assert sorted(listed(root)) == subprocess.check_output(command, cwd=root, env=environment, text=True).split()
