"""The inspector as its readers meet it: written by the command, and opened in a real browser."""

import base64
import gzip
import json
import os
import re
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

import made_logs
import traffic
from cache_harness.analysis.causes import FIXES
from cache_harness.analysis.inspection import fate_of
from cache_harness.analysis.replay import replay
from cache_harness.core.call import Call, split_body
from cache_harness.reports.inspector.content import REASONS
from made_logs import clocked, healthy, run, usage, usage_only
from wire import SYSTEM

QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
SMALL = {"tools": 4, "system_characters": 6_000, "result_characters": 60}


@pytest.fixture(scope="module")
def browser():
    program = shutil.which(os.environ.get("CACHE_HARNESS_CHROMIUM") or "chromium")
    if not program:
        give_up = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        give_up("no browser: put chromium on PATH, or name it in CACHE_HARNESS_CHROMIUM")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=QUIET)


@pytest.fixture
def visit(browser):
    """Opens a file. Whatever the test then does, there must be no request, console message or dialog."""
    page, noise, files = browser.new_page(), [], []
    page.on("request", lambda request: request.url in files or noise.append(request.url))
    for event in ("console", "pageerror", "dialog"):
        page.on(event, noise.append)

    def opened(file):
        files.append(file.as_uri())
        page.goto(file.as_uri())
        page.wait_for_selector("main")
        return page

    yield opened
    page.close()
    assert noise == []


def inspector(folder, lines):
    log, file = made_logs.write(folder / "log.jsonl", lines), folder / "page.html"
    assert run("stats", log, "--html", file).exit_code == 0
    return file


def data_in(file):
    return gzip.decompress(base64.b64decode(re.search(r'application/gzip">([^<]*)', file.read_text())[1])).decode()


def talk(turns, number=0, **habits):
    return list(traffic.conversation(traffic.Agent(**SMALL | habits), number, turns))


def cells(page, label):
    rows = page.get_by_role("table", name=label, exact=True).locator("tbody tr")
    return rows.evaluate_all("rows => rows.map(row => [...row.cells].map(cell => cell.textContent))")


def test_the_summary_has_the_figures_of_stats_with_measured_and_modelled_apart(tmp_path, visit):
    page = visit(inspector(tmp_path, [*clocked(), usage_only(fresh=100, read=300)]))
    stats = made_logs.data("stats", tmp_path / "log.jsonl")
    for source, shown in zip(("measured", "modelled"), page.locator(".total").all(), strict=True):
        total = stats[source]
        assert shown.locator("h3").text_content().startswith(source)
        assert shown.locator("dd").all_text_contents()[:2] == [
            f"{total['hit_rate']:.1%}",
            f"{total['ceiling_hit_rate']:.1%}",
        ]
    expect(page.locator("#causes")).to_contain_text(f"Lost {stats['causes'][0]['lost_tokens']:,} tokens")


def test_a_click_on_a_call_shows_the_cut_the_reason_and_the_fix(tmp_path, visit):
    page = visit(inspector(tmp_path, talk(3, clock_in_system=True)))
    page.locator("#overview").click(position={"x": 60, "y": 100})
    expect(page.locator("#call-title")).to_have_text("Call 0")
    expect(page.locator(".miss")).to_have_count(0)
    page.locator("#overview").click(position={"x": 180, "y": 100})
    expect(page.locator("#call-title")).to_have_text("Call 2")
    expect(page.locator(".miss")).to_contain_text(REASONS["system_changed"])
    expect(page.locator(".miss")).to_contain_text("Fix: Move the")
    expect(page.locator(".cut + tr th")).to_have_text("system[0]")
    tokens = made_logs.events(tmp_path / "log.jsonl")[2]["predicted"]["input_tokens"]
    assert sum(int(row[1].replace(",", "")) for row in cells(page, "Blocks by section")) == tokens
    page.get_by_label("Section of the blocks shown").select_option("Tool results")
    assert [row[0] for row in cells(page, "Blocks")] == ["messages[2].content[0]", "messages[4].content[0]"]


def test_every_calls_blocks_are_rebuilt_from_the_patches(tmp_path, visit):
    edited = talk(4, 1, api="chat", tools=1, clears_results=True)
    lines = talk(3, 0, tools=2) + edited + talk(2, 2, shuffles_tools=True)
    replayed = replay(Call(url=line["url"], body=split_body(line["request"]), time=line["ts"]) for line in lines)
    page = visit(inspector(tmp_path, lines))
    seen = []
    for thread in page.locator("#threads .choice").all():
        thread.click()
        page.keyboard.press("Home")
        for _ in range(int(page.get_by_role("slider").get_attribute("aria-valuemax"))):
            seen.append(call := int(page.locator("#call-title").text_content().split()[1]))
            shown = [(row[0], row[1].split(" marker")[0], row[5]) for row in cells(page, "Blocks") if len(row) > 1]
            blocks = enumerate(replayed.records[call].prompt.blocks)
            assert shown == [(b.path, fate_of(replayed.events[call], at), b.digest[:4].hex()) for at, b in blocks]
            page.keyboard.press("ArrowRight")
    assert sorted(seen) == list(range(len(lines)))


def test_the_keyboard_leads_from_a_cause_through_its_calls(tmp_path, visit):
    lines = talk(3, 0) + talk(3, 1, clock_in_system=True) + talk(2, 2, clock_in_system=True)
    page = visit(inspector(tmp_path, lines))
    expect(page.locator("#threads .choice")).to_have_count(3)
    for key in ("Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    slider = page.get_by_role("slider", name="Calls of this thread")
    expect(slider).to_be_focused()
    expect(slider).to_have_css("outline-style", "solid")
    expect(page.locator("#threads .choice")).to_have_count(2)
    expect(slider).to_have_attribute("aria-valuetext", re.compile(r"Call 4, 0 read, .* miss: system_changed"))
    for key, call in (("n", 5), ("n", 7), ("n", 7), ("p", 5), ("Home", 3), ("ArrowRight", 4), ("End", 5)):
        page.keyboard.press(key)
        expect(page.locator("#call-title")).to_have_text(f"Call {call}")
    page.get_by_role("button", name="Show all").press("Enter")
    expect(page.locator("#threads .choice")).to_have_count(3)
    page.keyboard.type("no such thread")
    expect(page.locator("#threads")).to_have_text("No thread matches.")


@pytest.mark.parametrize("name", ["<script>", "</script><img src=x onerror=alert(1)>", "$x_$"])
def test_names_stay_text(tmp_path, visit, name):
    lines = talk(2)
    lines[1]["request"]["tools"][0]["name"] = name
    for line in lines:
        line["request"]["model"] = name
    page = visit(inspector(tmp_path, lines))
    expect(page.locator("#call > p")).to_contain_text(name)
    expect(page.locator("#causes")).to_contain_text(name)
    assert f"tool {name}" in [row[4] for row in cells(page, "Blocks") if len(row) > 1]
    assert (page.locator("script").count(), page.locator("img").count()) == (2, 0)


def test_the_theme_follows_the_system_and_the_button(tmp_path, visit):
    page = visit(inspector(tmp_path, healthy()))
    body, light, dark = page.locator("body"), "rgb(244, 246, 248)", "rgb(14, 17, 22)"
    expect(body).to_have_css("background-color", light)
    page.emulate_media(color_scheme="dark")
    expect(body).to_have_css("background-color", dark)
    expect(page.get_by_role("button", name="Dark theme")).to_have_attribute("aria-pressed", "true")
    page.get_by_role("button", name="Dark theme").click()
    expect(body).to_have_css("background-color", light)


def test_a_long_thread_fits_a_phone_and_gets_a_close_up(tmp_path, visit):
    page = visit(inspector(tmp_path, talk(70, clock_in_system=True)))
    expect(page.locator("#close-up")).to_be_hidden()
    page.set_viewport_size({"width": 360, "height": 700})
    page.locator("#close-up").click(position={"x": 94, "y": 80})
    expect(page.locator("#call-title")).to_have_text("Call 3")
    assert page.locator("html").evaluate("html => html.scrollWidth") == 360


def test_calls_without_a_request_or_a_reply_are_shown(tmp_path, visit):
    first, second = healthy(2)
    page = visit(inspector(tmp_path, [usage_only(fresh=7), first | {"usage": usage(5, written=900)}, second]))
    expect(page.locator("#call")).to_contain_text("The log does not hold this request's blocks.")
    page.locator("#threads .choice").last.click()
    expect(page.locator("#legend")).to_contain_text("Pale bars are modelled")
    assert cells(page, "Tokens of this call")[1][:2] == ["Written", "900"]


def test_bench_shows_each_run_and_totals_only_the_judged_ones(tmp_path, visit):
    run("bench", "h3", "--no-baselines", "--out", tmp_path)
    ours, *rivals = json.loads((tmp_path / "summary.json").read_text())["scenarios"][0]["runs"]
    page = visit(tmp_path / "inspector.html")
    expect(page.locator("#threads .choice")).to_have_count(1 + len(rivals))
    expect(page.locator("#totals")).to_contain_text(f"{ours['cache_read_tokens']:,} read")
    expect(page.locator("#overview")).to_contain_text(next(filter(None, ours["labels"])))


def test_the_page_holds_no_prompt_text_and_allows_no_source(tmp_path):
    file = inspector(tmp_path, clocked())
    assert "system[0]" in data_in(file)
    assert not any(text in data_in(file) + file.read_text() for text in (SYSTEM[:20], "10:01:00"))
    assert re.search(r"default-src 'none'; style-src 'sha256-\S+'; script-src 'sha256-\S+';", file.read_text())


@pytest.mark.parametrize("habit", ["clock_in_system", "clears_results", "shuffles_tools"])
def test_the_data_grows_with_what_is_new(tmp_path, habit):
    short, long = (len(data_in(inspector(tmp_path, talk(turns, **{habit: True})))) for turns in (30, 90))
    assert long < 4 * short  # calls times blocks would make it nearly 9


def test_a_log_is_never_replaced_by_its_page(tmp_path):
    log = made_logs.write(tmp_path / "log.jsonl", healthy())
    before = log.read_bytes()
    assert run("stats", log, "--html", log).exit_code == 2
    assert log.read_bytes() == before


def test_every_cause_has_a_reason():
    assert REASONS.keys() == FIXES.keys()
