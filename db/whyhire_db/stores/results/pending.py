"""What a model has yet to compute, and storing it.

A worker computes outside any transaction, and then writes with optimistic locking. Each candidate
has a pointer to their current result. Moving it locks its row, so of two jobs that computed one
result, only one can store it.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import sqlalchemy as sa

from whyhire_db.bulk import Ids, among, by_column, fetch, insert_columns, split_rows
from whyhire_db.stores.candidates import profiles
from whyhire_db.stores.candidates.profiles import Batch
from whyhire_db.stores.pools.models import Version
from whyhire_db.stores.results import blocks
from whyhire_db.stores.results.advice import Options
from whyhire_db.tables.candidates import advice, candidates, explanations

if TYPE_CHECKING:
    from whyhire.explain.explanation import Explanation

_C, _MODEL = candidates.c, sa.bindparam("model", type_=sa.Integer)
# A result is stored only as its pointer moves to it. So where the pointer is at an earlier profile
# there is none, and only where it is at another model's result do the blocks need looking at.
_NEW, _UNSURE, _CURRENT = range(3)
_POINTER = sa.case(
    (_C.result_version.is_distinct_from(_C.version), _NEW),
    (_C.result_model_id == _MODEL, _CURRENT),
    else_=_UNSURE,
)
_ELSEWHERE = _C.result_model_id.is_distinct_from(_MODEL) | (_C.result_version != _C.version)


class StaleWriteError(Exception):
    """Since they were read, some of these candidates were changed, erased or scored."""


class PendingWork(NamedTuple):
    """Candidates' newest profiles, and the positions among them of those that need each thing."""

    batch: Batch
    pointers: Sequence[int]
    results: Sequence[int]
    advice: Sequence[int]
    explanations: Sequence[int]


def _has_row(table: sa.Table, **labels: str) -> sa.ColumnElement[bool]:
    """It is not an EXISTS, which PostgreSQL turns into a scan while it thinks the rows few."""
    found = sa.select(table.c.version).filter_by(model_id=_MODEL, **labels)
    found = found.where(table.c.candidate_id == _C.id, table.c.version == _C.version)
    return found.correlate(candidates).scalar_subquery().is_not(None)


def find_pending_work(
    conn: sa.Connection,
    model: Version,
    keys: Ids,
    options: Options | None,
    method: str | None,
    *,
    everyone: bool,
) -> PendingWork:
    """`options` asks for advice, and `method` for a second explanation.

    Those who need nothing are left out, unless `everyone` is wanted.
    """
    extras = {}
    if options:
        extras[advice] = _has_row(advice, **options.columns(model))
    if method not in (None, model.card.method):
        extras[explanations] = _has_row(explanations, method=str(method))
    query = profiles.select_newest(keys).add_columns(_POINTER, *extras.values())
    if not everyone:
        query = query.where(~sa.and_(_POINTER == _CURRENT, *extras.values()))
    columns = by_column(sorted(fetch(conn, query, model=model.id)), 6 + len(extras))
    batch = profiles.unpack(conn, columns[:5], model.card.spec)
    unscored = moving = (np.array(columns[5], np.int8) != _CURRENT).nonzero()[0]
    if _UNSURE in columns[5]:
        unscored = np.isnan(blocks.scores(conn, model.id, batch.keys, batch.versions)).nonzero()[0]
    present = dict(zip(extras, columns[6:], strict=True))
    lacking = (
        [row for row, there in enumerate(present.get(table, ())) if not there]
        for table in (advice, explanations)
    )
    return PendingWork(batch, moving.tolist(), unscored.tolist(), *lacking)


def unscored_keys(conn: sa.Connection, model_id: int, keys: range) -> list[int]:
    """Those whose current result is not this model's for their newest profile."""
    query = sa.select(_C.id).where(among(_C.id, keys), _C.version > 0, _ELSEWHERE)
    return [key for (key,) in fetch(conn, query, model=model_id)]


def move_pointers(conn: sa.Connection, model_id: int, batch: Batch) -> None:
    """Point each of these candidates to the model's result for this profile, which must still be
    their newest. The caller has locked the pool."""
    theirs, oldest, newest = among(_C.id, batch.keys), min(batch.versions), max(batch.versions)
    update = candidates.update().where(theirs, _C.version.between(oldest, newest), _ELSEWHERE)
    update = update.values(result_model_id=_MODEL, result_version=_C.version)
    if conn.execute(update, {"model": model_id}).rowcount != len(batch):
        raise StaleWriteError
    total = sa.select(sa.func.sum(_C.version)).where(theirs)
    if oldest != newest and conn.scalar(total) != sum(batch.versions):  # versions only rise
        raise StaleWriteError


def require_present(conn: sa.Connection, batch: Batch) -> None:
    """None of these candidates has been erased. The caller has locked the pool."""
    if conn.scalar(sa.select(_C.id).where(among(_C.id, batch.keys), _C.version == 0).limit(1)):
        raise StaleWriteError


def add_results(conn: sa.Connection, model: Version, batch: Batch, why: "Explanation") -> None:
    """Store new results, in the transaction that moves their pointers."""
    entries = np.empty(len(batch), blocks.ENTRY)
    entries["key"], entries["version"], entries["score"] = batch.keys, batch.versions, why.scores
    blocks.add(conn, model.id, entries, why.values, why.error)


def add_explanations(conn: sa.Connection, model: Version, batch: Batch, why: "Explanation") -> None:
    """Store explanations that are not by the model's own method."""
    columns = {
        "model_id": model.id,
        "candidate_id": batch.keys,
        "version": batch.versions,
        "method": why.method,
        "exact": why.exact,
        "base_value": why.base_value,
        "contributions": split_rows(why.values.astype("<f4")),
        "errors": None if why.error is None else split_rows(why.error.astype("<f4")),
    }
    insert_columns(conn, explanations, columns, if_new=True)
