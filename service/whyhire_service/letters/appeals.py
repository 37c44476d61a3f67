"""A candidate reads their letter and asks for a correction or a review, and a person answers."""

import sqlalchemy as sa

from whyhire.errors import ConflictError, NotFoundError, RequestError
from whyhire_db.stores.index import appeals, candidates, letters, log, pools
from whyhire_service.context import Context, Permission, Service, requires
from whyhire_service.records import Appeal, Letter

KINDS = ("correction", "review")
MOST_WAITING = 5  # for one candidate


def read_letter(service: Service, token: str) -> tuple[Letter, list[Appeal]]:
    """For whoever holds its link: the letter, and the candidate's requests."""
    service.require_open()
    with service.read() as conn:
        letter = _get_by_token(conn, token)
        return letter, appeals.of(conn, letter.key)


def send_appeal(service: Service, token: str, kind: str, message: str) -> None:
    pool_id = read_letter(service, token)[0].pool_id  # a stranger never reaches the write lock
    if kind not in KINDS:
        raise RequestError("Choose whether you would like a correction or a review.")
    if kind == "correction" and not message:
        raise RequestError("Please tell us what is wrong, and what it should say.")
    with service.write() as conn:
        pools.lock_shared(conn, pool_id, intake=True)
        key = _get_by_token(conn, token).key  # again, now that no erasure can come between
        waiting = [(a.kind, a.message) for a in appeals.of(conn, key) if a.answered_at is None]
        if (kind, message) in waiting:
            return
        if len(waiting) >= MOST_WAITING:
            raise ConflictError(
                f"You have {MOST_WAITING} requests waiting. You can send another once one is "
                "answered."
            )
        appeals.add(conn, pool_id, key, kind, message)
        log.record(conn, "the candidate", f"{kind}.requested", pool_id, key)


@requires(Permission.STORE)
def list_appeals(ctx: Context, *, answered: bool, past: int | None, limit: int) -> list[Appeal]:
    """From just past an id: those that wait, oldest first, or those answered, newest first."""
    ctx.require_every_pool()
    with ctx.read() as conn:
        return appeals.listed(conn, answered=answered, past=past, limit=limit)


@requires(Permission.STORE)
def count_waiting(ctx: Context, most: int) -> int:
    ctx.require_every_pool()
    with ctx.read() as conn:
        return appeals.count_waiting(conn, most)


@requires(Permission.STORE)
def answer_appeal(ctx: Context, pool_name: str, key: int, appeal_id: int, text: str) -> None:
    if not text:
        raise RequestError("Write an answer. The candidate reads it under their letter.")
    with ctx.write() as conn:
        candidates.by_key(conn, pool := ctx.pool(conn, pool_name), key)
        if (kind := appeals.answer(conn, key, appeal_id, text, ctx.actor.name)) is None:
            raise ConflictError("This request has been answered already.")
        ctx.log(conn, f"{kind}.answered", pool.id, key, request=appeal_id)


def _get_by_token(conn: sa.Connection, token: str) -> Letter:
    """Unknown, expired, revoked and erased all look the same from outside."""
    if (letter := letters.find_by_token(conn, token)) is None:
        raise NotFoundError(
            "This link has expired or was withdrawn. Ask the person who sent it for a new one."
        )
    return letter
