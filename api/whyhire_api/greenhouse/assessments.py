"""The four routes that Greenhouse calls."""

import logging

from whyhire.advice.records import Advice
from whyhire_api.bodies import request
from whyhire_api.greenhouse.messages import (
    Interview,
    OfferedTest,
    OfferedTests,
    Received,
    RequestErrors,
    SendTest,
    Status,
)
from whyhire_api.routing import Routes
from whyhire_service import greenhouse
from whyhire_service.context import Context

routes = Routes("greenhouse")
logger = logging.getLogger(__name__)
_CALLS = ("list_tests", "send_test", "test_status")


@routes.serve("GET /greenhouse/list_tests", greenhouse.list_tests)
def list_tests(ctx: Context) -> OfferedTests:
    """The pools that this key reaches"""
    names = greenhouse.list_tests(ctx)
    return OfferedTests([OfferedTest(partner_test_id=n, partner_test_name=n) for n in names])


@routes.serve("POST /greenhouse/send_test", greenhouse.place_order)
def send_test(ctx: Context, body: SendTest) -> Interview:
    """Order a candidate's result. The profile itself comes by the candidate routes or an import"""
    pool, applicant = body.partner_test_id, body.candidate
    order_id = greenhouse.place_order(ctx, pool, body.url, applicant.application, applicant.email)
    return Interview(partner_interview_id=order_id)


@routes.serve("GET /greenhouse/test_status", greenhouse.get_order)
def test_status(ctx: Context, query: Interview) -> Status:
    """An order's state and, once it is complete, the score with its reasons and advice"""
    pool, order, current = greenhouse.get_order(ctx, query.partner_interview_id)
    if current is None:
        return Status(partner_status="scoring" if order.key else "waiting_for_profile")
    result, why = current.result, current.reasons
    metadata: dict[str, str | float | int] = {
        "Recommendation": "Recommended" if result.recommended else "Not recommended",
        "Threshold": round(100 * result.threshold, 1),
        **{f"For {n}": factor.sentence for n, factor in enumerate(why.top_for, 1)},
        **{f"Against {n}": factor.sentence for n, factor in enumerate(why.top_against, 1)},
        **({"Missing values": warning} if (warning := current.blanks_warning) else {}),
        **(_advice_fields(result.advice) if result.advice else {}),
        "Model version": result.model,
    }
    site = (ctx.service.settings.public_url or request.url_root).rstrip("/")
    return Status(
        partner_status="complete",
        partner_profile_url=f"{site}/pools/{pool.name}/candidates/{order.key}",
        partner_score=round(100 * result.score, 1),
        metadata=metadata,
    )


def _advice_fields(advice: Advice) -> dict[str, str]:
    words = " ".join([*advice.sentences, *advice.notes])
    fields = {"What would change it" if advice.sentences else "Why there is no advice": words}
    if advice.least:
        fields[advice.least.title] = " ".join(advice.least.sentences)
    return fields if words else {}


@routes.serve("POST /greenhouse/request_errors", greenhouse.record_errors)
def request_errors(ctx: Context, body: RequestErrors) -> Received:
    """Record a reply that Greenhouse could not use

    Its words may name the candidate, so they are kept only on the order, where erasure finds them.
    """
    call = body.api_call if body.api_call in _CALLS else None
    logger.warning("Greenhouse reported errors", extra={"call": call})
    greenhouse.record_errors(ctx, body.partner_interview_id or "", body.errors or [])
    return Received()
