"""People's recorded decisions. A correction is a new row, and the latest one counts."""

import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple

import sqlalchemy as sa

from whyhire_db import pools
from whyhire_db.bulk import ByKeys, Ids, insert_columns
from whyhire_db.tables.candidates import outcomes

_HISTORY = ByKeys(lambda among: sa.select(outcomes).where(among(outcomes.c.candidate_id)))


@dataclass(frozen=True)
class Origin:
    """How a batch of decisions was made."""

    actor: str
    source: Literal["import", "api", "page"]
    automatic: bool = False  # made by a rule or a score, with no person's judgement
    score_shown: bool | None = None  # None: assume so wherever the candidate had a result
    reason: str | None = None


class Decision(NamedTuple):
    positive: bool
    version: int
    had_result: bool


class Outcome(NamedTuple):
    key: int
    number: int
    version: int
    positive: bool
    source: str
    score_shown: bool
    automatic: bool
    reason: str | None
    actor: str
    created_at: float


def history(conn: sa.Connection, keys: Ids) -> list[Outcome]:
    """By candidate, oldest first."""
    return list(map(Outcome._make, sorted(_HISTORY.send(conn, keys).rows)))


def latest(conn: sa.Connection, keys: Ids, *, by_people: bool = False) -> dict[int, Outcome]:
    return {o.key: o for o in history(conn, keys) if not (by_people and o.automatic)}


def record(
    conn: sa.Connection, pool_id: int, decisions: Mapping[int, Decision], origin: Origin
) -> list[int]:
    """Store the decisions that say something new, and return their candidates' keys.

    The caller holds the pool's intake.
    """
    before = latest(conn, list(decisions)) if decisions else {}
    new = {key: d for key, d in decisions.items() if _is_news(d, before.get(key), origin)}
    if not new:
        return []
    shown = origin.score_shown
    columns = {
        "candidate_id": list(new),
        "number": [before[key].number + 1 if key in before else 1 for key in new],
        "version": [decision.version for decision in new.values()],
        "positive": [decision.positive for decision in new.values()],
        "source": origin.source,
        "score_shown": [d.had_result for d in new.values()] if shown is None else shown,
        "automatic": origin.automatic,
        "reason": origin.reason,
        "actor": origin.actor,
        "created_at": time.time(),
    }
    insert_columns(conn, outcomes, columns)
    if not origin.automatic:
        pools.update(conn, pool_id, outcomes_recorded=pools.pools.c.outcomes_recorded + len(new))
    return list(new)


def _is_news(decision: Decision, before: Outcome | None, origin: Origin) -> bool:
    """An export that repeats a decision must not move it to a newer profile, nor turn an
    automatic decision into a person's."""
    if before is None or before.positive != decision.positive or origin.source == "page":
        return True
    return origin.source == "api" and origin.automatic != before.automatic
