"""Recorded decisions. Another decision is a new row, and the latest one counts."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import orjson
import sqlalchemy as sa

from whyhire_db.bulk import Ids, among, insert_rows
from whyhire_db.tables.candidates import outcomes
from whyhire_db.tables.pools import pools

_O = outcomes.c


class Outcome(NamedTuple):
    """The fields are the table's columns."""

    key: int
    number: int
    version: int
    positive: bool | None
    source: str
    score_shown: bool
    automatic: bool
    reason: str | None
    actor: str
    created_at: float
    said: str | None
    effective: bool
    shown_model: int | None
    shown_profile: int | None
    corrections: str | None

    @property
    def corrected(self) -> dict[str, int]:
        return orjson.loads(self.corrections or "{}")


def statements(conn: sa.Connection, keys: Ids) -> dict[int, list[Outcome]]:
    """All that any source has said of each candidate, oldest first."""
    found: dict[int, list[Outcome]] = {}
    query = outcomes.select().where(among(_O.candidate_id, keys))
    for outcome in sorted(map(Outcome._make, conn.execute(query))):
        found.setdefault(outcome.key, []).append(outcome)
    return found


def history(conn: sa.Connection, key: int) -> list[Outcome]:
    """One candidate's decisions and withdrawals, oldest first."""
    listed: list[Outcome] = []
    for outcome in statements(conn, [key]).get(key, ()):
        withdraws = bool(listed) and listed[-1].positive is not None
        if outcome.effective and (outcome.positive is not None or withdraws):
            listed.append(outcome)
    return listed


def latest(conn: sa.Connection, keys: Ids, *, by_people: bool = False) -> dict[int, Outcome]:
    """The decision that stands, for those who have one. `by_people` passes over automatic ones."""
    last = {
        key: outcome
        for key, said in statements(conn, keys).items()
        for outcome in said
        if outcome.effective
        and not (by_people and outcome.automatic and outcome.positive is not None)
    }
    return {key: outcome for key, outcome in last.items() if outcome.positive is not None}


def any_in(conn: sa.Connection, keys: range) -> bool:
    decided = sa.exists().where(among(_O.candidate_id, keys), _O.positive.is_not(None))
    return bool(conn.scalar(sa.select(decided)))


def save(conn: sa.Connection, added: list[Outcome], amended: Iterable[Outcome]) -> None:
    """Only a row's word, its `automatic` mark and its corrections are ever amended."""
    insert_rows(conn, outcomes, list(map(tuple, added)))
    names = ("said", "automatic", "corrections")
    if rows := [{"k": o.key, "n": o.number} | {n: getattr(o, n) for n in names} for o in amended]:
        theirs = (_O.candidate_id == sa.bindparam("k"), _O.number == sa.bindparam("n"))
        conn.execute(outcomes.update().where(*theirs), rows)


def count_news(conn: sa.Connection, pool_id: int, count: int) -> None:
    """Record that a training would now see something new."""
    more = pools.c.outcomes_recorded + count
    conn.execute(pools.update().where(pools.c.id == pool_id).values(outcomes_recorded=more))


def words(conn: sa.Connection, keys: range) -> list[tuple[str | None, bool | None]]:
    """Each stored word with its label. None stands for files' last words where none was kept."""
    later = outcomes.alias("later").c
    superseded = sa.exists().where(
        later.candidate_id == _O.candidate_id, later.number > _O.number, later.source == "import"
    )
    worded = _O.said.is_not(None) | ((_O.source == "import") & ~superseded)
    query = sa.select(_O.said, _O.positive).where(among(_O.candidate_id, keys), worded)
    return list(map(tuple, conn.execute(query.distinct())))


def relabel(
    conn: sa.Connection, keys: range, labels: Mapping[tuple[str | None, bool | None], bool | None]
) -> int:
    """Give each pair from `words` its new label, all at once so that two can swap."""
    cases = [
        (
            (_O.said == said)
            & _O.positive.is_not_distinct_from(old)
            & (_O.source == "import" if said is None else sa.true()),
            sa.literal(new, sa.Boolean),
        )
        for (said, old), new in labels.items()
    ]
    update = outcomes.update().where(among(_O.candidate_id, keys), sa.or_(*(c for c, _ in cases)))
    return conn.execute(update.values(positive=sa.cast(sa.case(*cases), sa.Boolean))).rowcount
