"""Results, and the pointer that names each candidate's current one."""

import time
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

import numpy as np
import sqlalchemy as sa
from pydantic import Field

from whyhire.advice.records import Advice
from whyhire.errors import NotFoundError
from whyhire.records import Record
from whyhire_db import advice, models
from whyhire_db.bulk import Ids, among, compact, fetch_columns, insert_columns
from whyhire_db.candidates import Candidate
from whyhire_db.coverage import exists_under, new_rows
from whyhire_db.layouts import split_rows
from whyhire_db.models import Version
from whyhire_db.pools import Pool
from whyhire_db.profiles import Batch
from whyhire_db.ranking import band
from whyhire_db.tables.candidates import candidates, explanations, identities, results

if TYPE_CHECKING:
    from whyhire.explain.explanation import Explanation

_R, _C = results.c, candidates.c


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


def stored(model: Version, method: str | None = None) -> sa.Exists:
    """For `coverage.lacking`: the result, or its explanation by another method."""
    if method in (None, model.card.method):
        return exists_under(model.id)
    return exists_under(model.id, explanations, method=str(method))


def add(conn: sa.Connection, model: Version, batch: Batch, why: "Explanation") -> int:
    """Store the batch's results, or its explanations by another method, unless they are there."""
    default = why.method == model.card.method
    table, method = (results, {}) if default else (explanations, {"method": why.method})
    rows = new_rows(conn, table, model.id, batch, **method)
    if not rows:
        return 0
    chosen = slice(None) if len(rows) == len(batch) else rows
    columns = {
        "model_id": model.id,
        "candidate_id": np.asarray(batch.keys)[chosen].tolist(),
        "version": np.asarray(batch.versions)[chosen].tolist(),
        "contributions": split_rows(why.values[chosen].astype("<f4", copy=False)),
    }
    if why.error is not None:
        columns["errors"] = split_rows(why.error[chosen].astype("<f4"))
    if default:
        scores = why.scores[chosen]
        columns |= {"score": scores.tolist(), "band": band(scores).tolist()}
        columns |= {"created_at": time.time()}
    else:
        columns |= {**method, "exact": why.exact, "base_value": why.base_value}
    insert_columns(conn, table, columns)
    return len(rows)


def point(conn: sa.Connection, model_id: int, keys: Ids) -> list[Sequence[int]]:
    """Point these candidates to their newest profile's result under the model, where it exists.

    Returns the keys and the versions of those that moved, for the feed.
    """
    elsewhere = _C.result_model_id.is_distinct_from(model_id) | (_C.result_version != _C.version)
    update = candidates.update().where(among(_C.id, keys), elsewhere, exists_under(model_id))
    update = update.values(result_model_id=model_id, result_version=_C.version)
    return fetch_columns(conn, update.returning(_C.id, _C.version), 2)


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
    query = sa.select(_R.candidate_id, _R.version, identities.c.outside_id, _R.score, _R.created_at)
    query = query.join(identities, identities.c.candidate_id == _R.candidate_id)
    query = query.where(_R.model_id == model.id, among(_R.candidate_id, keys))
    if method in (None, card.method):
        query = query.add_columns(_R.contributions, _R.errors)
    else:
        other = explanations.c
        same = (column == other[column.name] for column in results.primary_key)
        query = query.join(explanations, sa.and_(*same, other.method == method))
        query = query.add_columns(other.contributions, other.errors, other.exact, other.base_value)
    given = advice.read(conn, model, keys, advised or advice.Options())

    def by_feature(packed: bytes) -> dict[str, float]:
        return dict(zip(card.spec.features, np.frombuffer(packed, "<f4").tolist(), strict=True))

    found = {}
    for key, version, id_, score, created_at, values, errors, *own in conn.execute(query).all():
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
