"""Moving the pointer that names each candidate's current result.

A worker computes outside any transaction, and then writes on condition that nothing has changed.
Moving a pointer locks its row, so of two jobs that computed one result, only one can store it.
"""

import sqlalchemy as sa

from whyhire_db.bulk import Among, ByKeys
from whyhire_db.profiles import Batch
from whyhire_db.tables.candidates import candidates

_C, _MODEL = candidates.c, sa.bindparam("model", type_=sa.Integer)


class OvertakenError(Exception):
    """Since they were read, some of these candidates were changed, erased or scored."""


def _moving(among: Among) -> sa.Update:
    elsewhere = _C.result_model_id.is_distinct_from(_MODEL) | (_C.result_version != _C.version)
    as_read = _C.version.between(sa.bindparam("oldest"), sa.bindparam("newest"))
    update = candidates.update().where(among(_C.id), as_read, elsewhere)
    return update.values(result_model_id=_MODEL, result_version=_C.version)


_MOVE = ByKeys(_moving)
_SAME_VERSIONS = ByKeys(
    lambda among: (
        sa.select(sa.func.count())
        .where(among(_C.id))
        .having(sa.func.sum(_C.version) == sa.bindparam("total"))
    )
)
_ERASED = ByKeys(lambda among: sa.select(_C.id).where(among(_C.id), _C.version == 0))


def move(conn: sa.Connection, model_id: int, batch: Batch) -> None:
    """Point each of these candidates to the model's result for this profile, which must still be
    their newest. The caller holds the pool."""
    keys, oldest, newest = batch.keys, min(batch.versions), max(batch.versions)
    moved = _MOVE.send(conn, keys, model=model_id, oldest=oldest, newest=newest)
    moved.expect(len(keys), OvertakenError)
    if oldest != newest:  # versions only rise, so the same sum means the same versions
        _SAME_VERSIONS.send(conn, keys, total=sum(batch.versions)).expect(1, OvertakenError)


def require_present(conn: sa.Connection, batch: Batch) -> None:
    """None of these candidates has been erased. The caller holds the pool."""
    _ERASED.send(conn, batch.keys).expect(0, OvertakenError)
