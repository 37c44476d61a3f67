"""Results: each one's score, explanation and advice."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np
import sqlalchemy as sa
from pydantic import Field

from whyhire.advice.records import Advice
from whyhire.errors import NotFoundError
from whyhire.records import Record
from whyhire_db import advice, blocks, models
from whyhire_db.bulk import ByKeys, compact, insert_columns, split_rows
from whyhire_db.candidates import Candidate
from whyhire_db.coverage import Shelf
from whyhire_db.models import Version
from whyhire_db.pools import Pool
from whyhire_db.profiles import Batch
from whyhire_db.tables.candidates import explanations, identities

if TYPE_CHECKING:
    from whyhire.explain.explanation import Explanation

_I, _E = identities.c, explanations.c
_IDS = ByKeys(lambda among: sa.select(_I.candidate_id, _I.outside_id).where(among(_I.candidate_id)))
_BY_METHOD = ByKeys(
    lambda among: (
        sa.select(_E.candidate_id, _E.version, _E.contributions, _E.errors, _E.exact, _E.base_value)
        .where(among(_E.candidate_id))
        .filter_by(model_id=sa.bindparam("model"), method=sa.bindparam("method"))
    )
)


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


def add(conn: sa.Connection, model: Version, batch: Batch, why: "Explanation") -> None:
    """Store new results, in the transaction that moves their pointers."""
    entries = np.empty(len(batch), blocks.ENTRY)
    entries["key"], entries["version"], entries["score"] = batch.keys, batch.versions, why.scores
    blocks.add(conn, model.id, entries, why.values, why.error)


def shelf(method: str) -> Shelf:
    """Where explanations are kept that are not by the model's own method."""
    return Shelf(explanations, {"method": method})


def add_explanations(conn: sa.Connection, model: Version, batch: Batch, why: "Explanation") -> None:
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
    keys, method = compact(key for key, _ in names), method or card.method
    stored = blocks.contents(conn, model.id, keys)
    given = advice.ask(conn, model, keys, advised or advice.Options())
    others = None
    if method != card.method:
        rows = _BY_METHOD.send(conn, keys, model=model.id, method=method).rows
        others = {row[:2]: row[2:] for row in rows}
    ids = dict(_IDS.send(conn, keys).rows)  # last, so whoever is in it was whole in the others
    bodies = {(key, version): body for key, version, body in given.rows}
    features = card.spec.features

    def by_feature(packed: bytes, row: int) -> dict[str, float]:
        values = np.frombuffer(packed, "<f4", len(features), 4 * len(features) * row)
        return dict(zip(features, values.tolist(), strict=True))

    found = {}
    for entries, *own, created_at in stored.rows:
        for row, (key, version, score) in enumerate(blocks.unpack([entries]).tolist()):
            if (name := (key, version)) not in names or key not in ids:
                continue
            if others is None:
                (values, errors), exact, base_value, place = own, card.exact, card.base_value, row
            elif name in others:
                (values, errors, exact, base_value), place = others[name], 0
            else:
                continue
            found[name] = Result(
                candidate=ids[key],
                key=key,
                profile=version,
                model=model.version,
                score=score,
                threshold=card.threshold,
                recommended=score >= card.threshold,
                method=method,
                exact=exact,
                base_value=base_value,
                contributions=by_feature(values, place),
                errors=by_feature(errors, place) if errors else None,
                advice=Advice.model_validate_json(bodies[name]) if name in bodies else None,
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
