"""Reading candidates: one at a time, or as a list."""

from dataclasses import dataclass

import sqlalchemy as sa

from whyhire.intake.conversion import Value
from whyhire.intake.record import read_id
from whyhire.spec import Spec
from whyhire_db.stores.index import candidates, outcomes, profiles, ranking
from whyhire_service.context import Context, Permission, requires
from whyhire_service.records import Candidate, Listed, Outcome, Pool, Profile

CandidateRef = str | int  # an outside id, or our own key


@dataclass(frozen=True)
class CandidateRecord:
    candidate: Candidate
    features: dict[str, Value]
    outcomes: list[Outcome]


def find(conn: sa.Connection, pool: Pool, who: CandidateRef) -> Candidate:
    if isinstance(who, int):
        return candidates.by_key(conn, pool, who)
    return candidates.get(conn, pool, read_id(who))


def visible_values(pool: Pool, profile: Profile, spec: Spec) -> dict[str, Value]:
    """As the spec writes them, less any column that has become protected since it was stored."""
    values = profile.written_for(spec)
    return {name: value for name, value in values.items() if not pool.is_protected(name)}


@requires(Permission.READ)
def get_candidate(ctx: Context, pool_name: str, who: CandidateRef) -> CandidateRecord:
    with ctx.read_pool(pool_name) as (conn, pool):
        candidate = find(conn, pool, who)
        profile = profiles.get(conn, candidate.key, candidate.version)
        values = dict.fromkeys(pool.spec.features) | visible_values(pool, profile, pool.intake_spec)
        return CandidateRecord(candidate, values, outcomes.history(conn, candidate.key))


@requires(Permission.READ)
def list_ranked(
    ctx: Context,
    pool_name: str,
    *,
    limit: int,
    after: tuple[float, int] | None = None,
    recommended: bool | None = None,
    min_score: float = 0.0,
    max_score: float = 1.0,
) -> list[Listed]:
    """Those whom the live model has scored, highest first, from just past a (score, key)."""
    with ctx.read_pool(pool_name) as (conn, pool):
        return ranking.ranked(conn, pool, limit, after, recommended, min_score, max_score)


@requires(Permission.READ)
def list_newest(
    ctx: Context, pool_name: str, *, limit: int, before: int | None = None, search: str = ""
) -> list[Listed]:
    with ctx.read_pool(pool_name) as (conn, pool):
        return ranking.newest(conn, pool, limit=limit, before=before, search=search)
