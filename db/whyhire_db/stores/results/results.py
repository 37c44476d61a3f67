"""Results: each one's score, explanation and advice."""

from collections.abc import Collection, Iterator

import numpy as np
import sqlalchemy as sa
from pydantic import Field

from whyhire.advice.records import Advice
from whyhire.errors import NotFoundError
from whyhire.records import Record
from whyhire_db.bulk import Ids, Row, among, compact
from whyhire_db.stores.candidates import candidates
from whyhire_db.stores.candidates.candidates import Candidate
from whyhire_db.stores.pools import models
from whyhire_db.stores.pools.models import Version
from whyhire_db.stores.pools.pools import Pool
from whyhire_db.stores.results import advice, blocks
from whyhire_db.stores.results.advice import Name
from whyhire_db.tables.candidates import explanations

_E = explanations.c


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
    decisive_blanks: tuple[str, ...] | None = Field(
        default=None,
        description="The blank features whose values could reverse the recommendation. They are "
        "looked for with the advice, so this is null until there is some",
    )
    created_at: float = Field(description="Seconds since 1970")


def read(
    conn: sa.Connection,
    model: Version,
    names: Collection[Name],
    method: str | None = None,
    options: advice.Options | None = None,
) -> dict[Name, Result]:
    """The named results, less any that were erased.

    `method` picks an explanation other than the default, and `options` other advice.
    """
    card, keys = model.card, compact(key for key, _ in names)
    method = method or card.method
    rows = list(_explained(conn, model, keys, set(names), method))
    given, blanks = advice.read_with_blanks(conn, model, keys, options or advice.Options())
    ids = candidates.outside_ids(conn, keys)  # last, so whoever is in it was whole in the others

    def by_feature(packed: bytes) -> dict[str, float]:
        return dict(zip(card.spec.features, np.frombuffer(packed, "<f4").tolist(), strict=True))

    return {
        name: Result(
            candidate=ids[name[0]],
            key=name[0],
            profile=name[1],
            model=model.version,
            score=score,
            threshold=card.threshold,
            recommended=score >= card.threshold,
            method=method,
            exact=exact,
            base_value=base_value,
            contributions=by_feature(values),
            errors=by_feature(errors) if errors else None,
            advice=given.get(name),
            decisive_blanks=blanks.get(name),
            created_at=created_at,
        )
        for name, score, created_at, (values, errors, exact, base_value) in rows
        if name[0] in ids
    }


def _explained(
    conn: sa.Connection, model: Version, keys: Ids, names: set[Name], method: str
) -> Iterator[tuple[Name, float, float, Row]]:
    """Each named result's score, time and packed explanation."""
    card, others = model.card, {}
    if method != card.method:
        query = sa.select(_E.candidate_id, _E.version, _E.contributions, _E.errors, _E.exact)
        query = query.add_columns(_E.base_value).where(among(_E.candidate_id, keys))
        rows = conn.execute(query.filter_by(model_id=model.id, method=method))
        others = {row[:2]: row[2:] for row in rows}
    width = 4 * len(card.spec.features)
    for entries, values, errors, created_at in blocks.contents(conn, model.id, keys):
        for row, (key, version, score) in enumerate(blocks.unpack([entries]).tolist()):
            if (name := (key, version)) in names and method == card.method:
                own = slice(row * width, (row + 1) * width)
                why = values[own], errors and errors[own], card.exact, card.base_value
                yield name, score, created_at, why
            elif name in names and name in others:
                yield name, score, created_at, others[name]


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
