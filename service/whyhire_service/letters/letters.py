"""Drafting and releasing a letter, its link, and the pool's template."""

import time
from collections.abc import Collection
from dataclasses import dataclass

import sqlalchemy as sa

from whyhire.errors import ConflictError, NotFoundError, RequestError
from whyhire_db.stores.access.keys import new_token
from whyhire_db.stores.index import audits, candidates, letters
from whyhire_service.candidates.review import CandidateState, Scored, lock_as_seen, read_state
from whyhire_service.context import Context, Permission, requires
from whyhire_service.letters.text import DEFAULT_TEMPLATE, check_template, cited, compose
from whyhire_service.pools.pools import require_revision
from whyhire_service.records import Letter, Pool

LINK_DAYS = (7, 30, 90)


@dataclass(frozen=True)
class Draft:
    state: CandidateState
    text: str  # empty until the advice that it needs has been worked out
    proxies: list[str]  # the labels of the flagged features that the text names
    earlier: int  # how many letters the candidate has had


@dataclass(frozen=True)
class Release:
    """A draft as a person sends it back."""

    text: str
    days: int
    seen: str  # the candidate's revision
    earlier: int
    accepted_proxies: Collection[str]


@requires(Permission.STORE)
def draft_letter(ctx: Context, pool_name: str, key: int, edited: str = "", seen: str = "") -> Draft:
    """An edited text is kept only while the candidate is as it was `seen`."""
    with ctx.read_pool(pool_name) as (conn, pool):
        state = read_state(conn, ctx, pool, key)
        scored, text = _require_current(state), edited if seen == state.revision else ""
        if not text and (scored.result.recommended or scored.advice):
            text = compose(_template(conn, pool), state.candidate.name, state.decision, scored)
        return Draft(state, text, _proxies(conn, pool, scored, text), len(letters.of(conn, key)))


@requires(Permission.STORE)
def release_letter(ctx: Context, pool_name: str, key: int, form: Release) -> tuple[Letter, str]:
    """The letter, whose text can never change, and its link's token."""
    if not form.text:
        raise RequestError("The letter is empty.")
    with ctx.write() as conn:
        state = lock_as_seen(conn, ctx, pool_name, key, form.seen)
        if form.earlier != len(letters.of(conn, key)):
            raise ConflictError("A letter to this candidate has just been released.")
        pool, scored = state.pool, _require_current(state)
        proxies = _proxies(conn, pool, scored, form.text)
        if any(label not in form.accepted_proxies for label in proxies):
            raise RequestError("This letter cites a flagged feature. Read the warning first.")
        letter_id = letters.add(conn, pool, scored.result, form.text, ctx.actor.name)
        token = _new_link(conn, letter_id, form.days)
        ctx.log(conn, "letter.released", pool.id, key, letter=letter_id, proxies=len(proxies))
        return _find(conn, ctx, pool_name, key, letter_id), token


@requires(Permission.STORE)
def get_letter(ctx: Context, pool_name: str, key: int, letter_id: int) -> Letter:
    with ctx.read() as conn:
        return _find(conn, ctx, pool_name, key, letter_id)


@requires(Permission.STORE)
def renew_link(ctx: Context, pool_name: str, key: int, letter_id: int, days: int) -> str:
    """A new token for the same text. The one before it stops working."""
    with ctx.write() as conn:
        letter = _find(conn, ctx, pool_name, key, letter_id)
        ctx.log(conn, "letter.renewed", letter.pool_id, key, letter=letter.id)
        return _new_link(conn, letter.id, days)


@requires(Permission.STORE)
def revoke_link(ctx: Context, pool_name: str, key: int, letter_id: int) -> None:
    with ctx.write() as conn:
        letter = _find(conn, ctx, pool_name, key, letter_id)
        letters.revoke(conn, letter.id)
        ctx.log(conn, "letter.revoked", letter.pool_id, key, letter=letter.id)


@requires(Permission.CONFIGURE)
def get_template(ctx: Context, pool_name: str) -> str:
    with ctx.read_pool(pool_name) as (conn, pool):
        return _template(conn, pool)


@requires(Permission.CONFIGURE)
def set_template(ctx: Context, pool_name: str, text: str, seen: str | None = None) -> None:
    """An empty text restores the standard letter."""
    check_template(text := text or DEFAULT_TEMPLATE)
    with ctx.write() as conn:
        pool = ctx.lock_exclusive(conn, pool_name)
        require_revision(before := _template(conn, pool), seen)
        if text != before:
            letters.set_template(conn, pool, text)
            ctx.log(conn, "letter.template_changed", pool.id)


def _template(conn: sa.Connection, pool: Pool) -> str:
    return letters.template(conn, pool) or DEFAULT_TEMPLATE


def _find(conn: sa.Connection, ctx: Context, pool_name: str, key: int, letter_id: int) -> Letter:
    for letter in letters.of(conn, candidates.by_key(conn, ctx.pool(conn, pool_name), key).key):
        if letter.id == letter_id:
            return letter
    raise NotFoundError("This candidate has no such letter.")


def _require_current(state: CandidateState) -> Scored:
    if state.scored is None or not state.scored.current:
        raise ConflictError(
            "The live model has not scored this candidate's newest profile yet, so there is "
            "nothing up to date to explain. Try again once it has."
        )
    return state.scored


def _proxies(conn: sa.Connection, pool: Pool, scored: Scored, text: str) -> list[str]:
    stored, spec = audits.latest(conn, pool), scored.model.card.spec
    return list(map(spec.label, cited(text, spec, stored.audit.flagged_proxies if stored else [])))


def _new_link(conn: sa.Connection, letter_id: int, days: int) -> str:
    if days not in LINK_DAYS:
        raise RequestError(f"A link lasts {', '.join(map(str, LINK_DAYS))} days. Choose one.")
    letters.set_link(conn, letter_id, token := new_token(), time.time() + days * 86400)
    return token
