"""The explorer's page, in Chromium. `RADDLE_SCREENSHOTS=FOLDER` keeps a picture of each test's last state."""

import os
import shutil
from pathlib import Path

import pytest
from numba import cuda
from playwright.sync_api import expect, sync_playwright

import raddle

ROOT = Path(__file__).parents[2]
STENCIL = ROOT / "examples" / "stencil.cu"
TRAP = "</script><img src=x onerror=\"document.title='run'\"><!-- &amp; {data}"


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium")
    assert program, "Chromium is missing: run `cargo xtask setup`"
    with sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=program)


@pytest.fixture
def show(browser, tmp_path, request):
    """Opens a page from a file, offline. It must throw nothing and ask for nothing."""
    tab, troubles = browser.new_page(offline=True, viewport={"width": 1500, "height": 560}), []
    tab.on("pageerror", troubles.append)
    tab.on("console", troubles.append)
    tab.on("request", lambda asked: asked.is_navigation_request() or troubles.append(asked.url))

    def show(text):
        (tmp_path / "page.html").write_text(text, encoding="utf-8")
        tab.goto((tmp_path / "page.html").as_uri())
        return tab

    yield show
    if folder := os.environ.get("RADDLE_SCREENSHOTS"):
        tab.screenshot(path=Path(folder, f"{request.node.name}.png"))
    tab.close()
    assert not troubles


def row(tab, pane, text):
    return tab.locator(f"#{pane} .row", has_text=text).first


def lit(tab, pane):
    return "\n".join(tab.locator(f"#{pane} .row.lit").all_text_contents())


def test_pointing_at_one_pane_lights_the_others(show, monkeypatch):
    monkeypatch.chdir(ROOT)
    tab = show(raddle.explore(STENCIL.relative_to(ROOT), arch="sm_90").html)
    tab.fill("#query", "(deref | binary) & invariant")
    row(tab, "ssa", "icmp s").hover()
    assert "if (x >= *width) return;" in lit(tab, "source")
    row(tab, "source", "sum +=").hover(position={"x": 20, "y": 9})
    assert "load float" in lit(tab, "ssa")
    assert "fma.rn.f32" in lit(tab, "code")
    expect(tab.locator("#source .remark").first).to_be_visible()


@pytest.mark.parametrize("query", ["call & inlined", "in(blur) & ref & !(uniform | float)", "!!loop | def & !int"])
def test_the_query_box_agrees_with_the_library(show, query):
    tab, matches = show(raddle.explore(STENCIL).html), raddle.query(STENCIL, query)
    tab.fill("#query", query)
    expect(tab.locator("#answer")).to_contain_text(f"{len(matches)} match")
    assert matches[0].text.startswith(tab.locator("mark").first.text_content())
    tab.fill("#query", query + " & nothing")
    expect(tab.locator("#answer")).to_have_text("there is no view `nothing`")
    expect(tab.locator("mark")).to_have_count(0)


def test_steps_show_what_passes_did_and_the_graph_follows(show):
    tab = show(raddle.explore(STENCIL).html)
    tab.select_option("#function", label="blur")
    tab.fill("#step", "0")
    expect(row(tab, "ssa", "define")).to_be_visible()
    while " inline " not in tab.locator("#pass").text_content():
        before = tab.locator("#pass").text_content()
        tab.click("#forward")
        assert tab.locator("#pass").text_content() != before
    expect(tab.locator("#ssa .removed", has_text="clamp")).to_be_visible()
    tab.click("#show-graph")
    expect(tab.locator("#graph path.back")).to_have_count(1)
    row(tab, "source", "int at").hover()
    expect(tab.locator("#graph g.lit")).to_have_count(1)


def test_a_profile_gives_a_heat_map(show):
    folder = ROOT / "crates/raddle/tests/raddle"
    tab = show(raddle.explore(folder / "sum.c", profile=folder / "sum.c.profile").html)
    assert tab.locator("#source .heat").all_text_contents()[:1] == ["1K"]
    tab.fill("#query", "call & hot")
    assert tab.locator("mark").all_text_contents() == ["square(i)"]
    row(tab, "source", "int sum").hover()
    assert "test edi, edi" in lit(tab, "code")


def test_text_stays_text(show, tmp_path):
    path = tmp_path / "<b onclick=x>&amp;.c"
    path.write_text(f"// {TRAP}\nint f(int x) {{ return x; }}\n")
    tab = show(raddle.explore(path).html)
    assert row(tab, "source", "//").text_content() == f"1// {TRAP}"
    assert tab.title() == f"{path} · raddle"
    expect(tab.locator("img, main b")).to_have_count(0)


def test_a_long_file_has_only_its_visible_rows_drawn(show):
    function = "int f{0}(int *a, int n) {{\nint s = 0;\nfor (int i = 0; i < n; i++)\ns += a[i] * {0};\nreturn s; }}\n"
    tab = show(raddle.explore("".join(map(function.format, range(1000))), language="c").html)
    tab.fill("#query", "deref")
    expect(tab.locator("#answer")).to_contain_text("1000 matches")
    tab.press("#query", "Shift+Enter")
    assert "a[i] * 999" in lit(tab, "source")
    assert "load" in lit(tab, "ssa")
    expect(tab.locator("#function option:checked")).to_have_text("f999")
    assert tab.locator(".row").count() < 120


def double(values):
    values[cuda.grid(1)] *= 2.5


def test_a_numba_kernel_shows_in_a_notebooks_frame_that_was_hidden_at_first(show):
    raddle.enable(device="simulator")
    tab = show(f"<div hidden>{raddle.explore(cuda.jit(double), signature='void(f8[::1])')._repr_html_()}</div>")
    frame = tab.frame_locator("iframe")
    expect(frame.locator("#function option").first).to_be_attached()
    tab.evaluate("document.querySelector('div').hidden = false")
    row(frame, "source", "*= 2.5").hover()
    assert "fmul" in lit(frame, "ssa")
    assert "mul.f64" in lit(frame, "code")
