"""Releasing a letter, and the page on which a candidate reads it."""

import sqlalchemy as sa
from flask import Response, render_template, request

from whyhire.errors import ConflictError, RequestError
from whyhire_api.context import dispatcher
from whyhire_api.pages import letter_text
from whyhire_api.pages.forms import typed
from whyhire_api.pages.guard import PUBLIC, actor, get, post
from whyhire_api.pages.site import done, go, public_link
from whyhire_api.pages.standing import Scored, Standing, held_as_seen, standing
from whyhire_api.pages.views.candidate import CANDIDATE
from whyhire_api.replies import download
from whyhire_api.roles import Permission
from whyhire_db.stores.candidates import appeals, letters
from whyhire_db.stores.pools import audits
from whyhire_db.stores.candidates.candidates import Candidate
from whyhire_db.stores.candidates.letters import Letter
from whyhire_db.stores.pools.pools import Pool

LETTER = f"{CANDIDATE}/letters/<int:letter_id>"
DAYS = {str(days): days for days in (7, 30, 90)}


@get(f"{CANDIDATE}/letters/new", Permission.STORE)
def new_letter(pool: Pool, candidate: Candidate) -> str:
    with dispatcher().read() as conn:
        now = standing(conn, pool, candidate)
        scored, earlier = _ready(now), letters.of(conn, candidate.key)
        # What was typed is kept only while it is still about the same result.
        text = request.form.get("text", "") if request.form.get("seen") == now.stamp else ""
        if not text and (scored.result.recommended or scored.advice):
            template = letters.template(conn, pool) or letter_text.DEFAULT_TEMPLATE
            text = letter_text.compose(template, now, scored)
        proxies = _proxies(conn, pool, scored, text)
    labels = list(map(scored.model.card.spec.label, proxies))
    return render_template(
        "new_letter.html", now=now, text=text, proxies=labels, earlier=earlier, days=DAYS
    )


@post(f"{CANDIDATE}/letters/new", Permission.STORE, new_letter)
def release_letter(pool: Pool, candidate: Candidate) -> str:
    if not (text := typed("text", letter_text.MAX_LENGTH)):
        raise RequestError("The letter is empty.")
    with dispatcher().write() as conn:
        pool, now = held_as_seen(conn, pool, candidate)
        if typed("earlier") != str(len(letters.of(conn, candidate.key))):
            raise ConflictError("A letter to this candidate has just been released.")
        scored = _ready(now)
        proxies = _proxies(conn, pool, scored, text)
        accepted = request.form.getlist("accept")
        if any(scored.model.card.spec.label(name) not in accepted for name in proxies):
            raise RequestError("This letter cites a flagged feature. Read the warning first.")
        letter, token = letters.release(
            conn, pool, scored.result, text, _days(), actor(), len(proxies)
        )
    return _letter_page(letter, token)


def _ready(now: Standing) -> Scored:
    if now.scored is None or not now.scored.current:
        raise ConflictError(
            "The live model has not scored this candidate's newest profile yet, so there is "
            "nothing up to date to explain. Try again once it has."
        )
    return now.scored


def _proxies(conn: sa.Connection, pool: Pool, scored: Scored, text: str) -> list[str]:
    stored = audits.latest(conn, pool)
    flagged = stored.audit.flagged_proxies if stored else []
    return letter_text.cited(text, scored.model.card.spec, flagged)


def _days() -> int:
    if (days := DAYS.get(typed("days"))) is None:
        raise RequestError(f"A link lasts {', '.join(DAYS)} days. Choose one.")
    return days


def _letter_page(letter: Letter, token: str | None = None) -> str:
    link = token and public_link(".read_letter", token)
    return render_template("letter.html", letter=letter, link=link, days=DAYS)


@get(LETTER, Permission.STORE)
def letter(pool: Pool, candidate: Candidate, letter_id: int) -> str:
    with dispatcher().read() as conn:
        return _letter_page(letters.get(conn, candidate.key, letter_id))


@get(f"{LETTER}.txt", Permission.STORE)
def letter_file(pool: Pool, candidate: Candidate, letter_id: int) -> Response:
    with dispatcher().read() as conn:
        return _as_file(letters.get(conn, candidate.key, letter_id))


@post(f"{LETTER}/link", Permission.STORE, letter)
def renew_letter(pool: Pool, candidate: Candidate, letter_id: int) -> str:
    with dispatcher().write() as conn:
        token = letters.renew(conn, letters.get(conn, candidate.key, letter_id), _days(), actor())
        return _letter_page(letters.get(conn, candidate.key, letter_id), token)


@post(f"{LETTER}/revoke", Permission.STORE, letter)
def revoke_letter(pool: Pool, candidate: Candidate, letter_id: int) -> Response:
    with dispatcher().write() as conn:
        letters.revoke(conn, letters.get(conn, candidate.key, letter_id), actor())
    return done("The link no longer works.", ".letter", letter_id=letter_id)


@get("/letter/<token>", PUBLIC)
def read_letter(token: str) -> str:
    with dispatcher().read() as conn:
        letter = letters.get_by_token(conn, token)
        asked = appeals.of(conn, letter.key)
    return render_template("read_letter.html", letter=letter, appeals=asked, token=token)


@get("/letter/<token>/text", PUBLIC)
def save_letter(token: str) -> Response:
    with dispatcher().read() as conn:
        return _as_file(letters.get_by_token(conn, token))


@post("/letter/<token>", PUBLIC, read_letter)
def appeal(token: str) -> Response:
    kind, message = typed("kind"), typed("message")
    with dispatcher().read() as conn:
        letters.get_by_token(conn, token)  # a stranger never gets as far as the write lock
    with dispatcher().write() as conn:
        appeals.add(conn, token, kind, message)
    return go(".read_letter", token=token, _anchor="requests")


def _as_file(letter: Letter) -> Response:
    return download("letter.txt", f"{letter.text}\n".encode())
