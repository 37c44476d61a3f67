"""Results, and the pointer that names each candidate's current one."""

import time
from collections.abc import Iterable
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import sqlalchemy as sa
from pydantic import Field

from whyhire.advice.records import Advice
from whyhire.errors import NotFoundError
from whyhire.records import Record
from whyhire_db import advice, models
from whyhire_db.bulk import Among, ByKeys, Ids, compact, insert_columns
from whyhire_db.candidates import Candidate
from whyhire_db.coverage import Shelf, has_row
from whyhire_db.models import Version
from whyhire_db.pools import Pool
from whyhire_db.profiles import Batch
from whyhire_db.ranking import band
from whyhire_db.tables.candidates import candidates, explanations, identities, results

if TYPE_CHECKING:
    from whyhire.explain.explanation import Explanation

_R, _C = results.c, candidates.c
_FEW = 50


class Result(Record):
    """One profile version's score and explanation under one model version."""

    candidate: str
    key: int = Field(description="Ours for the candidate. An erasure in the feed names only this")
    profile: int = Field(description="The profile's version")
    model: int = Field(description="The model's version")
    score: float
    threshold: float
    recommended: bool
    method: str
    exact: bool
    base_value: float = Field(description="With the contributions, adds up to the log-odds")
    contributions: dict[str, float]
    errors: dict[str, float] | None = Field(description="Where the method estimates its error")
    advice: Advice | None
    created_at: float = Field(description="Seconds since 1970")


def shelf(model: Version, method: str | None = None) -> Shelf:
    """Where results are kept, or their explanations by another method."""
    if method is None or method == model.card.method:
        return Shelf(results, {})
    return Shelf(explanations, {"method": method})


def add(conn: sa.Connection, model: Version, batch: Batch, why: "Explanation") -> int:
    """Store results, or explanations by another method, and return how many are new."""
    table, labels = shelf(model, why.method)
    columns = {
        "model_id": model.id,
        "candidate_id": np.asarray(batch.keys),
        "version": np.asarray(batch.versions),
        "contributions": why.values.astype("<f4", copy=False),
        **labels,
    }
    if why.error is not None:
        columns["errors"] = why.error.astype("<f4")
    if table is results:
        scores = why.scores
        columns |= {"score": scores, "band": band(model.id, scores), "created_at": time.time()}
    else:
        columns |= {"exact": why.exact, "base_value": why.base_value}
    return insert_columns(conn, table, columns, if_new=True)


def _moving(among: Among, *where: sa.ColumnElement[bool]) -> sa.Update:
    model = sa.bindparam("model", type_=sa.Integer)
    elsewhere = _C.result_model_id.is_distinct_from(model) | (_C.result_version != _C.version)
    update = candidates.update().where(among(_C.id), elsewhere, *where)
    update = update.values(result_model_id=model, result_version=_C.version)
    return update.returning(_C.id, _C.version)


def _reading(among: Among, *, other_method: bool) -> sa.Select:
    query = sa.select(_R.candidate_id, _R.version, identities.c.outside_id, _R.score, _R.created_at)
    query = query.join(identities, identities.c.candidate_id == _R.candidate_id)
    query = query.where(_R.model_id == sa.bindparam("model"), among(_R.candidate_id))
    query = query.where(among(identities.c.candidate_id))
    if not other_method:
        return query.add_columns(_R.contributions, _R.errors)
    other = explanations.c
    same = (column == other[column.name] for column in results.primary_key)
    query = query.join(explanations, sa.and_(*same, other.method == sa.bindparam("method")))
    return query.add_columns(other.contributions, other.errors, other.exact, other.base_value)


_POINT_ALL, _POINT = ByKeys(_moving), ByKeys(lambda among: _moving(among, has_row(results)))
_READ = {
    t: ByKeys(partial(_reading, other_method=t is not results)) for t in (results, explanations)
}


def point(
    conn: sa.Connection, model_id: int, keys: Ids, stored: Batch | None = None
) -> list[tuple[int, int]]:
    """Point these candidates to their newest profile's result under the model, where it exists.

    Returns the key and the version of each that moved, for the feed. If results were just `stored`
    for all of them, none needs looking up, unless a newer profile has arrived meanwhile.
    """
    if stored is not None and len(stored) == len(keys) > _FEW:
        with conn.begin_nested() as attempt:
            moved = _POINT_ALL.rows(conn, keys, model=model_id)
            names = list(zip(stored.keys, stored.versions, strict=True))
            if moved == names or set(names).issuperset(moved):
                return moved
            attempt.rollback()
    return _POINT.rows(conn, keys, model=model_id)


def read(
    conn: sa.Connection,
    model: Version,
    names: Iterable[tuple[int, int]],
    method: str | None = None,
    advised: advice.Options | None = None,
) -> dict[tuple[int, int], Result]:
    """The named results, less any that were erased.

    `method` picks an explanation other than the default, and `advised` other advice.
    """
    card, names = model.card, set(names)
    keys = compact(key for key, _ in names)
    table, labels = shelf(model, method)
    rows = _READ[table].rows(conn, keys, model=model.id, **labels)
    given = advice.read(conn, model, keys, advised or advice.Options())

    def by_feature(packed: bytes) -> dict[str, float]:
        return dict(zip(card.spec.features, np.frombuffer(packed, "<f4").tolist(), strict=True))

    found = {}
    for key, version, id_, score, created_at, values, errors, *own in rows:
        if (key, version) in names:
            exact, base_value = own or (card.exact, card.base_value)
            found[key, version] = Result(
                candidate=id_,
                key=key,
                profile=version,
                model=model.version,
                score=score,
                threshold=card.threshold,
                recommended=score >= card.threshold,
                method=method or card.method,
                exact=exact,
                base_value=base_value,
                contributions=by_feature(values),
                errors=by_feature(errors) if errors else None,
                advice=given.get((key, version)),
                created_at=created_at,
            )
    return found


def current(conn: sa.Connection, candidate: Candidate) -> Result:
    if candidate.result_model_id is not None and candidate.result_version is not None:
        name = (candidate.key, candidate.result_version)
        if result := read(conn, models.by_id(conn, candidate.result_model_id), [name]).get(name):
            return result
    raise NotFoundError(f"The candidate {candidate.id!r} has no result yet.")


def history(conn: sa.Connection, pool: Pool, candidate: Candidate) -> list[Result]:
    """Every result of one candidate, newest first."""
    names = [(candidate.key, version + 1) for version in range(candidate.version)]
    found = (r for model in models.every(conn, pool) for r in read(conn, model, names).values())
    return sorted(found, key=lambda result: -result.created_at)
