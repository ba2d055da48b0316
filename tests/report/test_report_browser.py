"""The page in real Chromium."""

import os
import re
import shutil
import subprocess
import sys
from contextlib import ExitStack

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect, sync_playwright
from report_cases import CASES, MARKUP, write_project

PAGES = [*CASES, "project"]


@pytest.fixture(scope="module")
def browser():
    if (chromium := shutil.which("chromium") or shutil.which("chromium-browser")) is None:
        give_up = pytest.fail if os.environ.get("CVAUDIT_REQUIRE_BROWSER") else pytest.skip
        give_up("The browser tests need chromium on PATH.")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=chromium, args=["--disable-gpu", "--disable-quic"]
        )
        yield browser
        browser.close()


@pytest.fixture(scope="module")
def folder(browser, tmp_path_factory):
    folder = tmp_path_factory.mktemp("pages")
    for name, case in CASES.items():
        case().to_html(folder / f"{name}.html")
    write_project(folder)
    command = [sys.executable, "-m", "cvaudit", "check", "--html", "project.html"]
    assert subprocess.run(command, cwd=folder, capture_output=True).returncode == 2
    (folder / "notebook.html").write_text(
        "<!doctype html><meta charset=utf-8><link rel=icon href=data:,><style>p{color:rgb(1,2,3)}</style>"
        "<h1>Notes</h1><div id=output></div>"
    )
    return folder


@pytest.fixture
def visit(browser, folder):
    """Open a page. Whatever the test then does, the page must log nothing and ask for nothing."""
    noises = []

    def open_page(name, width=1280, **options):
        context = stack.enter_context(
            browser.new_context(viewport={"width": width, "height": 800}, **options)
        )
        page, address = context.new_page(), (folder / f"{name}.html").as_uri()
        page.on("console", lambda message: noises.append(message.text))
        page.on("pageerror", noises.append)
        page.on("dialog", noises.append)
        page.on("request", lambda request: request.url == address or noises.append(request.url))
        page.goto(address)
        return page

    with ExitStack() as stack:
        yield open_page
    assert noises == []


def violations(page):
    found = Axe().run(page).response["violations"]
    return [(each["id"], each["nodes"][0]["html"]) for each in found]


def overflow(page):
    return page.evaluate("document.documentElement.scrollWidth - innerWidth")


@pytest.mark.parametrize("name", PAGES)
def test_a_page_is_accessible_fits_a_phone_and_has_no_dead_link(visit, name):
    page = visit(name)
    assert violations(page) == []
    assert page.locator("[data-test=picture-failure]").count() == 0
    targets = page.eval_on_selector_all("a", "links => links.map(link => link.getAttribute('href'))")
    ids = page.eval_on_selector_all("[id]", "all => all.map(each => '#' + each.id)")
    assert targets and set(targets) <= set(ids) and len(ids) == len(set(ids))
    page.set_viewport_size({"width": 320, "height": 640})
    page.emulate_media(color_scheme="dark")
    assert overflow(page) <= 0
    assert page.evaluate("getComputedStyle(document.documentElement).colorScheme") == "dark"
    assert violations(page) == []
    widths = page.eval_on_selector_all(".lane", "lanes => lanes.map(l => l.getBoundingClientRect().width)")
    assert min(widths) > 100


def test_the_first_screen_has_the_verdict_the_scores_and_the_advice(visit):
    page = visit("patients")
    expect(page.locator("h1")).to_contain_text("Do not trust this score: 100% of validation rows")
    measured = CASES["patients"]().measurement
    numbers = [f"{value:.3f}" for value in (measured.proposed, measured.recommended, *measured.interval)]
    assert all(number in page.locator(".numbers").text_content() for number in numbers)
    for part in ("h1", "[data-test=scores]", "[data-test=advice]"):
        expect(page.locator(part)).to_be_in_viewport(ratio=1)


def test_the_copy_button_copies_the_snippet(visit):
    page = visit("patients", permissions=["clipboard-read", "clipboard-write"])
    button = page.locator("[data-test=advice] button").first
    button.click()
    expect(button).to_have_text("Copied")
    assert page.evaluate("navigator.clipboard.readText()") == CASES["patients"]().recommendation.paste


def test_without_a_clipboard_the_button_selects_the_snippet(visit):
    page = visit("series")
    page.evaluate("delete Navigator.prototype.clipboard")
    page.get_by_role("button", name="Copy").first.click()
    assert page.evaluate("getSelection().toString()") == CASES["series"]().recommendation.paste


def test_the_summary_leads_to_each_audit_and_file(visit):
    page = visit("project")
    expect(page.locator("[data-test=problems]")).to_contain_text("broken.py")
    expect(page.locator("[data-test=summary]")).to_contain_text("sound.py")
    for name in ("patients.csv", "walk.csv", "leaky.ipynb", "leaky.py"):
        page.locator("[data-test=summary]").get_by_role("link", name=name, exact=True).click()
        expect(page.get_by_role("heading", name=name, exact=True)).to_be_in_viewport()
    lines = page.locator("[data-test=source]").first.locator("li")
    expect(lines).to_contain_text(["fit_transform(X, y)  # <b>best</b>", "train_test_split(X, y"])


def test_the_page_reads_without_javascript(visit):
    page = visit("patients", java_script_enabled=False)
    for part in ("verdict", "advice", "fold-map", "straddle", "rules", "fingerprint"):
        assert page.locator(f"[data-test={part}]").is_visible()
    assert not page.locator("button").first.is_visible()


def test_print_is_light_and_leaves_nothing_folded(visit):
    page = visit("patients", color_scheme="dark")
    page.evaluate(
        "void (onbeforeprint = () => shut = document.querySelectorAll('details:not([open])').length)"
    )
    assert page.pdf().startswith(b"%PDF")
    assert page.evaluate("shut") == 0 < page.locator("details:not([open])").count()
    page.emulate_media(media="print")
    assert page.evaluate("getComputedStyle(document.documentElement).colorScheme") == "light"


def test_names_and_labels_stay_text(visit):
    page = visit("odd names")
    assert page.locator("img").count() == 0 and page.locator("script").count() == 1
    text = page.locator("[data-test=fold-map]").text_content()
    assert MARKUP in text and "\u202e" not in text


def test_in_a_notebook_the_report_fits_its_frame_and_keeps_to_itself(visit):
    page = visit("notebook")
    style = "JSON.stringify([document.body, document.querySelector('h1')].map(e => getComputedStyle(e).font))"
    before = page.evaluate(style)
    page.evaluate("html => output.innerHTML = html", CASES["patients"]()._repr_html_())
    report = page.frame_locator("iframe")
    expect(report.locator("h1")).to_contain_text("Do not trust")
    page.wait_for_function("(f => f.offsetHeight >= f.contentDocument.body.scrollHeight)(output.firstChild)")
    assert page.evaluate(style) == before
    expect(report.locator(".message").first).not_to_have_css("color", "rgb(1, 2, 3)")
    report.locator("[data-test=verdict] a").click()
    expect(report.locator("[data-test=finding]").first).to_be_in_viewport()


@pytest.mark.parametrize("name", ["patients", "selected first", "restated", "project"])
def test_the_fix_is_on_a_phones_first_screen(visit, name):
    fix = "[data-test=first-fix]" if name == "project" else "[data-test=advice] :is(.fix, .splitter)"
    expect(visit(name, width=375).locator(fix).first).to_be_in_viewport(ratio=1)


def test_a_finding_names_its_file_and_leads_back_to_the_summary(visit):
    page = visit("project")
    card = page.locator("[data-test=finding]").last
    expect(card.get_by_role("heading")).to_contain_text("leaky.py")
    card.get_by_role("link", name="Back to the summary").click()
    expect(page.locator("[data-test=summary]")).to_be_in_viewport()


def test_a_step_is_answered_by_the_pipeline(visit):
    advice = visit("selected first").locator("[data-test=advice]")
    expect(advice.locator("pre")).to_contain_text("cross_val_score(pipeline")
    expect(advice).not_to_contain_text("Keep your splitter")


def test_long_labels_stay_distinct_and_whole(visit):
    labels = visit("alike names", width=375).locator("[data-test=proposed] .label[title]")
    shown = labels.all_inner_texts()
    assert len(set(shown)) == len(shown) == 3
    assert labels.evaluate_all("all => all.every(label => label.scrollWidth <= label.clientWidth)")


def test_the_scores_add_up(visit):
    page = visit("patients")
    shown = page.locator(".numbers dd:not(.aside), [data-test=remainder]").all_inner_texts()
    numbers = [float(re.search(r"-?\d\.\d+", text.replace("\N{MINUS SIGN}", "-"))[0]) for text in shown]
    assert len(numbers) >= 3 and numbers[0] == pytest.approx(sum(numbers[1:]))
