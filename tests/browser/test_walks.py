"""Each kind of person at work, in Chromium, against the real server and a real worker."""

import shutil
from contextlib import ExitStack
from types import SimpleNamespace

import pytest

from tests import visitors
from tests.conftest import need
from tests.service import small_history
from tests.visitors import FORMULA, PASSWORD, POOL, SCRIPT, page_of, undecided
from whyhire_service import accounts

playwright = pytest.importorskip("playwright.sync_api")
axe = pytest.importorskip("axe_playwright_python.sync_playwright")
expect = playwright.expect
expect.set_options(timeout=90_000)  # a cold worker compiles before it answers

WIDE, PHONE = {"width": 1280, "height": 800}, {"width": 340, "height": 700}
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    if not (chromium := shutil.which("chromium")):
        need("Chromium")
    with ExitStack() as stack:
        service = stack.enter_context(visitors.installation(tmp_path_factory.mktemp("walks") / "h"))
        stack.enter_context(
            service.process("worker", "--queue=single", "--queue=bulk", "--queue=train")
        )
        address = stack.enter_context(service.served("api", "--processes", 1))
        driver = stack.enter_context(playwright.sync_playwright())
        browser = driver.chromium.launch(executable_path=chromium, args=QUIET)
        yield SimpleNamespace(service=service, address=address, browser=browser)


@pytest.fixture
def visit(site):
    """Open a browser of its own. Any script error, dialog, blocked or outside request fails."""
    contexts, faults = [], []

    def open_(role=None, **options):
        context = site.browser.new_context(base_url=site.address, viewport=WIDE, **options)
        contexts.append(context)
        if role:
            session = visitors.session_of(site.service, role)
            context.add_cookies(
                [{"name": "whyhire_session", "value": session, "url": site.address}]
            )
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("dialog", lambda dialog: faults.append(dialog) or dialog.dismiss())
        page.on("console", lambda m: "Content Security" in m.text and faults.append(m.text))
        page.on("request", lambda r: r.url.startswith(site.address) or faults.append(r.url))
        return page

    yield open_
    for context in contexts:
        context.close()
    assert faults == []


def press(page, name, role="button"):
    with page.expect_navigation():
        page.get_by_role(role, name=name).first.click()


def follow(page, name):
    press(page, name, "link")


def shows(page, text):
    expect(page.locator("main")).to_contain_text(text)


def check(page):
    """The page fits a phone, and axe finds nothing of any severity."""
    page.set_viewport_size(PHONE)
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"], page.url
    page.set_viewport_size(WIDE)
    found = axe.Axe().run(page).response["violations"]
    assert [(v["id"], v["nodes"][0]["html"]) for v in found] == [], page.url


def refused(page, *paths):
    for path in paths:
        assert page.goto(path).status == 403, path
        shows(page, "may not")


def test_a_recruiter_joins_then_follows_a_link_tries_a_change_and_decides(site, visit):
    token = accounts.invite(site.service.admin, "new@example.com", "recruiter")
    page, candidate = visit(), undecided(site.service)[0]
    page.goto(f"/join/{token}")
    check(page)
    for label in ("New password", "The same again"):
        page.get_by_label(label).fill(PASSWORD)
    press(page, "Save and sign in")
    check(page)
    follow(page, "engineers")
    check(page)
    press(page, "Sign out")

    page.goto(candidate)
    check(page)
    page.get_by_label("Email").press_sequentially("new@example.com")
    page.keyboard.press("Tab")
    with page.expect_navigation():
        page.keyboard.type(f"{PASSWORD}\n")
    assert page.url == site.address + candidate
    page.keyboard.press("Tab")
    expect(page.locator(":focus")).to_have_text("Skip to the content")
    shows(page, "Not recommended")
    check(page)
    promised = page.locator(".option strong").first.inner_text()
    press(page, "Try it as a what-if")
    expect(page.locator("#answer .score")).to_contain_text(promised)
    expect(page.locator("#answer .badge.good")).to_have_text("Recommended")
    check(page)

    page.goto(candidate)
    expect(page.get_by_role("button", name="Find alternatives")).to_have_count(0)  # found unasked
    follow(page, "own limits")
    page.get_by_label("Keep as it is").last.check()
    press(page, "Find advice")
    shows(page, "Raise Skill score")
    check(page)

    page.goto(candidate)
    page.get_by_label("Advance", exact=True).check()
    press(page, "Record the decision")
    expect(page.get_by_role("alert")).to_contain_text("Give your reason")
    page.get_by_label("Reason").fill("A strong work sample")
    press(page, "Record the decision")
    shows(page, "Advanced by new@example.com")
    refused(page, "/users", "/log", "/setup", f"{POOL}/settings", f"{candidate}/rights")


def test_a_candidate_reads_a_letter_with_no_script_and_gets_a_correction(site, visit):
    recruiter, candidate = visit("recruiter"), visit(java_script_enabled=False)
    recruiter.goto(undecided(site.service)[3])
    recruiter.get_by_label("Decline", exact=True).check()
    press(recruiter, "Record the decision")
    follow(recruiter, "Write a letter")
    check(recruiter)
    recruiter.get_by_label("I have considered").check()
    press(recruiter, "Release the letter")
    check(recruiter)
    link = recruiter.get_by_label("Private link").input_value()

    candidate.goto(link)
    for text in ("A person made the decision", "would recommend you", "not an offer or a promise"):
        shows(candidate, text)
    candidate.get_by_role("radio", name="A correction").check()
    candidate.get_by_label("What should we know?").fill("My skill score was 99.")
    press(candidate, "Send my request")
    shows(candidate, "A person will read this")
    for path in ("/", POOL, page_of(site.service, "c9"), "/requests"):
        candidate.goto(path)
        expect(candidate.locator("h1")).to_have_text("Sign in")

    follow(recruiter, "Requests")
    shows(recruiter, "My skill score was 99.")
    check(recruiter)
    follow(recruiter, "Candidate c")
    follow(recruiter, "Correct the profile first")
    check(recruiter)
    recruiter.get_by_label("Skill score").fill("99")
    press(recruiter, "Store the correction")
    recruiter.get_by_label("Your answer").fill("Corrected, thank you.")
    press(recruiter, "Answer and close")
    follow(recruiter, "Letter of")
    letter = recruiter.url
    recruiter.goto(link)
    check(recruiter)
    candidate.goto(link)
    shows(candidate, "Corrected, thank you.")
    recruiter.goto(letter)
    press(recruiter, "Revoke the link")
    assert candidate.goto(link).status == 404


def test_an_auditor_runs_an_audit_reads_it_and_changes_nothing(site, visit):
    page, candidate = visit("auditor"), undecided(site.service)[0]
    page.goto(f"{POOL}/audits")
    press(page, "Audit now")
    follow_up = page.get_by_role("link", name="Read the audit")
    expect(follow_up).to_be_visible()
    follow(page, "Read the audit")
    shows(page, "is a proxy for sex")
    check(page)
    follow(page, "Open the full report")
    expect(page.locator("h2").first).to_have_text("Findings")
    for path in ("/log", f"{POOL}/jobs", f"{POOL}/models", f"{POOL}/audits"):
        page.goto(path)
        check(page)
    assert page.locator(".trend circle").count() >= 2
    page.goto(f"{POOL}/models/1?plot=bar")
    expect(page.locator(".picture")).to_have_js_property("complete", True)
    assert page.locator(".picture").evaluate("picture => picture.naturalWidth") > 0
    check(page)
    page.goto(candidate)
    assert page.locator("main form").count() == 0
    follow(page, "Data and rights")
    check(page)
    with page.expect_download() as download:
        page.get_by_role("button", name="Download the copy").click()
    assert '"protected"' in download.value.path().read_text()
    refused(page, "/users", "/requests", f"{candidate}/letters/new", f"{candidate}/what-if")
    check(page)


def test_an_admin_sets_up_a_pool_then_promotes_and_rolls_back(site, visit, tmp_path):
    page, file = visit("admin"), tmp_path / "Designers.csv"
    small_history(300).to_csv(file, index=False)
    page.goto("/")
    follow(page, "New pool")
    check(page)
    page.get_by_label("File").set_input_files(file)
    press(page, "Upload")
    page.get_by_role("radio", name="hired").check()
    check(page)
    press(page, "Draft the spec")
    check(page)
    page.get_by_text("Or edit the draft as TOML").click()
    spec = page.get_by_label("The spec")
    spec.fill(f"{spec.input_value()}\n[model]\niterations = 20\ndepth = 3\n")
    press(page, "Use this TOML")
    shows(page, "Version 1 went live")
    expect(page.get_by_role("link", name="See the candidates")).to_be_visible()
    check(page)
    follow(page, "See the candidates")
    shows(page, "300 candidates")

    press(page, "Retrain")
    expect(page.get_by_role("button", name="Train anyway")).to_be_visible()
    press(page, "Train anyway")
    shows(page, "Version 2 was held")
    follow(page, "Version 2")
    page.get_by_label("Reason").fill("To compare")
    press(page, "Promote")
    follow(page, "Roll back to version 1")
    page.get_by_label("Reason").fill("Compared")
    press(page, "Roll back")
    expect(page.get_by_role("rowheader", name="Version 1")).to_contain_text("Live")
    follow(page, "Version 1")
    shows(page, "This model beats the base rate")
    check(page)
    page.get_by_label("A share to recommend").check()
    page.get_by_label("That threshold or share").fill("20")
    page.get_by_label("Reason").fill("Fewer interviews")
    press(page, "Set the threshold")
    shows(page, "Version 3 went live")
    for path in ("/users", "/account", "/pools/designers/import", "/pools/designers/settings"):
        page.goto(path)
        check(page)
    page.get_by_label("Type designers to confirm").fill("designers")
    press(page, "Delete for good")
    assert page.goto("/pools/designers").status == 404


@pytest.mark.parametrize("name", [SCRIPT, FORMULA])
def test_a_name_is_only_ever_text(site, visit, name):
    page = visit("recruiter")
    page.goto(POOL)
    page.get_by_role("searchbox").fill(name)
    press(page, "Search")
    follow(page, name)
    expect(page.locator("h1")).to_have_text(name)
    follow(page, "Write a letter")
    assert f"Dear {name}," in page.get_by_label("The letter").input_value()
    assert page.locator("script").count() == 1
