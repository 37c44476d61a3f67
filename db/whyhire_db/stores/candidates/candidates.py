"""Candidates: their keys, ids, contact details and protected attributes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from hashlib import sha256
from typing import Any, NamedTuple

import orjson
import sqlalchemy as sa

from whyhire.errors import NotFoundError
from whyhire.values import fold
from whyhire_db.bulk import Ids, Row, among, fetch, insert_rows, upsert
from whyhire_db.stores.candidates.profiles import Packed
from whyhire_db.stores.pools.pools import Pool
from whyhire_db.tables.candidates import (
    candidates,
    erased_ids,
    file_values,
    identities,
    profiles,
    protected,
)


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


class Held(NamedTuple):
    """The facts that are stored of one candidate, for comparing with what arrives."""

    id: str
    name: str | None
    email: str | None
    key: int
    version: int
    result_model_id: int | None
    result_version: int | None
    layout_id: int
    numbers: bytes
    words: str
    protected: str | None  # these two are JSON
    file_values: str | None


_I, _C, _P = identities.c, candidates.c, profiles.c
CANDIDATES = sa.select(_I.candidate_id, _I.outside_id, _I.name, _I.email, *_C[1:]).join(
    candidates, _C.id == _I.candidate_id
)
_HELD = (
    sa.select(_I.outside_id, _I.name, _I.email, *_C[:4], _P.layout_id, _P.numbers, _P.words)
    .add_columns(protected.c.attributes, file_values.c.body)
    .join_from(identities, candidates, _C.id == _I.candidate_id)
    .join(profiles, (_P.candidate_id == _C.id) & (_P.version == _C.version))
    .outerjoin(protected, protected.c.candidate_id == _C.id)
    .outerjoin(file_values, file_values.c.candidate_id == _C.id)
)


def get_many(conn: sa.Connection, pool: Pool, ids: Sequence[str]) -> list[Candidate]:
    """The candidates with these outside ids, in the order given."""
    wanted = [id_ for id_ in ids if id_.isprintable()]
    query = CANDIDATES.where(_I.pool_id == pool.id, among(_I.outside_id, wanted))
    found = {row[1]: Candidate(*row) for row in conn.execute(query)}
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


def outside_ids(conn: sa.Connection, keys: Ids) -> dict[int, str]:
    query = sa.select(_I.candidate_id, _I.outside_id).where(among(_I.candidate_id, keys))
    return dict(fetch(conn, query))


def protected_attributes(conn: sa.Connection, keys: Ids) -> dict[int, dict[str, Any]]:
    rows = fetch(conn, protected.select().where(among(protected.c.candidate_id, keys)))
    return {key: orjson.loads(text) for key, text in rows}


def file_values_of(conn: sa.Connection, keys: Ids) -> dict[int, dict[str, Any]]:
    rows = fetch(conn, file_values.select().where(among(file_values.c.candidate_id, keys)))
    return {key: orjson.loads(text) for key, text in rows}


def changed_since(conn: sa.Connection, pool: Pool, moment: float) -> list[str]:
    """The outside ids of those whose newest profile arrived after this time."""
    query = CANDIDATES.with_only_columns(_I.outside_id).where(among(candidates.c.id, pool.keys))
    return list(conn.scalars(query.where(candidates.c.updated_at > moment)))


def held(conn: sa.Connection, pool: Pool, ids: Sequence[str]) -> dict[str, Held]:
    rows = fetch(conn, _HELD.where(_I.pool_id == pool.id, among(_I.outside_id, ids)))
    return {row[0]: Held._make(row) for row in rows}


def id_digest(pool: Pool, id_: str) -> str:
    """What is kept of an erased id."""
    return sha256(f"{pool.created_at!r} {id_}".encode()).hexdigest()[:32]


def erased_among(conn: sa.Connection, pool: Pool, ids: Sequence[str]) -> set[str]:
    query = sa.select(erased_ids.c.digest).where(erased_ids.c.pool_id == pool.id)
    if not ids or not conn.scalar(query.limit(1)):
        return set()
    by_digest = {id_digest(pool, id_): id_ for id_ in ids}
    found = conn.scalars(query.where(among(erased_ids.c.digest, list(by_digest))))
    return {by_digest[digest] for digest in found}


def mark_erased(conn: sa.Connection, pool: Pool, digests: Sequence[str]) -> None:
    insert_rows(conn, erased_ids, [(pool.id, digest) for digest in digests], if_new=True)


def unmark_erased(conn: sa.Connection, pool: Pool, ids: Sequence[str]) -> None:
    theirs = among(erased_ids.c.digest, [id_digest(pool, id_) for id_ in ids])
    conn.execute(erased_ids.delete().where(erased_ids.c.pool_id == pool.id, theirs))


@dataclass
class Upserts:
    """Changes to many candidates, gathered so that each table is written once."""

    pool_id: int
    now: float
    _inserts: dict[sa.Table, list[Row]] = field(default_factory=dict)
    _json: dict[sa.Column, dict[int, Mapping[str, Any]]] = field(default_factory=dict)
    _contacts: list[dict[str, Any]] = field(default_factory=list)
    _revised: list[int] = field(default_factory=list)

    def add(
        self, key: int, id_: str, contact: Mapping[str, Any], groups: Mapping[str, Any]
    ) -> None:
        self._insert(candidates, key, 1, None, None, False, self.now)
        self._insert(identities, key, self.pool_id, id_, *_contact(id_, contact).values())
        if groups:
            self._insert(protected, key, _to_json(groups))

    def add_profile(self, key: int, version: int, layout_id: int, packed: Packed) -> None:
        self._insert(profiles, key, version, layout_id, *packed, self.now)
        if version > 1:
            self._revised.append(key)

    def set_contact(self, key: int, id_: str, contact: Mapping[str, Any]) -> None:
        self._contacts.append({"key": key} | _contact(id_, contact))

    def set_protected(self, key: int, groups: Mapping[str, Any]) -> None:
        self._json.setdefault(protected.c.attributes, {})[key] = groups

    def set_file_values(self, key: int, values: Mapping[str, Any]) -> None:
        self._json.setdefault(file_values.c.body, {})[key] = values

    def _insert(self, table: sa.Table, *row: object) -> None:
        self._inserts.setdefault(table, []).append(row)

    def write(self, conn: sa.Connection) -> None:
        if self._revised:
            update = candidates.update().where(among(_C.id, sorted(self._revised)))
            conn.execute(update.values(version=_C.version + 1, updated_at=self.now))
        if self._contacts:
            theirs = _I.candidate_id == sa.bindparam("key")
            conn.execute(identities.update().where(theirs), self._contacts)
        for column, by_key in self._json.items():
            insert = upsert(conn, column.table)
            replaced = {column.name: insert.excluded[column.name]}
            rows = [{"candidate_id": k, column.name: _to_json(v)} for k, v in by_key.items()]
            conn.execute(
                insert.on_conflict_do_update(index_elements=["candidate_id"], set_=replaced), rows
            )
        for table, new in self._inserts.items():
            insert_rows(conn, table, new)


def _contact(id_: str, contact: Mapping[str, Any]) -> dict[str, Any]:
    name, email = contact.get("name"), contact.get("email")
    return {
        "name": name,
        "email": email,
        "email_key": fold(email) if email else None,
        "search_key": " ".join(filter(None, (id_, name, email))).casefold(),
    }


def _to_json(values: Mapping[str, Any]) -> str:
    return orjson.dumps(values, option=orjson.OPT_SORT_KEYS).decode()
