import time

import pytest
import sqlalchemy as sa

from tests.visitors import PASSWORD, Visitor, field, session_of, words
from whyhire.errors import ConflictError
from whyhire_api.app import create_app
from whyhire_db.tables import metadata
from whyhire_service import accounts, sessions
from whyhire_service.context import Service

ADMIN = "first@example.com"


@pytest.fixture(autouse=True)
def cheap_hashes(monkeypatch):
    real = sessions.generate_password_hash
    monkeypatch.setattr(sessions, "generate_password_hash", lambda p: real(p, "scrypt:256:8:1"))


def first_link(service):
    return (token := accounts.first_admin_token(service.admin)) and f"/join/{token}"


def join(app, link, password=PASSWORD):
    visitor = Visitor(app)
    return visitor, visitor.post(link, email=ADMIN, password=password, again=password)


def with_admin(service):
    app = create_app(service.app)
    return app, join(app, first_link(service))[0]


def later(monkeypatch, seconds):
    now = time.time()
    monkeypatch.setattr(time, "time", lambda: now + seconds)


def test_only_the_newest_link_creates_the_first_admin_and_only_once(service):
    app, old, new = create_app(service.app), first_link(service), first_link(service)
    assert join(app, old)[1].status_code == 404
    assert "12 to 200 characters" in words(join(app, new, "short")[1])
    admin, _ = join(app, new)
    assert admin.get("/users").status_code == 200
    assert join(app, new)[1].status_code == 404
    assert first_link(service) is None


def test_links_and_sessions_expire(embedded, monkeypatch):
    app, admin = with_admin(embedded)
    link = field(admin.post("/users", email="new@example.com", role="auditor"), "link")
    later(monkeypatch, sessions.HOURS * 3600 + 1)
    assert not admin.signed_in
    assert Visitor(app).get(link).status_code == 200
    later(monkeypatch, accounts.LINK_DAYS * 86400)
    assert Visitor(app).get(link).status_code == 404


def test_another_process_honours_a_session_its_forms_and_its_end(service):
    _, admin = with_admin(service)
    cookie, other = admin.client.get_cookie("whyhire_session").value, Service(service.settings)
    elsewhere = Visitor(create_app(other), cookie)
    assert elsewhere.signed_in
    elsewhere.post("/sign-out", csrf=field(admin.get("/"), "csrf"))
    assert not admin.signed_in
    other.db.engine.dispose()


def test_no_password_link_or_cookie_is_stored(embedded):
    app, admin = with_admin(embedded)
    link = field(admin.post("/users", email="new@example.com", role="auditor"), "link")
    Visitor(app).sign_in(PASSWORD, "typed in the wrong field")
    with embedded.read() as conn:
        stored = repr([conn.execute(sa.select(table)).all() for table in metadata.sorted_tables])
    for secret in (PASSWORD, link.split("/")[-1], admin.client.get_cookie("whyhire_session").value):
        assert secret not in stored


def test_sign_in_is_throttled_alike_for_known_and_unknown_emails(service, monkeypatch):
    app, _ = with_admin(service)
    visitor = Visitor(app)
    for email in (ADMIN, "nobody@example.com"):
        tries = [visitor.sign_in(email, "wrong") for _ in range(sessions.ATTEMPTS)]
        assert {response.status_code for response in tries} == {422}
        assert "do not match an account" in words(tries[0])
        assert visitor.sign_in(email.upper()).status_code == 429
    later(monkeypatch, sessions.ATTEMPT_MINUTES * 60 + 1)
    before = visitor.client.get_cookie("whyhire_session").value
    assert visitor.sign_in(f" {ADMIN.upper()}").status_code == 303
    assert visitor.signed_in
    assert not Visitor(app, before).signed_in


def test_one_address_can_check_only_so_many_passwords(embedded, monkeypatch):
    app, _ = with_admin(embedded)
    monkeypatch.setattr(sessions, "_decoy_hash", lambda: sessions.generate_password_hash("decoy"))
    later(monkeypatch, 0)
    visitor = Visitor(app)
    tries = [visitor.sign_in(f"{n}@example.com").status_code for n in range(61)]
    assert tries == [422] * 60 + [429]
    later(monkeypatch, 31)
    assert visitor.sign_in(ADMIN).status_code == 303


def test_sign_in_returns_to_the_page_asked_for_and_never_leaves_the_site(embedded):
    app, _ = with_admin(embedded)
    visitor, wanted = Visitor(app), "/pools/a/candidates/10000000001?q=a%20b"
    assert visitor.sign_in(ADMIN, path=visitor.get(wanted).location).location == wanted
    for away in ("//example.com", "https://example.com", "/%5Cexample.com", "/%09/example.com"):
        assert visitor.sign_in(ADMIN, path=f"/sign-in?next={away}").location == "/"


def test_a_form_needs_its_own_sessions_token_and_this_origin(embedded):
    app, admin = with_admin(embedded)
    form = {"email": "new@example.com", "role": "admin"}
    for token in ("", "é", field(Visitor(app).get("/sign-in"), "csrf")):
        assert admin.post("/users", csrf=token, **form).status_code == 403
    form["csrf"], foreign = field(admin.get("/"), "csrf"), {"Sec-Fetch-Site": "same-site"}
    assert admin.client.post("/users", data=form, headers=foreign).status_code == 403
    assert app.test_client().post("/sign-in", data={"email": ADMIN}).status_code == 403
    assert "new@example.com" not in admin.get("/users").text


def test_the_cookie_is_hidden_from_scripts_and_secure_behind_https(embedded):
    embedded.settings.public_url = "https://hiring.example.com"
    cookie = Visitor(create_app(embedded.app)).get("/sign-in").headers["Set-Cookie"]
    assert {"Secure", "HttpOnly", "SameSite=Lax"} <= set(cookie.split("; "))


def test_a_new_password_a_reset_or_a_disabling_ends_the_sessions(service):
    app, admin = with_admin(service)
    other = Visitor(app)
    other.sign_in(ADMIN)
    new = dict.fromkeys(("password", "again"), "another long password")
    assert admin.post("/account", present="wrong", **new).status_code == 422
    admin.post("/account", present=PASSWORD, **new)
    assert (admin.signed_in, other.signed_in) == (True, False)

    recruiter, email = Visitor(app, session_of(service, "recruiter")), "recruiter@example.com"
    link = field(admin.post("/users/reset", account=email), "link")
    assert not recruiter.signed_in
    recruiter, _ = join(app, link)
    assert email in recruiter.get("/").text  # the link, not the form, says whose account it is
    admin.post("/users/role", account=email, new_role="auditor")
    assert recruiter.get("/log").status_code == 200
    admin.post("/users/disable", account=email)
    assert not recruiter.signed_in
    assert recruiter.sign_in(email).status_code == 422


def test_the_last_admin_cannot_be_disabled_or_demoted(service):
    _, admin = with_admin(service)
    assert admin.post("/users/role", account=ADMIN, new_role="auditor").status_code == 409
    assert admin.post("/users/reset", account=ADMIN).status_code == 409
    with pytest.raises(ConflictError, match="only admin"):
        accounts.disable(service.admin, ADMIN)


def test_the_command_invites_lists_resets_and_disables(embedded):
    from click.testing import CliRunner

    from whyhire_cli.main import main

    def users(*arguments):
        return CliRunner().invoke(main, ["users", *arguments], env=embedded.environment)

    app = create_app(embedded.app)
    first = users("invite", ADMIN, "--role", "auditor").stdout.strip()
    assert "has an account already" in users("invite", ADMIN, "--role", "admin").stderr
    second = users("reset", ADMIN).stdout.strip()
    assert [Visitor(app).get(link).status_code for link in (first, second)] == [404, 200]
    assert users("list").stdout == f"{ADMIN}\tauditor\tinvited\n"
    users("disable", ADMIN)
    assert users("list").stdout == f"{ADMIN}\tauditor\tdisabled\n"
    assert Visitor(app).get(second).status_code == 404
