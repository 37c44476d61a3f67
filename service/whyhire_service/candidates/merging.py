"""Storing candidates as they arrive, from a file or one at a time. Only changes are written."""

import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import repeat
from typing import Any, NamedTuple

import orjson
import pandas as pd
import sqlalchemy as sa

from whyhire.errors import RequestError
from whyhire.spec import Spec
from whyhire.values import fold
from whyhire_db import layouts
from whyhire_db.stores.candidates import outcomes
from whyhire_db.stores.pools import pools
from whyhire_db.bulk import ByKeys, insert_rows
from whyhire_db.stores.candidates.profiles import Layout
from whyhire_db.stores.candidates.outcomes import Decision, Origin
from whyhire_db.stores.pools.pools import Pool
from whyhire_db.statements import Reply, Statement
from whyhire_db.tables.candidates import candidates, identities, profiles, protected


class Arrival(NamedTuple):
    """What is being said of one candidate. Whatever it leaves out stays as it was."""

    id: str
    profile: tuple[bytes, str] | None  # packed by the layout of the pool's intake spec
    protected: dict[str, Any]
    contact: dict[str, str | None]  # "name" and "email"
    outcome: bool | None


class Stored(NamedTuple):
    id: str
    key: int
    version: int
    created: bool
    changed: bool  # whether this is a new profile version


def from_table(table: pd.DataFrame, spec: Spec) -> list[Arrival]:
    def cells(name: str | None) -> list[Any]:
        return table[name].to_numpy(object, na_value=None).tolist()

    def records(names: dict[str, str | None]) -> Iterable[dict[str, Any]]:
        present = {key: cells(name) for key, name in names.items() if name in table}
        rows = zip(*present.values(), strict=True) if present else repeat((), len(table))
        return (dict(zip(present, row, strict=True)) for row in rows)

    column = spec.outcome.column
    return list(
        map(
            Arrival,
            table.index.tolist(),
            zip(*Layout.of(spec).pack(table), strict=True),
            records({name: name for name in spec.protected}),
            records(dict(spec.contact)),
            cells(column) if column in table else repeat(None),
        )
    )


_I, _C, _P = identities.c, candidates.c, profiles.c
_STORED = (
    sa.select(_I.outside_id, _I.name, _I.email, _C.id, _C.version, _C.result_model_id)
    .add_columns(_P.layout_id, _P.numbers, _P.words, protected.c.attributes)
    .join_from(identities, candidates, _C.id == _I.candidate_id)
    .join(profiles, (_P.candidate_id == _C.id) & (_P.version == _C.version))
    .outerjoin(protected, protected.c.candidate_id == _C.id)
    .where(_I.pool_id == sa.bindparam("pool_id"))
)
_KNOWN = ByKeys(lambda among: _STORED.where(among(_I.outside_id)))
_NEXT_VERSION = ByKeys(
    lambda among: candidates.update().where(among(_C.id)).values(version=_C.version + 1)
)
_SET_CONTACT = identities.update().where(_I.candidate_id == sa.bindparam("key"))
_SET_PROTECTED = protected.update().where(protected.c.candidate_id == sa.bindparam("key"))
_SET_ISSUED = Statement(pools.pools.update().where(pools.pools.c.id == sa.bindparam("pool")))


class _Known(NamedTuple):
    outside_id: str
    name: str | None
    email: str | None
    id: int
    version: int
    result_model_id: int | None
    layout_id: int
    numbers: bytes
    words: str
    attributes: str | None


@dataclass
class _Writes:
    """The rows to insert in each table, and the parameters of each update."""

    inserts: dict[sa.Table, list[tuple]]
    updates: dict[sa.Update, list[dict[str, Any]]]

    def run(self, conn: sa.Connection) -> None:
        for statement, changes in self.updates.items():
            if changes:
                conn.execute(statement, changes)
        for table, rows in self.inserts.items():
            if rows:
                insert_rows(conn, table, rows)


def hold(conn: sa.Connection, pool_id: int, ids: Sequence[str]) -> tuple[Pool, Reply]:
    """Hold the pool's intake. Returns the pool, and what `store` must know of these ids."""
    pools.lock(conn, pool_id, intake=True)
    before = _KNOWN.send(conn, ids, pool_id=pool_id)
    return pools.by_id(conn, pool_id), before


def store(
    conn: sa.Connection, pool: Pool, before: Reply, arrivals: Sequence[Arrival], origin: Origin
) -> list[Stored]:
    """Store arrivals with distinct ids, given what `hold` returned for them."""
    layout_id, now = layouts.register(conn, pool.id, Layout.of(pool.intake_spec)), time.time()
    known = {row[0]: _Known(*row) for row in before.rows}
    writes = _Writes(
        {candidates: [], identities: [], profiles: [], protected: []},
        {_SET_CONTACT: [], _SET_PROTECTED: []},
    )
    stored, decisions, next_key = [], {}, pool.keys.stop
    for arrival in arrivals:
        if (old := known.get(arrival.id)) is None:
            now_stored = _add(writes, arrival, next_key, pool.id, now)
            next_key += 1
        else:
            now_stored = _amend(writes, arrival, old, layout_id)
        _, key, version, _, changed = now_stored
        if changed and arrival.profile:
            writes.inserts[profiles].append((key, version, layout_id, *arrival.profile, now))
        if arrival.outcome is not None:
            had_result = old is not None and old.result_model_id is not None
            decisions[key] = Decision(arrival.outcome, version, had_result)
        stored.append(now_stored)
    if revised := [s.key for s in stored if s.changed and not s.created]:
        _NEXT_VERSION.send(conn, sorted(revised), updated_at=now)
    writes.run(conn)
    if next_key > pool.keys.stop:
        _SET_ISSUED.send(conn, pool=pool.id, keys_issued=next_key - pool.keys.start)
    outcomes.record(conn, pool.id, decisions, origin)
    return stored


def _add(writes: _Writes, arrival: Arrival, key: int, pool_id: int, now: float) -> Stored:
    if arrival.profile is None:
        raise RequestError(f"The candidate {arrival.id!r} is new, so send their features too.")
    contact = _contact(arrival.id, arrival.contact)
    writes.inserts[candidates].append((key, 1, None, None, False, now))
    writes.inserts[identities].append((key, pool_id, arrival.id, *contact.values()))
    if arrival.protected:
        writes.inserts[protected].append((key, _json(arrival.protected)))
    return Stored(arrival.id, key, 1, created=True, changed=True)


def _amend(writes: _Writes, arrival: Arrival, old: _Known, layout_id: int) -> Stored:
    changed = arrival.profile is not None and (
        old.layout_id != layout_id or arrival.profile != (old.numbers, old.words)
    )
    key, version = old.id, old.version + changed
    contact = {"name": old.name, "email": old.email}
    if contact | arrival.contact != contact:
        changes = _contact(arrival.id, contact | arrival.contact)
        writes.updates[_SET_CONTACT].append({"key": key} | changes)
    if arrival.protected and old.attributes is None:
        writes.inserts[protected].append((key, _json(arrival.protected)))
    elif arrival.protected and old.attributes:
        attributes = _json(orjson.loads(old.attributes) | arrival.protected)
        if attributes != old.attributes:
            writes.updates[_SET_PROTECTED].append({"key": key, "attributes": attributes})
    return Stored(arrival.id, key, version, created=False, changed=changed)


def _contact(id_: str, contact: dict[str, str | None]) -> dict[str, Any]:
    name, email = contact.get("name"), contact.get("email")
    return {
        "name": name,
        "email": email,
        "email_key": fold(email) if email else None,
        "search_key": " ".join(filter(None, (id_, name, email))).casefold(),
    }


def _json(attributes: dict[str, Any]) -> str:
    return orjson.dumps(attributes, option=orjson.OPT_SORT_KEYS).decode()
