import csv
import io
import logging
import re
import subprocess
import sys
import time
from types import SimpleNamespace

import pytest
import sqlalchemy as sa

from tests import visitors
from tests.forms import served_form
from tests.visitors import FORMULA, POOL, SCRIPT, Visitor, field, page_of, undecided, words
from whyhire_api.app import create_app
from whyhire_db.stores.candidates import appeals, outcomes, profiles
from whyhire_db.stores.pools import audits
from whyhire_db.tables import metadata
from whyhire_service import orders
from whyhire_service.candidates.decisions import Origin
from whyhire_service.candidates.storing import Submission, put_candidates
from whyhire_service.pools.pools import change_settings

SETTINGS = f"{POOL}/settings"
ROLES = ("admin", "recruiter", "auditor")
PUBLIC = "static sign_in check_sign_in join accept_invitation read_letter save_letter appeal"
EVERYONE = """home pool candidate results_file model_list model draw_plot audit_list audit
audit_file start_audit job_list job job_file rejected_rows account change_password sign_out
next_candidate conflicts"""
RECRUITERS = """decide find_advice own_advice find_own_advice what_if try_what_if correction correct
new_letter release_letter letter letter_file renew_letter revoke_letter requests answer_request
rescore retrain import_form import_file control_job"""
AUDITORS = "read_log candidate_rights export_candidate export_rows"


@pytest.fixture(scope="module", params=["sqlite", "postgresql"])
def site(request, tmp_path_factory):
    url = request.getfixturevalue("postgres").new_database() if request.param != "sqlite" else None
    with (
        visitors.installation(tmp_path_factory.mktemp("pages") / "home", url) as service,
        pytest.MonkeyPatch.context() as patch,
    ):
        patch.setattr(service.app.watcher, "wait", lambda *_: service.drain())
        app = create_app(service.app)
        people = {role: Visitor(app, visitors.session_of(service, role)) for role in ROLES}
        yield SimpleNamespace(service=service, app=app, stranger=Visitor(app), **people)


def key_of(page):
    return int(page.split("/")[-1])


def decide(site, page, decision, reason=""):
    seen = field(site.recruiter.get(page), "seen")
    return site.recruiter.post(f"{page}/decision", seen=seen, decision=decision, reason=reason)


def release(site, page, **changes):
    draft = site.recruiter.get(f"{page}/letters/new")
    form = {name: field(draft, name) for name in ("seen", "earlier", "text")}
    form |= {"days": "7", "accept": "Career break"}
    return site.recruiter.post(f"{page}/letters/new", **form | changes)


def send(site, id_, **features):
    given = Submission(id_, features, {"sex": "Female"}, {"name": f"Name of {id_}"})
    put_candidates(site.service.admin, "engineers", [given], Origin("api"))
    site.service.drain()
    return page_of(site.service, id_)


def save_template(site, text):
    served_form(site.admin, SETTINGS, "/letter").submit(site.admin, {"template": text})


def import_rows(site, *rows, **ticks):
    """The finished job's page. A row is an id, a skill score and a decision."""
    lines = [f"{id_},{skill},60000,no,York,0,777001,{hired}\n" for id_, skill, hired in rows]
    text = "".join(["id,skill,salary,remote,city,gap,rivals,hired\n", *lines])
    file = {"file": (io.BytesIO(text.encode()), "a.csv")}
    job = served_form(site.recruiter, f"{POOL}/import").submit(site.recruiter, file | ticks)
    site.service.drain()
    return site.recruiter.get(job.request.path)


def dump(site):
    with site.service.read() as conn:
        return repr([conn.execute(sa.select(table)).all() for table in metadata.sorted_tables])


def routes(site, page):
    """Each route's name and method, with an address that it answers."""
    with site.service.read() as conn:
        audit = audits.latest(conn, site.service.pool()).id
    job = re.search(r"jobs/(\w{32})", site.admin.get(f"{POOL}/jobs?before={site_age(site)}").text)
    values = {"pool": "engineers", "key": key_of(page), "version": 1, "audit_id": audit}
    values |= {"job_id": job[1], "name": "report.html", "action": "retry", "draft_id": "a"}
    values |= {"token": "a", "letter_id": 1, "appeal_id": 1, "filename": "base.css"}
    for rule in site.app.url_map.iter_rules():
        if rule.endpoint.startswith("pages."):
            method = "POST" if "POST" in rule.methods else "GET"
            path = rule.build({name: values[name] for name in rule.arguments})[1]
            yield rule.endpoint.removeprefix("pages."), method, path


def site_age(site):
    """A time before which the pool has only its import and its training."""
    with site.service.read() as conn:
        return audits.recent(conn, site.service.pool())[-1].created_at


def test_every_route_refuses_strangers_and_the_roles_that_it_is_not_for(site):
    allowed = {"recruiter": f"{EVERYONE} {RECRUITERS}", "auditor": f"{EVERYONE} {AUDITORS}"}
    for name, method, path in routes(site, page_of(site.service, "c7")):
        if name in PUBLIC.split():
            continue
        assert site.stranger.client.open(path, method=method).location.startswith("/sign-in"), name
        for role, names in allowed.items():
            visitor = getattr(site, role)
            if name not in names.split():
                refusal = visitor.post(path) if method == "POST" else visitor.get(path)
                assert f"The role {role} may not" in words(refusal), (name, role)
                assert refusal.status_code == 403
            else:  # a POST with no token gets as far as the token, and changes nothing
                assert "may not" not in words(visitor.client.open(path, method=method)), name


def test_markup_and_formulas_stay_text_on_every_page_and_in_every_file(site):
    for text in (SCRIPT, FORMULA):
        page = page_of(site.service, text)
        decide(site, page, "yes", text)
        released = release(site, page)
        link = field(released, "link")
        seen = [released, site.stranger.post(link, kind="correction", message=text)]
        seen += [site.recruiter.post(f"{page}/what-if", **{"value:skill": "90"})]
        seen += [site.admin.get(POOL, query_string={"q": text}), site.admin.get("/requests")]
        seen += [site.admin.get(page), site.admin.get(f"{page}/correction")]
        assert all(text in words(response) for response in seen)
        seen += [site.admin.get(path) for _, how, path in routes(site, page) if how == "GET"]
        for response in seen:
            assert response.status_code < 500
            if response.mimetype == "text/html":
                assert "<script>" not in response.text
                assert "default-src 'none'" in response.headers["Content-Security-Policy"]
    bad = f"id,skill,salary,remote,city,gap,rivals\n{FORMULA}+2,{FORMULA},1,no,York,0,1\n"
    job = site.recruiter.post(f"{POOL}/import", file=(io.BytesIO(bad.encode()), "a.csv")).request
    audit = next(path for name, _, path in routes(site, page) if name == "export_rows")
    export = site.auditor.post(audit).request.path
    site.service.drain()
    rows = re.search(r'href="([^"]*/files/[^"]*)"', site.auditor.get(export).text)[1]
    assert site.recruiter.get(rows).status_code == 403
    for path in (f"{POOL}/results.csv", f"{job.path}/rejected-rows.csv", rows):
        cells = [
            cell for row in csv.reader(io.StringIO(site.auditor.get(path).text)) for cell in row
        ]
        assert any(FORMULA in cell for cell in cells), path
        assert not any(cell.startswith("=") for cell in cells), path


def test_nonsense_in_an_address_or_a_form_is_never_a_server_error(site):
    page = page_of(site.service, "c8")
    asked = "q view after score before job advising in plot feature outcome sheet name next"
    sent = "seen decision email role account job days text kind message value:skill most:skill"
    sent += " time_zone retention_days spec template confirm feature"
    harmless = (
        "sign_out",
        "retrain",
        "rescore",
        "start_audit",
        "export_rows",
        "draw_plot",
        "pause",
    )
    for junk in ("\x00", "9" * 30, "nan", "-1"):
        for name, method, path in routes(site, page):
            if method == "GET":
                response = site.admin.get(path, query_string=dict.fromkeys(asked.split(), junk))
            elif name not in (*harmless, "save_template", "change_password", "check_sign_in"):
                response = site.admin.post(path, **dict.fromkeys(sent.split(), junk))
            assert response.status_code < 500, (name, junk)
    for path in ("/pools/%00", f"{POOL}/candidates/{'9' * 30}", "/setup/%00", f"{POOL}/jobs/%00"):
        assert site.admin.get(path).status_code == 404
    assert site.admin.post(f"{page}/decision", reason="a" * 3_000_000).status_code == 413


def test_the_pages_of_a_list_hold_everyone_once_in_order(site):
    for skill in (100, 0):  # the first result stays stored, and is no longer current
        send(site, "revised", skill=skill)
    path, scores, keys = f"{POOL}?view=ranked", [], []
    while path:
        text = site.recruiter.get(path).text
        keys += re.findall(r"candidates/(\d+)", text)
        scores += map(float, re.findall(r'"scored"><strong>(?:&lt;)?([\d.]+)', text))
        path = (more := re.search(r'rel="next" href="([^"]*)"', text)) and more[1]
        path = path and path.replace("&amp;", "&")
    assert len(set(keys)) == len(keys) == len(scores) == site.service.pool().size
    assert scores == sorted(scores, reverse=True)
    assert site.recruiter.get(f"{POOL}/candidates/{keys[40]}/next").location.endswith(keys[41])


def test_a_decision_against_the_recommendation_needs_a_reason(site):
    page = undecided(site.service)[0]
    assert "Give your reason" in words(decide(site, page, "yes"))
    assert "Strong interview" in words(decide(site, page, "yes", "Strong interview"))
    assert decide(site, page, "no").status_code == 200
    with site.service.read() as conn:
        first, second = outcomes.history(conn, key_of(page))
    assert (first.positive, second.positive, first.reason) == (True, False, "Strong interview")
    assert (first.source, first.score_shown, first.automatic) == ("page", True, False)
    assert first.actor == "user:recruiter@example.com"
    logged = words(site.auditor.get(f"{page}/rights"))
    assert re.search("Protected attributes read auditor@.* Decision recorded recruiter@", logged)


def test_nothing_is_saved_about_a_profile_that_changed_while_its_page_was_open(site):
    page = send(site, "moving", skill=10, city="York")
    seen = field(site.recruiter.get(page), "seen")
    send(site, "moving", skill=11, city="York")
    assert site.recruiter.post(f"{page}/decision", seen=seen, decision="no").status_code == 409
    assert release(site, page, seen=seen).status_code == 409
    refused = site.recruiter.post(f"{page}/correction", seen=seen, **{"value:skill": "10"})
    assert (refused.status_code, field(refused, "value:skill")) == (409, "11")
    with site.service.read() as conn:
        assert outcomes.history(conn, key_of(page)) == []


def test_a_what_if_stores_nothing_and_scores_as_the_same_correction_does(site):
    page, change = send(site, "trying", skill=10, salary=91234.5), {"value:skill": "97"}
    tried = site.recruiter.post(f"{page}/what-if", **change, **{"value:city": "Atlantis"})
    assert "With 2 changes" in words(tried)
    assert "Atlantis" not in dump(site)
    score = re.search(
        r"([\d.]+) out of 100", words(site.recruiter.post(f"{page}/what-if", **change))
    )
    seen = field(site.recruiter.get(page), "seen")
    corrected = words(site.recruiter.post(f"{page}/correction", seen=seen, **change))
    assert score[0] in corrected
    assert "Skill score: from 10 to 97" in corrected
    with site.service.read() as conn:
        before, after = profiles.history(conn, key_of(page))
    assert after.values == before.values | {"skill": 97}


def test_while_the_pool_is_paused_pages_say_why_they_wait(site):
    page = undecided(site.service)[0]
    site.admin.post(f"{POOL}/settings/pause", paused="yes")
    waited = site.recruiter.post(f"{page}/what-if", **{"value:skill": "100"})
    assert "goes on when it is resumed" in words(waited)
    assert "goes on when it is resumed" in words(site.recruiter.post(f"{page}/advice"))
    site.admin.post(f"{POOL}/settings/pause", paused="no")
    form = {name: field(waited, name) for name in ("job", "value:skill")}
    assert "With 1 change" in words(site.recruiter.post(f"{page}/what-if", **form))


def test_advice_keeps_a_candidates_own_limits_and_leaves_the_default_alone(site):
    page = send(site, "limited", skill=10, salary=60000, gap=0, rivals=777_001)
    assert "Raise Skill score" in words(site.recruiter.get(page))
    limited = words(site.recruiter.post(f"{page}/limits", **{"keep:skill": "yes"}))
    assert "No change within the limits" in limited
    assert "Raise Skill score" in words(site.recruiter.get(page))


def test_a_recruiter_sees_no_protected_attribute_and_no_group_count(site):
    page = send(site, "private", skill=50)
    assert "Female" in site.auditor.get(f"{page}/rights").text
    for name, method, path in routes(site, page):
        if method == "GET" and path.startswith(page):
            assert "Female" not in site.recruiter.get(path).text, name
    audit = next(path for name, _, path in routes(site, page) if name == "audit")
    for visitor, counted in ((site.auditor, True), (site.recruiter, False)):
        groups = visitor.get(f"{audit}/audit.json").json["tables"][0]["groups"]
        assert all((group["applicants"] is not None) == counted for group in groups)
        assert bool(re.search(r"Female \d+ of \d+", words(visitor.get(audit)))) == counted


def test_a_letter_that_cites_a_proxy_is_held_until_the_warning_is_accepted(site):
    page = send(site, "proxied", skill=60, gap=29, rivals=777_009)
    draft = site.recruiter.get(f"{page}/letters/new")
    assert "cites a possible proxy" in words(draft)
    assert "cannot control:\n- Competing candidates, which lowered it" in field(draft, "text")
    assert "777" not in field(draft, "text")
    refused = release(site, page, accept="", text="It was your CAREER\nbreak.")
    assert (refused.status_code, field(refused, "text")) == (422, "It was your CAREER\nbreak.")
    assert release(site, page, accept="", text="No feature is named.").status_code == 200
    assert release(site, page, earlier="0").status_code == 409  # as when the form is sent twice


def test_a_released_letter_is_frozen_and_its_link_is_secret_and_ends(site, monkeypatch, caplog):
    caplog.set_level(logging.DEBUG, "whyhire_api")
    page = send(site, "reader", skill=10)
    released = release(site, page)
    link, text = field(released, "link"), site.stranger.get(f"{field(released, 'link')}/text").text
    assert "Dear Name of reader," in text
    send(site, "reader", skill=99)
    assert site.stranger.get(f"{link}/text").text == text
    read = site.app.test_client().get(link)
    assert read.headers["Referrer-Policy"] == "no-referrer"
    assert "Set-Cookie" not in read.headers
    logged = repr([vars(record) for record in caplog.records])
    assert "/letter/<token>" in logged
    assert link.split("/")[-1] not in dump(site) + logged + site.admin.post(f"{page}/export").text

    letter = re.search(r'action="([^"]*)/revoke"', released.text)[1]
    renewed = field(site.recruiter.post(f"{letter}/link", days="7"), "link")
    assert [site.stranger.get(each).status_code for each in (link, renewed)] == [404, 200]
    with monkeypatch.context() as patch:
        patch.setattr(time, "time", lambda now=time.time(): now + 7 * 86400 + 1)  # noqa: B008
        assert site.stranger.get(renewed).status_code == 404
    site.recruiter.post(f"{letter}/revoke")
    assert site.stranger.post(renewed, kind="review").status_code == 404
    assert site.recruiter.get(letter.replace(page, page_of(site.service, "c9"))).status_code == 404


def test_a_template_is_filled_in_and_never_evaluated(site):
    save, code = f"{POOL}/settings/letter", "{{ 7 * 7 }} {0.__class__} %s $5"
    assert "$nmae is not a placeholder" in words(site.admin.post(save, template="$nmae"))
    assert "needs $changes" in words(site.admin.post(save, template="$result $reasons"))
    save_template(site, f"{code} $name\n$result\n$reasons\n$changes")
    text = field(site.recruiter.get(f"{send(site, '$pool', skill=5)}/letters/new"), "text")
    save_template(site, "")
    assert text.startswith(f"{code} Name of $pool\nThe tool did not recommend")


def test_a_candidates_requests_are_limited_and_answered_once(site):
    page = send(site, "asking", skill=10)
    link = field(release(site, page), "link")
    assert "tell us what is wrong" in words(site.stranger.post(link, kind="correction"))
    sent = [site.stranger.post(link, kind="review", message=f"Ask {n}") for n in "1123456"]
    assert [response.status_code for response in sent] == [200] * 6 + [409]
    with site.service.read() as conn:
        first = appeals.of(conn, key_of(page))[0].id
    answer = {f"answer{first}": "We looked again."}
    tries = [site.recruiter.post(f"{page}/requests/{first}", **answer) for _ in range(2)]
    assert [response.status_code for response in tries] == [200, 409]
    assert "Ask 1" not in site.recruiter.get("/requests").text
    assert "Ask 1" in site.recruiter.get("/requests?answered=1").text
    assert "We looked again." in site.stranger.get(link).text
    assert "recruiter@" not in site.stranger.get(link).text
    assert "Ask 2" not in site.auditor.get(page).text


def test_erasure_takes_letters_and_requests_unless_held(site):
    page = send(site, "zebra-marker", skill=10)
    decide(site, page, "yes", "zebra-marker interviewed well")
    link = field(release(site, page), "link")
    site.stranger.post(link, kind="review", message="From zebra-marker")
    held = site.auditor.post(f"{page}/export").json
    assert (len(held["letters"]), held["appeals"][0]["message"]) == (1, "From zebra-marker")
    site.admin.post(f"{page}/hold", held="yes")
    assert "legal hold" in words(site.admin.post(f"{page}/erase", confirm="zebra-marker"))
    site.admin.post(f"{page}/hold", held="no")
    assert site.admin.post(f"{page}/erase", confirm="c1").status_code == 422
    assert "is erased" in words(site.admin.post(f"{page}/erase", confirm="zebra-marker"))
    assert "zebra-marker" not in dump(site)
    assert {site.admin.get(path).status_code for path in (page, link)} == {404}


def test_an_imports_page_says_what_it_skipped_withdrew_and_could_not_change(site):
    rows = {"gone": (10, ""), "=disputed": (10, ""), "ruled": (10, "no"), "moved": (10, "no")}

    def send_file(**ticks):
        return import_rows(site, *((id_, *cells) for id_, cells in rows.items()), **ticks)

    assert not re.search("Erased|Conflicts|withdrawn|automatic|Training", words(send_file()))
    site.admin.post(f"{page_of(site.service, 'gone')}/erase", confirm="gone")
    disputed = page_of(site.service, "=disputed")
    served_form(site.admin, f"{disputed}/correction").submit(site.admin, {"value:skill": "50"})
    rows |= {"=disputed": (20, ""), "moved": (30, "no")}
    job = send_file(automatic="yes")
    assert "Erased, so skipped 1 Conflicts 1 Marked automatic 2" in words(job)
    assert f'<a href="{disputed}">=disputed</a>: skill' in job.text
    assert "the values of 1 candidate who already had a decision" in words(job)
    listed = site.auditor.get(f"{job.request.path}/conflicts.csv").text
    assert ["'=disputed", str(key_of(disputed)), "skill"] in csv.reader(io.StringIO(listed))

    assert "already had a decision" not in words(send_file(correction="yes"))
    with site.service.read() as conn:
        [decision] = outcomes.history(conn, key_of(page_of(site.service, "moved")))
    assert decision.corrected["skill"] == 2

    audit = site.service.finish(orders.audit(site.service.admin, "engineers")).result["audit"]
    assert "of which 2 were automatic" in words(site.recruiter.get(f"{POOL}/audits/{audit}"))


def test_a_withdrawn_decision_is_in_the_history_and_otherwise_undecided(site):
    import_rows(site, ("reopened", 10, "no"))
    assert "Decisions withdrawn 1" in words(import_rows(site, ("reopened", 10, "Pending")))
    page = page_of(site.service, "reopened")
    shown = words(site.auditor.get(page))
    assert "Decision Not decided yet" in shown
    assert re.search("Decision withdrawn in an imported file .* Declined in an imported", shown)
    assert "Undecided" in words(site.auditor.get(f"{POOL}?q=reopened"))
    letter = field(site.recruiter.get(f"{page}/letters/new"), "text")
    assert "no decision has been made yet" in letter


def test_a_letter_says_that_we_followed_the_tool_only_of_the_result_that_was_in_view(site):
    page = send(site, "rescored", skill=10)
    assert "score of profile 1 under model 1 in view" in words(decide(site, page, "no"))
    assert "A person made the decision" in site.recruiter.get(f"{page}/letters/new").text
    newer = site.service.finish(site.service.train(site.service.pool(), force=True)).result["model"]
    site.admin.post(f"{POOL}/models/{newer}/promote", reason="To compare")
    site.service.drain()
    letter = site.recruiter.get(f"{page}/letters/new").text
    site.admin.post(f"{POOL}/models/1/promote", reason="Compared")
    site.service.drain()
    assert "scored your application again since then" in letter
    assert "A person made the decision" not in letter


def test_a_correction_that_changes_nothing_is_refused(site):
    form = served_form(site.admin, f"{send(site, 'same', skill=10, city='York')}/correction")
    assert "Nothing was changed" in words(form.submit(site.admin, status=422))


@pytest.mark.parametrize(
    ("ending", "name", "old", "theirs", "mine"),
    [
        ("/schedule", "time_zone", "UTC", "Europe/Paris", "Europe/Rome"),
        ("/spec", "spec", "Skill score", "Their label", "My label"),
        ("/letter", "template", "best wishes", "their thanks", "my thanks"),
    ],
)
def test_a_stale_save_keeps_what_was_typed_and_is_refused_again(
    site, ending, name, old, theirs, mine
):
    stale = served_form(site.admin, SETTINGS, ending)
    before = stale.values[name]
    stale.submit(site.admin, {name: before.replace(old, theirs)})
    refused = stale.submit(site.admin, {name: before.replace(old, mine)}, status=409)
    again = form_in(refused, ending)
    assert mine in again.values[name]
    assert words(again.submit(site.admin, status=409)).count("cannot be saved over") == 1
    fresh = served_form(site.admin, SETTINGS, ending)
    assert theirs in fresh.values[name]
    fresh.submit(site.admin, {name: before})


def form_in(refusal, ending):
    page = SimpleNamespace(status_code=200, text=refusal.text)
    return served_form(SimpleNamespace(get=lambda _: page), "", ending)


def test_only_its_own_button_puts_a_left_out_feature_back(site):
    change_settings(site.service.admin, "engineers", {"left_out": ["gap", "city"]})
    served_form(site.admin, SETTINGS, "/schedule").submit(site.admin)
    assert "Career break Put back city Put back" in words(site.admin.get(SETTINGS))
    for remaining in (["city"], []):
        served_form(site.admin, SETTINGS, "/left-out").submit(site.admin)
        assert site.service.pool().settings.left_out == remaining


def test_retry_is_offered_only_where_it_works(site):
    file = (io.BytesIO(b"id,skill\nunread,1\n"), "a.csv")
    for path, form, works in (("import", {"file": file}, False), ("rescore", {}, True)):
        job = site.recruiter.post(f"{POOL}/{path}", **form).request.path
        assert ("Retry" in words(site.recruiter.post(f"{job}/cancel"))) == works
        assert "Retry" not in words(site.auditor.get(job))
        assert site.auditor.post(f"{job}/retry").status_code == 403
        assert site.recruiter.post(f"{job}/retry").status_code == (200 if works else 409)
    site.service.drain()


def test_the_pages_load_no_model_code():
    heavy = "{'catboost', 'numba', 'shap', 'torch', 'matplotlib'}"
    code = f"import sys, whyhire_api.pages; print({heavy} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
