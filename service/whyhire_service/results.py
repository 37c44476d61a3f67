"""Reading results: one candidate's, the feed of all of them, and exports."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, TypeVar

import sqlalchemy as sa

from whyhire.explain.reasons import Reasons, reasons
from whyhire.values import listed
from whyhire_db.stores.index import exports, feed, models, profiles, results
from whyhire_service.candidates.reading import CandidateRef, find, visible_values
from whyhire_service.context import Context, Permission, requires
from whyhire_service.records import Candidate, Erasure, Options, Pool, Result, Version

Entry = TypeVar("Entry", bound=Result | Erasure)


@dataclass(frozen=True)
class CurrentResult:
    candidate: Candidate
    model: Version
    result: Result
    reasons: Reasons
    pending: bool  # a newer profile, or a new live model, is still to be scored

    @property
    def decisive_blanks(self) -> tuple[str, ...] | None:
        return self.result.decisive_blanks

    @property
    def blanks_warning(self) -> str | None:
        """A sentence, if a missing value is known to be able to reverse the recommendation."""
        if not (labels := list(map(self.model.card.spec.label, self.decisive_blanks or ()))):
            return None
        state = "is missing, and its value" if len(labels) == 1 else "are missing, and their values"
        return f"{listed(labels)} {state} could change the recommendation."


def as_allowed(conn: sa.Connection, ctx: Context, pool: Pool, entries: list[Entry]) -> list[Entry]:
    """An old model's explanations would give away a feature that has become protected since."""
    versions = {entry.model for entry in entries if isinstance(entry, Result)}
    if ctx.can(Permission.PROTECTED):
        return entries
    hidden = {
        number for number in versions if models.get(conn, pool, number).protected_inputs(pool)
    }
    blank: dict[str, object] = {"contributions": {}}
    blank |= dict.fromkeys(("errors", "advice", "decisive_blanks"))
    return [
        entry.model_copy(update=blank)
        if isinstance(entry, Result) and entry.model in hidden
        else entry
        for entry in entries
    ]


def current_result(conn: sa.Connection, pool: Pool, candidate: Candidate) -> CurrentResult:
    result = results.current(conn, candidate)
    model = models.get(conn, pool, result.model)
    spec = model.card.spec
    values = visible_values(pool, profiles.get(conn, candidate.key, result.profile), spec)
    why = reasons(
        spec, values, result.contributions, result.base_value, guide=model.card.reason_guide
    )
    pending = (model.id, result.profile) != (pool.live_model_id, candidate.version)
    return CurrentResult(candidate, model, result, why, pending)


@requires(Permission.READ)
def get_result(ctx: Context, pool_name: str, who: CandidateRef) -> CurrentResult:
    with ctx.read_pool(pool_name) as (conn, pool):
        found = current_result(conn, pool, find(conn, pool, who))
    if found.model.protected_inputs(pool):
        ctx.require(Permission.PROTECTED)
    return found


@requires(Permission.READ)
def list_results(ctx: Context, pool_name: str, who: CandidateRef) -> list[Result]:
    """Across profile and model versions, newest first."""
    with ctx.read_pool(pool_name) as (conn, pool):
        return as_allowed(conn, ctx, pool, results.history(conn, pool, find(conn, pool, who)))


@requires(Permission.READ)
def read_feed(
    ctx: Context, pool_name: str, after: str, limit: int
) -> tuple[list[Result | Erasure], str]:
    """The changes past a cursor, and the next cursor."""
    with ctx.read_pool(pool_name) as (conn, pool):
        page = feed.read(conn, pool, feed.position(pool, after), limit)
        entries = as_allowed(conn, ctx, pool, [entry for _, entry in page.entries])
    return entries, feed.cursor(pool, page.next)


@requires(Permission.READ)
def export_results(
    ctx: Context, pool_name: str, format: Literal["csv", "parquet"], advice: Options | None = None
) -> Iterator[bytes]:
    """Everyone's result under the live model, in pieces that are made as they are read."""
    with ctx.write() as conn:
        pool = ctx.pool(conn, pool_name)
        model = models.require_live(conn, pool)
        ctx.log(conn, "results.exported", pool.id, format=format)
    return exports.encode(exports.result_tables(ctx.service.db, pool, model, advice), format)
