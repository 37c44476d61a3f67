"""Releasing a letter, and the page on which a candidate reads it."""

from flask import Response, render_template, request

from whyhire_api.bodies import download
from whyhire_api.pages.forms import typed
from whyhire_api.pages.guard import PUBLIC, get, post
from whyhire_api.pages.site import done, go, public_link, service
from whyhire_api.pages.views.candidate import CANDIDATE
from whyhire_service.context import Context
from whyhire_service.letters import appeals, letters
from whyhire_service.letters.text import MAX_LENGTH
from whyhire_service.records import Letter, Pool

LETTER = f"{CANDIDATE}/letters/<int:letter_id>"


@get(f"{CANDIDATE}/letters/new", letters.draft_letter)
def new_letter(ctx: Context, pool: Pool, key: int) -> str:
    text, seen = request.form.get("text", ""), request.form.get("seen", "")
    draft = letters.draft_letter(ctx, pool.name, key, text, seen)
    return render_template("new_letter.html", draft=draft, days=letters.LINK_DAYS)


@post(f"{CANDIDATE}/letters/new", letters.release_letter, new_letter)
def release_letter(ctx: Context, pool: Pool, key: int) -> str:
    form = letters.Release(
        text=typed("text", MAX_LENGTH),
        days=request.form.get("days", 0, int),
        seen=typed("seen"),
        earlier=request.form.get("earlier", -1, int),
        accepted_proxies=request.form.getlist("accept"),
    )
    return _letter_page(*letters.release_letter(ctx, pool.name, key, form))


@get(LETTER, letters.get_letter)
def letter(ctx: Context, pool: Pool, key: int, letter_id: int) -> str:
    return _letter_page(letters.get_letter(ctx, pool.name, key, letter_id))


@get(f"{LETTER}.txt", letters.get_letter)
def letter_file(ctx: Context, pool: Pool, key: int, letter_id: int) -> Response:
    return _as_file(letters.get_letter(ctx, pool.name, key, letter_id))


@post(f"{LETTER}/link", letters.renew_link, letter)
def renew_letter(ctx: Context, pool: Pool, key: int, letter_id: int) -> str:
    token = letters.renew_link(ctx, pool.name, key, letter_id, request.form.get("days", 0, int))
    return _letter_page(letters.get_letter(ctx, pool.name, key, letter_id), token)


@post(f"{LETTER}/revoke", letters.revoke_link, letter)
def revoke_letter(ctx: Context, pool: Pool, key: int, letter_id: int) -> Response:
    letters.revoke_link(ctx, pool.name, key, letter_id)
    return done("The link no longer works.", ".letter", letter_id=letter_id)


@get("/letter/<token>", PUBLIC)
def read_letter(token: str) -> str:
    letter, asked = appeals.read_letter(service(), token)
    return render_template("read_letter.html", letter=letter, appeals=asked, token=token)


@get("/letter/<token>/text", PUBLIC)
def save_letter(token: str) -> Response:
    return _as_file(appeals.read_letter(service(), token)[0])


@post("/letter/<token>", PUBLIC, read_letter)
def appeal(token: str) -> Response:
    appeals.send_appeal(service(), token, typed("kind"), typed("message"))
    return go(".read_letter", token=token, _anchor="requests")


def _letter_page(letter: Letter, token: str | None = None) -> str:
    link = token and public_link(".read_letter", token)
    return render_template("letter.html", letter=letter, link=link, days=letters.LINK_DAYS)


def _as_file(letter: Letter) -> Response:
    return download("letter.txt", f"{letter.text}\n".encode())
