"""Reading profile versions, one at a time or by column."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
import sqlalchemy as sa

from whyhire_db import layouts
from whyhire_db.bulk import Among, ByKeys, Ids, by_column
from whyhire_db.layouts import Columns, Value
from whyhire_db.tables.candidates import candidates, profiles

_P = profiles.c
PACKED = sa.select(_P.candidate_id, _P.version, _P.layout_id, _P.numbers, _P.words)


def newest_among(among: Among) -> sa.Select:
    """Naming the keys on both tables lets the database walk the two indexes side by side.

    The caller sorts the rows, which the database would do on disk.
    """
    c = candidates.c
    query = PACKED.join(candidates, (c.id == _P.candidate_id) & (c.version == _P.version))
    return query.where(among(c.id), among(_P.candidate_id))


_NEWEST = ByKeys(newest_among)
_EVERY = ByKeys(lambda among: PACKED.where(among(_P.candidate_id)))


@dataclass(frozen=True)
class Profile:
    version: int
    values: dict[str, Value]
    created_at: float


@dataclass(frozen=True)
class Batch:
    """Profiles by column, as a model takes them."""

    keys: list[int]
    versions: list[int]
    columns: Columns

    def __len__(self) -> int:
        return len(self.keys)

    def take(self, rows: Sequence[int]) -> Self:
        if len(rows) == len(self):
            return self
        columns = {name: column[np.asarray(rows, int)] for name, column in self.columns.items()}
        return type(self)([self.keys[r] for r in rows], [self.versions[r] for r in rows], columns)


def history(conn: sa.Connection, key: int) -> list[Profile]:
    """All of one candidate's profiles, oldest first."""
    query = sa.select(profiles).where(_P.candidate_id == key).order_by(_P.version)
    return [_profile(conn, row) for row in conn.execute(query).all()]


def get(conn: sa.Connection, key: int, version: int) -> Profile:
    query = sa.select(profiles).where(_P.candidate_id == key, _P.version == version)
    return _profile(conn, conn.execute(query).one())


def _profile(conn: sa.Connection, row: sa.Row) -> Profile:
    values = layouts.by_id(conn, row.layout_id).unpack_one(row.numbers, row.words)
    return Profile(row.version, values, row.created_at)


def newest(conn: sa.Connection, keys: Ids, names: Iterable[str]) -> Batch:
    return unpack(conn, by_column(sorted(_NEWEST.send(conn, keys).rows), 5), names)


def pinned(conn: sa.Connection, keys: Ids, versions: dict[int, int], names: Iterable[str]) -> Batch:
    """The given version of each candidate that has one in `versions`, and otherwise the newest."""
    rows = sorted(_EVERY.send(conn, keys).rows)
    chosen = {r[0]: r for r in rows if r[1] <= versions.get(r[0], r[1])}
    return unpack(conn, by_column(list(chosen.values()), 5), names)


def unpack(conn: sa.Connection, packed: Sequence[list[Any]], names: Iterable[str]) -> Batch:
    """From the columns of `PACKED`. A feature that was added to the spec after a profile was
    stored is unknown in it."""
    keys, versions, layout_ids, numbers, words = packed
    if len(distinct := set(layout_ids)) == 1:
        columns = layouts.by_id(conn, layout_ids[0]).unpack(numbers, words)
    else:
        parts = []
        for layout_id in sorted(distinct):
            rows = np.flatnonzero(np.equal(layout_ids, layout_id))
            layout = layouts.by_id(conn, layout_id)
            part = layout.unpack([numbers[r] for r in rows], [words[r] for r in rows])
            parts.append(pd.DataFrame(part, index=rows))
        merged = pd.concat(parts).sort_index() if parts else {}
        columns = {name: merged[name].to_numpy() for name in merged}
    unknown = np.full(len(keys), np.nan)
    return Batch(keys, versions, {name: columns.get(name, unknown) for name in names})
