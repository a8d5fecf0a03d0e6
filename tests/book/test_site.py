"""The built site, opened from disk in headless Chromium."""

import base64
import io
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from urllib.parse import unquote, urlsplit

import nbformat
import pandas as pd
import pytest
from playwright.sync_api import expect, sync_playwright

from bclit.chapters import pages, read_toc
from bclit.publishing import ledger

CHROMIUM = (
    shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
)

pytestmark = [
    pytest.mark.xdist_group("offline book"),
    pytest.mark.skipif(not CHROMIUM, reason="needs Chromium on PATH"),
]

SURVEY = """async () => {
  if (window.MathJax) await MathJax.startup.promise;
  const all = (selector) => [...document.querySelectorAll(selector)];
  return {
    links: all("a[href]").map((a) => a.href),
    broken_images: all("img").filter((i) => !i.naturalWidth).map((i) => i.src),
    without_alt: all("article img")
      .filter((i) => i.alt.length < 20 || i.alt.endsWith(".png")).map((i) => i.src),
    bad_maths: all(".math")
      .filter((m) => !m.querySelector("svg") || m.querySelector("[data-mjx-error]"))
      .map((m) => m.textContent),
    raw_output: all(".output.stream, .output.stderr, .output.text_plain").map((o) => o.textContent),
    results: all(".cell_output").map((o) => o.innerText).join(" "),
  };
}"""


VISIBLE_TRACES = "(chart) => chart.data.map((trace) => trace.visible).join()"

# Whatever scrolls sideways must say so above itself, and a table keeps its row labels in view;
# on a laptop, no result table may be.
LAYOUT = """async () => {
  await new Promise(requestAnimationFrame);
  for (const move of document.getAnimations()) move.finish();
  for (const _ of [1, 2]) await new Promise(requestAnimationFrame);
  const all = (selector) => [...document.querySelectorAll(`article :is(${selector})`)];
  const cut = (box) => box.scrollWidth > box.clientWidth + 2;
  const start = (box) => box.innerText.slice(0, 80);
  const shown = (element) => element?.checkVisibility();
  return {
    overflow: document.documentElement.scrollWidth > innerWidth,
    no_cue: all("*")
      .filter((box) => /auto|scroll/.test(getComputedStyle(box).overflowX) && cut(box))
      .filter((box) => {
        const cue = (box.closest("div.math, div.highlight") ?? box).previousElementSibling;
        return shown(box) && !(cue?.matches(".bclit-cue") && shown(cue));
      }).map((box) => box.outerHTML.slice(0, 200)),
    labels_lost: all(".bclit-table, .pst-scrollable-table-container").filter(cut).filter((box) => {
      box.scrollLeft = box.scrollWidth;
      const label = box.querySelector("tbody .bclit-label").getBoundingClientRect();
      return label.left < box.getBoundingClientRect().left - 2;
    }).map(start),
    cut_on_a_laptop: innerWidth < 1000 ? [] : all(".bclit-table").filter(cut).map(start),
    stays_small: all(".cell_output img, img.bclit-figure")
      .filter((i) => shown(i) && i.width < 450)
      .filter((i) => !shown(i.closest(".bclit-frame").parentNode.querySelector(".bclit-enlarge")))
      .map((i) => i.alt),
  };
}"""


@pytest.fixture(scope="module")
def tab():
    with sync_playwright() as playwright:
        quiet = ["--disable-background-networking", "--disable-component-update"]
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=quiet)
        tab = browser.new_page(viewport={"width": 390, "height": 800}, color_scheme="dark")
        tab.problems = []
        tab.on("pageerror", lambda error: tab.problems.append(str(error)))
        tab.on("console", lambda said: said.type == "error" and tab.problems.append(said.text))
        tab.route(
            re.compile("^https?:"),
            lambda route: (tab.problems.append(route.request.url), route.abort()),
        )
        yield tab


def visit(tab, book, page):
    tab.problems.clear()
    tab.goto((book.out / f"html/{page}.html").as_uri())


@pytest.mark.parametrize("page", list(pages(read_toc())))
def test_a_page_is_whole_clean_and_fits_a_phone_and_a_laptop(tab, offline_book, page):
    visit(tab, offline_book, page)
    found = tab.evaluate(SURVEY)
    assert tab.problems == []
    for link in (link for link in map(urlsplit, set(found.pop("links"))) if link.scheme == "file"):
        target = Path(unquote(link.path))
        assert target.exists(), link.path
        if re.fullmatch(r"claim-\w+|\w+-figure", link.fragment) or target.parent.name == "code":
            assert f'id="{link.fragment}"' in target.read_text(), link
    # A coefficient is printed to five significant digits; anything longer was not rounded.
    slips = r"\d\.0*[1-9]\d{5}|\bnan\b|np\.|/tmp/|site-packages|Estimate\(|(?<![\d.,])1 claims"
    assert not re.search(slips, found.pop("results"))
    assert not any(found.values()), found
    for width in (1280, 390):
        tab.set_viewport_size({"width": width, "height": 800})
        layout = tab.evaluate(LAYOUT)
        assert not any(layout.values()), (width, layout)


def test_maths_is_typeset(tab, offline_book):
    visit(tab, offline_book, "book/reading")
    expect(tab.locator("div.math svg").first).to_be_visible()


def test_a_search_hit_opens_at_its_passage(tab, offline_book):
    tab.goto((offline_book.out / "html/search.html").as_uri() + "?q=ridge")
    hit = tab.locator("#search-results a[href*='notebooks/primers']").first
    hit.click(timeout=20_000)
    tab.wait_for_function(
        """[...document.querySelectorAll("article .highlighted")].some((hit) => {
          const { top } = hit.getBoundingClientRect();
          return scrollY > 0 && 0 < top && top < innerHeight;
        })"""
    )
    assert tab.problems == []


def follow(tab, book, query, page):
    tab.goto((book.out / "html/search.html").as_uri() + f"?q={query}")
    tab.locator(f"#search-results a[href*='{page}']").first.click(timeout=20_000)
    expect(tab.locator("article .highlighted:focus")).to_be_in_viewport()
    return tab.locator("article .highlighted:focus").inner_text()


def test_a_lesson_that_is_named_for_a_word_opens_at_its_top(tab, offline_book):
    assert follow(tab, offline_book, "censoring", "primers/censoring").lower() == "censoring"
    assert tab.evaluate("scrollY") < 100
    assert "censored" in tab.locator("article .highlighted").all_inner_texts()


@pytest.mark.parametrize("term", ["C-index", "Ki-67"])
def test_a_hyphenated_term_is_highlighted_whole(tab, offline_book, term):
    assert follow(tab, offline_book, term, "glossary") == term


def test_focus_stays_on_a_button_that_was_pressed(tab, offline_book):
    tab.set_viewport_size({"width": 390, "height": 800})
    visit(tab, offline_book, "notebooks/primers/cox")
    for button in (".theme-switch-button", ".bclit-enlarge"):
        tab.locator(f"{button}:visible").first.press("Enter")
        expect(tab.locator(f"{button}:focus")).to_have_count(1)


def test_helper_source_wraps_on_a_phone(tab, offline_book):
    tab.set_viewport_size({"width": 390, "height": 800})
    visit(tab, offline_book, "code/primers")
    spare = "(all) => all.map((box) => box.scrollWidth - box.clientWidth)"
    assert max(tab.locator("article :is(pre, h2)").evaluate_all(spare)) <= 2


def test_different_downloads_have_different_names(offline_book):
    held = {}
    for file in (offline_book.out / "html").rglob("*.html"):
        for name, data in re.findall(r'download="([^"]+)" href="(data:[^"]+)', file.read_text()):
            assert held.setdefault(name, data) == data, name
    assert len(held) > 100


def test_every_downloaded_notebook_reads_cleanly(offline_book):
    for page in (page for page in pages(read_toc()) if page.startswith("notebooks/")):
        html = (offline_book.out / f"html/{page}.html").read_text()
        held = base64.b64decode(re.search(r'x-ipynb\+json;base64,([^"]+)', html)[1])
        nbformat.validate(notebook := nbformat.reads(held, as_version=4))
        prose = "\n".join(cell.source for cell in notebook.cells if cell.cell_type == "markdown")
        assert "%pip install" in prose, page
        assert not re.search(
            r"\{(term|doc|ref|eq)\}`|^(```|:::)\{|\]\((?!http|\S+installing)", prose, re.M
        ), page


def test_a_notebook_is_saved_from_disk_and_repeats_its_page_elsewhere(tab, offline_book, tmp_path):
    visit(tab, offline_book, "notebooks/own_study/development")
    with tab.expect_download() as saved:
        tab.get_by_text("Download the notebook").press("Enter")
    saved.value.save_as(tmp_path / saved.value.suggested_filename)
    installing = (offline_book.out / "html/book/manual/installing.html").as_uri()
    assert f"]({installing})" in (tmp_path / "own_study_development.ipynb").read_text()
    # Setting one parameter must leave the others as the page's run had them.
    command = ["papermill", saved.value.suggested_filename, "out.ipynb", "-p", "seed", "0"]
    variables = os.environ | {"BCLIT_JOBS": "1", "IPYTHONDIR": str(tmp_path / "ipython")}
    subprocess.run([sys.executable, "-m", *command], cwd=tmp_path, env=variables, check=True)
    ran = nbformat.read(tmp_path / "out.ipynb", as_version=4)
    assert not [o for cell in ran.cells for o in cell.get("outputs", []) if "ename" in o]
    tables = list(ledger.records([ran], "table"))
    assert len(tables) > 3
    for table in tables:
        on_the_site = pd.read_csv(offline_book.out / f"results/own_study/{table['name']}.csv")
        pd.testing.assert_frame_equal(pd.read_csv(io.StringIO(table["csv"])), on_the_site)


def test_every_slider_responds_to_the_keyboard(tab, offline_book):
    files = sorted((offline_book.out / "html/notebooks").glob("*/*.html"))
    moved = 0
    for file in (file for file in files if 'class="bclit-explorer"' in file.read_text()):
        tab.goto(file.as_uri())
        for chart in tab.locator(".bclit-explorer:visible").all():
            slider, drawn = chart.locator("input"), set()
            for key in ("Home", "End"):
                slider.press(key)
                drawn.add(chart.locator(".js-plotly-plot").evaluate(VISIBLE_TRACES))
            assert len(drawn) == 2 or slider.get_attribute("max") == "0", file
            moved += len(drawn) == 2
    assert moved >= 4 and tab.problems == []
