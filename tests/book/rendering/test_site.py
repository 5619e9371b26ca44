"""The built site, as Chromium renders it on a narrow phone."""

import os
import re
import shutil
from pathlib import Path
from urllib.parse import unquote, urldefrag, urlparse

import nbformat
import pytest
from playwright.sync_api import sync_playwright

from rankcast_book.rendering.chapters import list_chapter_paths

SITE = Path(os.environ.get("RANKCAST_BOOK", Path(__file__).parents[3] / "_build/html")).resolve()
BROWSER = shutil.which("chromium") or shutil.which("google-chrome")
BROWSER_ARGUMENTS = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]

pytestmark = [
    pytest.mark.skipif(not (SITE / "index.html").exists(), reason="run `rankcast book` first"),
    pytest.mark.skipif(not BROWSER, reason="needs Chromium on the PATH"),
]

INSPECT_PAGE = r"""async () => {
    await window.MathJax?.startup?.promise;
    const select = (selector) => [...document.querySelectorAll(selector)];
    select("article details").forEach((element) => (element.open = true));
    await new Promise((resolve) => requestAnimationFrame(() => requestAnimationFrame(resolve)));
    const prose = document.querySelector("main").cloneNode(true);
    prose.querySelectorAll("pre, code, mjx-container").forEach((node) => node.remove());
    const hasScrollHint = (table) => table.parentElement.parentElement
        .querySelector(":scope > .rc-scroll-hint:not([hidden])");
    return {
        links: select("a[href]").map((link) => link.href),
        anchors: select("[id]").map((node) => node.id),
        formula_count: select("mjx-container").length,
        formula_errors: select("mjx-merror").map((node) => node.textContent),
        raw_formulas: prose.textContent.match(/\$.{0,30}|\\[a-zA-Z(\[].{0,30}/g) ?? [],
        missing_alt_text: select("article img").filter((image) => image.alt.length < 15).length,
        horizontal_overflow: document.documentElement.scrollWidth - innerWidth,
        wide_tables_without_hint: select("article table")
            .filter((table) => table.offsetWidth > table.parentElement.clientWidth + 2)
            .filter((table) => !hasScrollHint(table)).length,
    };
}"""

# The contrast ratio of WCAG 2, between text and the nearest opaque background behind it.
FIND_LOW_CONTRAST_TEXT = r"""() => {
    document.getAnimations().forEach((animation) => animation.cancel());
    const parseColor = (color) => color.match(/[\d.]+/g).map(Number);
    const linearize = (c) => (c <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4);
    const computeLuminance = (color) => [0.2126, 0.7152, 0.0722].reduce(
        (sum, weight, index) => sum + weight * linearize(color[index] / 255), 0);
    const findBackground = (element) => {
        const color = parseColor(getComputedStyle(element).backgroundColor);
        return (color[3] ?? 1) > 0.5 ? color : findBackground(element.parentElement);
    };
    const computeContrast = (element) => {
        const values = [parseColor(getComputedStyle(element).color), findBackground(element)]
            .map((color) => computeLuminance(color) + 0.05);
        return Math.max(...values) / Math.min(...values);
    };
    return [...document.querySelectorAll("article :is(p, td, th, figcaption, summary, pre, dt)")]
        .filter((element) => element.textContent.trim() && computeContrast(element) < 4.5)
        .map((element) => element.textContent.slice(0, 40));
}"""


@pytest.fixture(scope="module")
def browser_context():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=BROWSER, args=BROWSER_ARGUMENTS)
        yield browser.new_context(offline=True, viewport={"width": 320, "height": 700})


def inspect_page(browser_context, path):
    """Return the links, anchors and defects of the page at `path`, in light and dark mode."""
    page, requests, errors = browser_context.new_page(), [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: message.type == "error" and errors.append(message.text))
    page.on("pageerror", lambda error: errors.append(str(error)))
    page.goto(path.as_uri())
    result = page.evaluate(INSPECT_PAGE)
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        page.wait_for_selector(f"html[data-theme={scheme}]", state="attached")
        result[f"low_contrast_in_{scheme}_mode"] = page.evaluate(FIND_LOW_CONTRAST_TEXT)
    page.close()
    external_requests = [url for url in requests if not url.startswith(("file:", "data:"))]
    return result | {"external_requests": external_requests, "console_errors": errors}


@pytest.fixture(scope="module")
def pages(browser_context):
    paths = [path for path in SITE.rglob("*.html") if "_static" not in path.relative_to(SITE).parts]
    return {path: inspect_page(browser_context, path) for path in paths}


def is_valid_target(pages, path, anchor):
    """Return whether the site has the file `path`, with the element `anchor` if that is given."""
    return path.exists() and (not anchor or unquote(anchor) in pages[path]["anchors"])


@pytest.mark.parametrize(
    "defect",
    [
        "external_requests",
        "console_errors",
        "formula_errors",
        "raw_formulas",
        "missing_alt_text",
        "horizontal_overflow",
        "wide_tables_without_hint",
        "low_contrast_in_light_mode",
        "low_contrast_in_dark_mode",
    ],
)
def test_no_page_has_defect(pages, defect):
    assert {path.name: result[defect] for path, result in pages.items() if result[defect]} == {}


def test_formulas_are_typeset(pages):
    assert pages[SITE / "em.html"]["formula_count"] > 10


def test_internal_links_resolve(pages):
    links = {urldefrag(link) for result in pages.values() for link in result["links"]}
    broken_links = [
        (url, anchor)
        for url, anchor in links
        if url.startswith("file:")
        and not is_valid_target(pages, Path(unquote(urlparse(url).path)), anchor)
    ]
    assert not broken_links


@pytest.mark.parametrize("name", list_chapter_paths())
def test_chapter_downloads_as_notebook(pages, name):
    notebook_path = SITE / "_sources" / f"{name}.ipynb"
    assert notebook_path.as_uri() in pages[SITE / f"{name}.html"]["links"]
    nbformat.validate(nbformat.read(notebook_path, 4))


def test_links_in_downloaded_notebooks_resolve(pages):
    canonical_link = re.search(
        r'rel="canonical" href="([^"]*)index.html"', (SITE / "index.html").read_text("utf-8")
    )
    site_url = canonical_link and canonical_link[1]
    broken_links = []
    for path in SITE.rglob("*.ipynb"):
        text = "\n".join(cell.source for cell in nbformat.read(path, 4).cells)
        for link in re.findall(r'(?:\]\(|href=")([^\s)"]+\.[a-z]+\b[^\s)"]*)', text):
            url, anchor = urldefrag(link)
            if site_url and url.startswith(site_url):
                is_valid = is_valid_target(pages, SITE / url.removeprefix(site_url), anchor)
            else:
                is_valid = url.startswith("https://")
            if not is_valid:
                broken_links.append((path.name, link))
    assert not broken_links


def test_site_holds_assignments_without_solutions():
    paths = [path for path in SITE.rglob("*") if path.is_file()]
    assert any(path.parent.name == "assignments" for path in paths)
    assert [path for path in paths if b"BEGIN SOLUTION" in path.read_bytes()] == []


def test_tapping_figure_enlarges_it_without_widening_page(browser_context):
    page = browser_context.new_page()
    page.goto((SITE / "em.html").as_uri())
    image = page.locator(".rc-figure img").first
    initial_width = image.bounding_box()["width"]
    image.click()
    assert image.bounding_box()["width"] > 2 * initial_width
    assert page.evaluate("document.documentElement.scrollWidth") == 320


@pytest.mark.parametrize("term", ["EM", "FPIR", "FNIR", "CMC"])
def test_search_ranks_definition_first(browser_context, term):
    page = browser_context.new_page()
    page.goto(f"{(SITE / 'search.html').as_uri()}?q={term}")
    first_result = page.locator("ul.search li a").first
    assert first_result.get_attribute("href") == f"manual/glossary.html#term-{term}"
