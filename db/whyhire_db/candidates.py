"""Who the candidates are: the link between outside ids and surrogate keys."""

from collections.abc import Sequence
from dataclasses import dataclass

import orjson
import sqlalchemy as sa

from whyhire.errors import NotFoundError
from whyhire_db.bulk import ByKeys, among
from whyhire_db.pools import Pool
from whyhire_db.tables.candidates import candidates, identities, protected


@dataclass(frozen=True)
class Candidate:
    key: int
    id: str
    name: str | None
    email: str | None
    version: int  # of the newest profile
    result_model_id: int | None
    result_version: int | None
    legal_hold: bool
    updated_at: float


_I = identities.c
CANDIDATES = sa.select(_I.candidate_id, _I.outside_id, _I.name, _I.email, *candidates.c[1:]).join(
    candidates, candidates.c.id == _I.candidate_id
)
_IN_POOL = CANDIDATES.where(_I.pool_id == sa.bindparam("pool_id"))
_BY_IDS = ByKeys(lambda among: _IN_POOL.where(among(_I.outside_id)))


def get_many(conn: sa.Connection, pool: Pool, ids: Sequence[str]) -> list[Candidate]:
    """The candidates with these outside ids, in the order given."""
    wanted = [id_ for id_ in ids if id_.isprintable()]
    found = {row[1]: Candidate(*row) for row in _BY_IDS.send(conn, wanted, pool_id=pool.id).rows}
    if unknown := [id_ for id_ in ids if id_ not in found]:
        names = ", ".join(map(repr, unknown[:5]))
        raise NotFoundError(f"The pool {pool.name!r} has no candidate with the id {names}.")
    return [found[id_] for id_ in ids]


def get(conn: sa.Connection, pool: Pool, id_: str) -> Candidate:
    return get_many(conn, pool, [id_])[0]


def by_key(conn: sa.Connection, pool: Pool, key: int) -> Candidate:
    row = (
        conn.execute(CANDIDATES.where(_I.candidate_id == key)).first() if key in pool.keys else None
    )
    if row is None:
        raise NotFoundError(f"The pool {pool.name!r} has no such candidate.")
    return Candidate(*row)


def protected_attributes(conn: sa.Connection, key: int) -> dict[str, str | float | None]:
    query = sa.select(protected.c.attributes).where(protected.c.candidate_id == key)
    return orjson.loads(conn.scalar(query) or "{}")


def changed_since(conn: sa.Connection, pool: Pool, moment: float) -> list[str]:
    """The outside ids of those whose newest profile arrived after this time."""
    query = CANDIDATES.with_only_columns(_I.outside_id).where(among(candidates.c.id, pool.keys))
    return list(conn.scalars(query.where(candidates.c.updated_at > moment)))
