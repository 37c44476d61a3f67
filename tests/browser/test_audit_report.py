import shutil

import pytest

from tests.audit_pools import audit_of, audited_sample, from_counts, spec_of
from whyhire.reports.files import audit_files
from whyhire_training.alternatives import search_alternatives, with_alternatives
from whyhire_training.gate import judge

playwright = pytest.importorskip("playwright.sync_api")
axe = pytest.importorskip("axe_playwright_python.sync_playwright")


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("Chromium is not installed")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium)


@pytest.fixture(scope="module")
def files():
    table, model, audit = audited_sample()
    trials = search_alternatives(table, model, audit)
    verdict = judge(model, trials[1].model, [], table, table[:50])
    return audit_files(with_alternatives(audit, trials).with_context(verdict, 1234))


@pytest.mark.parametrize("name", ["report.html", "model-card.html"])
def test_a_page_is_self_contained_accessible_and_fits_a_phone(browser, files, name):
    page, requests = browser.new_page(bypass_csp=True, viewport={"width": 360, "height": 700}), []
    page.on("request", requests.append)
    page.set_content(files[name].decode())
    assert (requests, page.locator("script").count()) == ([], 0)
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    assert "1,234" in page.inner_text("main")
    assert axe.Axe().run(page).response["violations"] == []


def test_the_report_leads_with_findings_and_prints_its_folded_tables_whole(browser, files):
    page = browser.new_page(viewport={"width": 688, "height": 1000})  # A4 inside its margins
    page.set_content(files["report.html"].decode())
    assert page.locator("h2").first.inner_text() == "Findings"
    assert "Without Career break" in page.inner_text("#alternatives")
    assert "is worse" in page.inner_text("#gate")
    assert "Fisher's p" not in page.inner_text("#impact")
    page.emulate_media(media="print")
    assert "Fisher's p" in page.inner_text("#impact")
    assert page.evaluate("document.documentElement.scrollWidth") <= 688


def test_users_text_stays_text(browser):
    text = '"><img src=x>{{ 7 * 7 }}'
    table = from_counts({(text, text): (10, 100), ("M", text): (60, 100)}, "sex", "<b>office")
    audit = audit_of(table, spec_of("sex", name=text, audit_by=["<b>office"]))
    page = browser.new_page()
    page.set_content(audit_files(audit)["report.html"].decode())
    assert (page.inner_text("h1"), page.locator("img, b").count()) == (text, 0)
    assert text in page.inner_text("#findings")
    assert page.locator("th", has_text="<b>office").count()
