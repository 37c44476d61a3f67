"""Results: one candidate's, the feed of all of them, and exports."""

from typing import Literal

import sqlalchemy as sa
from flask import Response
from pydantic import BaseModel, Field

from whyhire.explain.reasons import Reasons, reasons
from whyhire_api import withholding
from whyhire_api.bodies import Query
from whyhire_api.context import dispatcher
from whyhire_api.replies import MEDIA_TYPES, download, reply
from whyhire_api.roles import Permission
from whyhire_api.routing import CANDIDATE, POOL, Routes
from whyhire_db.stores.results import exports, feed, results
from whyhire_db.stores.pools import log, models
from whyhire_db.stores.candidates import profiles
from whyhire_db.stores.candidates.candidates import Candidate
from whyhire_db.stores.access.keys import Key
from whyhire_db.stores.pools.pools import Pool
from whyhire_db.stores.results.results import Result

routes = Routes("results")


class CurrentResult(Result):
    reasons: Reasons = Field(description="The explanation in score points and sentences")
    newest_profile: int
    pending: bool = Field(description="A newer profile, or a new live model, is still to be scored")


@routes.serve(f"GET {CANDIDATE}/result", Permission.READ, CurrentResult)
def get_result(key: Key, pool: Pool, candidate: Candidate) -> Response:
    """A candidate's newest result, with its reasons in words"""
    with dispatcher().read() as conn:
        return reply(in_words(conn, pool, candidate))


def in_words(conn: sa.Connection, pool: Pool, candidate: Candidate) -> CurrentResult:
    result = results.current(conn, candidate)
    spec = models.get(conn, pool, result.model).card.spec
    values = withholding.features(pool, profiles.get(conn, candidate.key, result.profile).values)
    scored = candidate.result_model_id, result.profile
    return CurrentResult(
        **dict(result),
        reasons=reasons(spec, values, result.contributions, result.base_value),
        newest_profile=candidate.version,
        pending=scored != (pool.live_model_id, candidate.version),
    )


class History(BaseModel):
    results: list[Result]


@routes.serve(f"GET {CANDIDATE}/results", Permission.READ, History)
def list_results(key: Key, pool: Pool, candidate: Candidate) -> Response:
    """A candidate's results across profile and model versions, newest first"""
    with dispatcher().read() as conn:
        return reply(History(results=results.history(conn, pool, candidate)))


class FeedQuery(Query):
    after: str = Field("", description="The last `next`. Leave it out to start at the beginning")
    limit: int = Field(500, ge=1, le=10_000)


class Feed(BaseModel):
    results: list[Result | feed.Erasure] = Field(description="Empty once you are up to date")
    next: str


@routes.serve(f"GET {POOL}/results", Permission.READ, Feed)
def read_feed(key: Key, pool: Pool, query: FeedQuery) -> Response:
    """Every change to the pool's current results, each once and in order"""
    with dispatcher().read() as conn:
        page = feed.read(conn, pool, feed.position(pool, query.after), query.limit)
    entries = [entry for _, entry in page.entries]
    return reply(Feed(results=entries, next=feed.cursor(pool, page.next)))


@routes.serve(f"GET {POOL}/results.csv", Permission.READ, (MEDIA_TYPES[".csv"],))
def export_csv(key: Key, pool: Pool) -> Response:
    """Everyone's result under the live model, as CSV"""
    return _export(key, pool, "csv")


@routes.serve(f"GET {POOL}/results.parquet", Permission.READ, (MEDIA_TYPES[".parquet"],))
def export_parquet(key: Key, pool: Pool) -> Response:
    """Everyone's result under the live model, as Parquet"""
    return _export(key, pool, "parquet")


def _export(key: Key, pool: Pool, format: Literal["csv", "parquet"]) -> Response:
    with dispatcher().write() as conn:
        model = models.require_live(conn, pool)
        log.record(conn, key.actor, "results.exported", pool.id, format=format)
    tables = exports.result_tables(dispatcher().db, pool, model)
    return download(f"{pool.name}-results.{format}", exports.encode(tables, format))
