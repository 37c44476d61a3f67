"""Results: one candidate's, the feed of all of them, and exports."""

from flask import Response
from pydantic import BaseModel, Field

from whyhire.explain.reasons import Reasons
from whyhire_api.bodies import MEDIA_TYPES, Query, download
from whyhire_api.routing import CANDIDATE, POOL, Routes
from whyhire_service import results
from whyhire_service.context import Context
from whyhire_service.records import Erasure, Result

routes = Routes("results")


class CurrentResult(Result):
    reasons: Reasons = Field(description="The explanation in score points and sentences")
    newest_profile: int
    pending: bool = Field(description="A newer profile, or a new live model, is still to be scored")


@routes.serve(f"GET {CANDIDATE}/result", results.get_result)
def get_result(ctx: Context, pool: str, id: str) -> CurrentResult:
    """A candidate's newest result, with its reasons in words"""
    current = results.get_result(ctx, pool, id)
    return CurrentResult(
        **dict(current.result),
        reasons=current.reasons,
        newest_profile=current.candidate.version,
        pending=current.pending,
    )


class History(BaseModel):
    results: list[Result]


@routes.serve(f"GET {CANDIDATE}/results", results.list_results)
def list_results(ctx: Context, pool: str, id: str) -> History:
    """A candidate's results across profile and model versions, newest first"""
    return History(results=results.list_results(ctx, pool, id))


class FeedQuery(Query):
    after: str = Field("", description="The last `next`. Leave it out to start at the beginning")
    limit: int = Field(500, ge=1, le=10_000)


class Feed(BaseModel):
    results: list[Result | Erasure] = Field(description="Empty once you are up to date")
    next: str


@routes.serve(f"GET {POOL}/results", results.read_feed)
def read_feed(ctx: Context, pool: str, query: FeedQuery) -> Feed:
    """Every change to the pool's current results, each once and in order"""
    entries, cursor = results.read_feed(ctx, pool, query.after, query.limit)
    return Feed(results=entries, next=cursor)


@routes.serve(f"GET {POOL}/results.csv", results.export_results, (MEDIA_TYPES[".csv"],))
def export_csv(ctx: Context, pool: str) -> Response:
    """Everyone's result under the live model, as CSV"""
    return download(f"{pool}-results.csv", results.export_results(ctx, pool, "csv"))


@routes.serve(f"GET {POOL}/results.parquet", results.export_results, (MEDIA_TYPES[".parquet"],))
def export_parquet(ctx: Context, pool: str) -> Response:
    """Everyone's result under the live model, as Parquet"""
    return download(f"{pool}-results.parquet", results.export_results(ctx, pool, "parquet"))
