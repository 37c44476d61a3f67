"""Results: each one's score, explanation and advice."""

from collections.abc import Collection, Iterator
from typing import TYPE_CHECKING

import numpy as np
import sqlalchemy as sa
from pydantic import Field

from whyhire.advice.records import Advice
from whyhire.errors import NotFoundError
from whyhire.records import Record
from whyhire_db import advice, blocks, models
from whyhire_db.bulk import ByKeys, Ids, compact, insert_columns, split_rows
from whyhire_db.candidates import Candidate
from whyhire_db.coverage import Shelf
from whyhire_db.models import Version
from whyhire_db.pools import Pool
from whyhire_db.profiles import Batch
from whyhire_db.statements import Row
from whyhire_db.tables.candidates import explanations, identities

if TYPE_CHECKING:
    from whyhire.explain.explanation import Explanation

Name = tuple[int, int]  # a candidate's key and a profile version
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


class Reading:
    """Some candidates' results under one model, asked for along with the next statement.

    `method` picks an explanation other than the default, and `advised` other advice.
    """

    def __init__(
        self,
        conn: sa.Connection,
        model: Version,
        keys: Ids,
        method: str | None = None,
        advised: advice.Options | None = None,
    ) -> None:
        self.model, self._method, self._others = model, method or model.card.method, None
        self._blocks = blocks.contents(conn, model.id, keys)
        self._advice = advice.ask(conn, model, keys, advised or advice.Options())
        if self._method != model.card.method:
            self._others = _BY_METHOD.send(conn, keys, model=model.id, method=method)
        self._ids = _IDS.send(conn, keys)  # last, so whoever is in it was whole in the others

    def pick(self, names: Collection[Name]) -> dict[Name, Result]:
        """The named results, less any that were erased."""
        card, ids = self.model.card, dict(self._ids.rows)
        bodies = {(key, version): body for key, version, body in self._advice.rows}

        def by_feature(packed: bytes) -> dict[str, float]:
            return dict(zip(card.spec.features, np.frombuffer(packed, "<f4").tolist(), strict=True))

        return {
            name: Result(
                candidate=ids[name[0]],
                key=name[0],
                profile=name[1],
                model=self.model.version,
                score=score,
                threshold=card.threshold,
                recommended=score >= card.threshold,
                method=self._method,
                exact=exact,
                base_value=base_value,
                contributions=by_feature(values),
                errors=by_feature(errors) if errors else None,
                advice=Advice.model_validate_json(bodies[name]) if name in bodies else None,
                created_at=created_at,
            )
            for name, score, created_at, (values, errors, exact, base_value) in self._rows(names)
            if name[0] in ids
        }

    def _rows(self, names: Collection[Name]) -> Iterator[tuple[Name, float, float, Row]]:
        """Each named result's score, time and packed explanation."""
        card, wanted = self.model.card, set(names)
        others = {row[:2]: row[2:] for row in self._others.rows} if self._others else {}
        width = 4 * len(card.spec.features)
        for entries, values, errors, created_at in self._blocks.rows:
            for row, (key, version, score) in enumerate(blocks.unpack([entries]).tolist()):
                if (name := (key, version)) not in wanted:
                    continue
                if self._others is None:
                    own = slice(row * width, (row + 1) * width)
                    why = values[own], errors and errors[own], card.exact, card.base_value
                    yield name, score, created_at, why
                elif name in others:
                    yield name, score, created_at, others[name]


def read(conn: sa.Connection, model: Version, names: Collection[Name]) -> dict[Name, Result]:
    """The named results with their default advice, less any that were erased."""
    return Reading(conn, model, compact(key for key, _ in names)).pick(names)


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
