"""Reading profile versions, one at a time or by column."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
import sqlalchemy as sa

from whyhire_db import layouts
from whyhire_db.bulk import Ids, among, fetch_columns
from whyhire_db.layouts import Columns, Value
from whyhire_db.tables.candidates import candidates, profiles

_P = profiles.c
PACKED = sa.select(_P.candidate_id, _P.version, _P.layout_id, _P.numbers, _P.words)
NEWEST = PACKED.join(
    candidates, (candidates.c.id == _P.candidate_id) & (candidates.c.version == _P.version)
)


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
    query = NEWEST.where(among(candidates.c.id, keys)).order_by(candidates.c.id)
    return unpack(conn, fetch_columns(conn, query, 5), names)


def pinned(conn: sa.Connection, keys: Ids, versions: dict[int, int], names: Iterable[str]) -> Batch:
    """The given version of each candidate that has one in `versions`, and otherwise the newest."""
    query = PACKED.where(among(_P.candidate_id, keys)).order_by(_P.candidate_id, _P.version)
    chosen = {
        row[0]: row for row in conn.execute(query).all() if row[1] <= versions.get(row[0], row[1])
    }
    return unpack(conn, list(zip(*chosen.values(), strict=True)) or [()] * 5, names)


def unpack(conn: sa.Connection, packed: Sequence[Sequence[Any]], names: Iterable[str]) -> Batch:
    """A feature that was added to the spec after a profile was stored is unknown in it."""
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
    return Batch(list(keys), list(versions), {name: columns.get(name, unknown) for name in names})
