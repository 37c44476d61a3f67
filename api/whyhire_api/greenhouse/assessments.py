"""The four routes that Greenhouse calls."""

import logging
import os
from contextlib import suppress

import sqlalchemy as sa
from flask import Response, request

from whyhire.errors import NotFoundError, RequestError
from whyhire_api.context import dispatcher
from whyhire_api.greenhouse.messages import (
    Interview,
    OfferedTest,
    OfferedTests,
    Received,
    RequestErrors,
    SendTest,
    Status,
)
from whyhire_api.replies import reply
from whyhire_api.roles import Permission
from whyhire_api.routing import Routes
from whyhire_api.v1.results import in_words
from whyhire_db.stores.candidates import candidates
from whyhire_db.stores.integrations import greenhouse
from whyhire_db.stores.pools import pools
from whyhire_db.stores.integrations.greenhouse import Order
from whyhire_db.stores.access.keys import Key
from whyhire_db.stores.pools.pools import Pool

routes = Routes("greenhouse")
logger = logging.getLogger(__name__)
_CALLS = ("list_tests", "send_test", "test_status")


@routes.serve("GET /greenhouse/list_tests", Permission.SCORE, OfferedTests)
def list_tests(key: Key) -> Response:
    """The pools that this key reaches"""
    with dispatcher().read() as conn:
        names = [pool.name for pool in pools.every(conn) if key.reaches(pool.name)]
    return reply(OfferedTests([OfferedTest(partner_test_id=n, partner_test_name=n) for n in names]))


@routes.serve("POST /greenhouse/send_test", Permission.SCORE, Interview)
def send_test(key: Key, body: SendTest) -> Response:
    """Order a candidate's result. The profile itself comes by the candidate routes or an import"""
    applicant = body.candidate
    if not key.reaches(body.partner_test_id):
        raise NotFoundError(f"There is no pool named {body.partner_test_id!r}.")
    if not (applicant.application or applicant.email):
        raise RequestError("Send the candidate's email, or a profile URL with an application_id.")
    with dispatcher().write() as conn:
        pool = pools.get(conn, body.partner_test_id)
        order_id = greenhouse.place(
            conn, pool.id, body.url or None, applicant.application, applicant.email or "", key.actor
        )
    return reply(Interview(partner_interview_id=order_id))


@routes.serve("GET /greenhouse/test_status", Permission.SCORE, Status)
def test_status(key: Key, query: Interview) -> Response:
    """An order's state and, once it is complete, the score with its reasons and advice"""
    with dispatcher().read() as conn:
        pool, order = _find(conn, key, query.partner_interview_id)
    if order.key is None:
        with dispatcher().write() as conn:
            greenhouse.match(conn, pools.lock_shared(conn, pool.id).id, order.id)
            order = greenhouse.get(conn, order.id)
    if order.key is None or not order.complete:
        return reply(Status(partner_status="scoring" if order.key else "waiting_for_profile"))
    with dispatcher().read() as conn:
        result = in_words(conn, pool, candidates.by_key(conn, pool, order.key))
    why, advice = result.reasons, result.advice.sentences if result.advice else ()
    metadata: dict[str, str | float | int] = {
        "Recommendation": "Recommended" if result.recommended else "Not recommended",
        "Threshold": round(100 * result.threshold, 1),
        **{f"For {n}": factor.sentence for n, factor in enumerate(why.top_for, 1)},
        **{f"Against {n}": factor.sentence for n, factor in enumerate(why.top_against, 1)},
        **({"What would change it": " ".join(advice)} if advice else {}),
        "Model version": result.model,
    }
    site = (os.environ.get("WHYHIRE_PUBLIC_URL") or request.url_root).rstrip("/")
    status = Status(
        partner_status="complete",
        partner_profile_url=f"{site}/pools/{pool.name}/candidates/{order.key}",
        partner_score=round(100 * result.score, 1),
        metadata=metadata,
    )
    return reply(status)


@routes.serve("POST /greenhouse/request_errors", Permission.SCORE, Received)
def request_errors(key: Key, body: RequestErrors) -> Response:
    """Take note of a reply that Greenhouse could not use

    Its words may name the candidate, so they are kept only on the order, where erasure finds them.
    """
    call = body.api_call if body.api_call in _CALLS else None
    logger.warning("Greenhouse reported errors", extra={"call": call})
    with suppress(NotFoundError), dispatcher().write() as conn:
        _, order = _find(conn, key, body.partner_interview_id or "")
        greenhouse.update(conn, order, errors=[text[:1000] for text in (body.errors or [])[:20]])
    return reply(Received())


def _find(conn: sa.Connection, key: Key, order_id: str) -> tuple[Pool, Order]:
    order = greenhouse.get(conn, order_id)
    if not key.reaches((pool := pools.by_id(conn, order.pool_id)).name):
        raise NotFoundError("There is no such order.")
    return pool, order
