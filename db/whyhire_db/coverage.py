"""Which profiles a model has already been run on, so that nothing is computed twice."""

from collections.abc import Iterable, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
import sqlalchemy as sa

from whyhire_db import blocks, profiles
from whyhire_db.bulk import Among, ByKeys, Ids, by_column
from whyhire_db.profiles import Batch
from whyhire_db.tables.candidates import candidates

_C, _MODEL = candidates.c, sa.bindparam("model", type_=sa.Integer)
# A result is stored only as its pointer moves to it. So where the pointer is at an earlier profile
# there is none, and only where it is at another model's result do the blocks need looking at.
_NEW, _UNSURE, _POINTED = range(3)
_STANDING = sa.case(
    (_C.result_version.is_distinct_from(_C.version), _NEW),
    (_C.result_model_id == _MODEL, _POINTED),
    else_=_UNSURE,
)


class Shelf(NamedTuple):
    """Where advice or a second explanation is kept: a table, and the rest of its primary key."""

    table: sa.Table
    labels: dict[str, str]


class Coverage(NamedTuple):
    """Candidates' newest profiles, and the positions among them of those that need each thing."""

    batch: Batch
    unpointed: Sequence[int]
    unscored: Sequence[int]
    lacking: Sequence[Sequence[int]]  # a row on each shelf


def _has_row(table: sa.Table) -> sa.ColumnElement[bool]:
    """It is not an EXISTS, which PostgreSQL turns into a scan while it thinks the rows few."""
    labels = list(table.primary_key)[3:]
    found = sa.select(table.c.version).where(
        table.c.model_id == _MODEL,
        table.c.candidate_id == _C.id,
        table.c.version == _C.version,
        *(column == sa.bindparam(f"{table.name}_{column.name}") for column in labels),
    )
    return found.correlate(candidates).scalar_subquery().is_not(None)


@cache
def _query(everyone: bool, *tables: sa.Table) -> ByKeys:
    def build(among: Among) -> sa.Select:
        present = list(map(_has_row, tables))
        query = profiles.newest_among(among).add_columns(_STANDING, *present)
        return query if everyone else query.where(~sa.and_(_STANDING == _POINTED, *present))

    return ByKeys(build)


def survey(
    conn: sa.Connection,
    model_id: int,
    keys: Ids,
    names: Iterable[str],
    shelves: Sequence[Shelf],
    *,
    everyone: bool,
) -> Coverage:
    """Those who need nothing are left out, unless `everyone` is wanted."""
    labels = {f"{t.name}_{name}": value for t, named in shelves for name, value in named.items()}
    query = _query(everyone, *(shelf.table for shelf in shelves))
    rows = sorted(query.send(conn, keys, model=model_id, **labels).rows)
    columns = by_column(rows, 6 + len(shelves))
    batch, standing = profiles.unpack(conn, columns[:5], names), np.array(columns[5], np.int8)
    unscored = unpointed = (standing != _POINTED).nonzero()[0]
    if _UNSURE in columns[5]:
        unscored = np.isnan(blocks.scores(conn, model_id, batch.keys, batch.versions)).nonzero()[0]
    lacking = [[row for row, there in enumerate(flags) if not there] for flags in columns[6:]]
    return Coverage(batch, unpointed.tolist(), unscored.tolist(), lacking)
