"""Which profiles a model has already been run on, so that nothing is computed twice."""

from collections.abc import Iterable, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
import sqlalchemy as sa

from whyhire_db import profiles
from whyhire_db.bulk import Among, ByKeys, Ids, by_column
from whyhire_db.profiles import Batch
from whyhire_db.tables.candidates import candidates

_C = candidates.c
_FEW = 50


class Shelf(NamedTuple):
    """Where one kind of computed row is kept: a table, and the rest of its primary key."""

    table: sa.Table
    labels: dict[str, str]


def has_row(table: sa.Table, prefix: str = "") -> sa.ColumnElement[bool]:
    """A condition on `candidates`: the table has a row for the newest profile.

    It takes the parameter `model`, and each of the shelf's labels under the prefix. It is not an
    EXISTS, which PostgreSQL turns into a scan of all the model's rows while it thinks them few.
    """
    labels = list(table.primary_key)[3:]
    found = sa.select(table.c.version).where(
        table.c.model_id == sa.bindparam("model"),
        table.c.candidate_id == _C.id,
        table.c.version == _C.version,
        *(column == sa.bindparam(prefix + column.name) for column in labels),
    )
    return found.correlate(candidates).scalar_subquery().is_not(None)


@cache
def _lacking(*tables: sa.Table) -> ByKeys:
    def build(among: Among) -> sa.Select:
        present = [has_row(table, f"{table.name}_") for table in tables]
        query = profiles.newest_among(among).where(~sa.and_(*present))
        return query.add_columns(*present) if len(tables) > 1 else query

    return ByKeys(build)


@cache
def _any_row(table: sa.Table) -> ByKeys:
    query = sa.select(table.c.version).where(table.c.model_id == sa.bindparam("model")).limit(1)
    return ByKeys(lambda among: query.where(among(table.c.candidate_id)))


def lacking(
    conn: sa.Connection, model_id: int, keys: Ids, names: Iterable[str], shelves: Sequence[Shelf]
) -> tuple[Batch, list[Sequence[int]]]:
    """The newest profiles that lack a row on any shelf, and the positions that lack each."""
    if len(keys) > _FEW and not any(
        _any_row(s.table).rows(conn, keys, model=model_id) for s in shelves
    ):
        batch = profiles.newest(conn, keys, names)  # as after a promotion: no look-up for each
        return batch, [range(len(batch))] * len(shelves)
    labels = {f"{t.name}_{name}": value for t, named in shelves for name, value in named.items()}
    rows = _lacking(*(shelf.table for shelf in shelves)).rows(conn, keys, model=model_id, **labels)
    batch = profiles.unpack(conn, rows, names)
    if len(shelves) == 1:
        return batch, [range(len(batch))]
    present = by_column([row[-len(shelves) :] for row in rows], len(shelves))
    return batch, [np.flatnonzero(np.logical_not(flags)).tolist() for flags in present]
