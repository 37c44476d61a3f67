"""Lists of a pool's candidates, each as quick with a million as with a thousand."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from math import isnan

import numpy as np
import sqlalchemy as sa

from whyhire.values import fold
from whyhire_db.bulk import Ids, Row, among, by_column, fetch
from whyhire_db.stores.candidates import outcomes
from whyhire_db.stores.pools import models
from whyhire_db.stores.pools.pools import Pool
from whyhire_db.stores.results import blocks
from whyhire_db.tables.candidates import candidates, identities

SAMPLE = 1000
_RUN = 4  # neighbours share a block, so a sample in runs reads fewer
_C, _I = candidates.c, identities.c
_SHOWN = sa.select(_I.candidate_id, _I.outside_id, _I.name, _C.result_model_id, _C.result_version)


@dataclass(frozen=True)
class Listed:
    key: int
    id: str
    name: str | None
    score: float | None
    recommended: bool | None
    model: int | None
    outcome: bool | None


def ranked(
    conn: sa.Connection,
    pool: Pool,
    limit: int = 50,
    after: tuple[float, int] | None = None,
    recommended: bool | None = None,
    min_score: float = 0.0,
    max_score: float = 1.0,
) -> list[Listed]:
    """Those scored by the live model, highest first, from just past a (score, key).

    Scores of different models are not comparable, so a re-score fills this list as it goes.
    """
    if (model := models.live(conn, pool)) is None:
        return []
    if recommended:
        min_score = max(min_score, model.card.threshold)
    elif recommended is not None:
        max_score = min(max_score, float(np.nextafter(model.card.threshold, 0)))
    if after is not None:
        max_score = min(max_score, after[0])
    bands = blocks.by_score(conn, model.id, min_score, max_score, limit)
    stream = (entry for entries in bands for entry in _in_order(entries, after))
    keys: list[int] = []
    size = limit
    while len(keys) < limit and (part := list(islice(stream, size))):
        current = dict(_scored_by(conn, model.id, [key for key, _, _ in part]))
        keys += [key for key, version, _ in part if current.get(key) == version]
        size = min(2 * size, SAMPLE)
    listed = _listed(conn, _I.candidate_id.in_(keys[:limit]), limit)
    return sorted(listed, key=lambda row: (-(row.score or 0), row.key))


def _scored_by(conn: sa.Connection, model_id: int, keys: Ids) -> list[Row]:
    """The key and profile version of those whose current result is this model's, in order."""
    query = sa.select(_C.id, _C.result_version).where(_C.result_model_id == model_id)
    return fetch(conn, query.where(among(_C.id, keys)).order_by(_C.id))


def _in_order(
    entries: np.ndarray, after: tuple[float, int] | None
) -> Iterator[tuple[int, int, float]]:
    if after is not None:
        entries = entries[(entries["score"] < after[0]) | (entries["key"] > after[1])]
    return map(entries.item, np.lexsort((entries["key"], -entries["score"])))


def newest(
    conn: sa.Connection, pool: Pool, *, limit: int = 50, before: int | None = None, search: str = ""
) -> list[Listed]:
    """Everyone, scored or not, latest first. Each search word must be in the id, name or email."""
    keys = pool.keys if before is None else range(pool.keys.start, min(before, pool.keys.stop))
    words = fold(search.replace("\x00", "")).split()
    matches = (_I.search_key.contains(word, autoescape=True) for word in words)
    return _listed(conn, sa.and_(among(_I.candidate_id, keys), *matches), limit)


def sample_keys(pool: Pool, most: int, run: int = 1) -> list[int]:
    """A random choice of keys, in order, in runs of this many neighbours."""
    starts = pool.keys[::run]
    picks = np.random.default_rng(0).choice(len(starts), min(len(starts), most // run), False)
    return [key for pick in np.sort(picks).tolist() for key in pool.keys[pick * run :][:run]]


def sample_scores(conn: sa.Connection, pool: Pool) -> list[float]:
    """The live model's scores: everyone's, or those of `SAMPLE` candidates in a larger pool."""
    if (model_id := pool.live_model_id) is None:
        return []
    scored = _scored_by(conn, model_id, sample_keys(pool, SAMPLE, _RUN))
    scores = blocks.scores(conn, model_id, *by_column(scored, 2))
    return scores[~np.isnan(scores)].tolist()


def _listed(conn: sa.Connection, where: sa.ColumnElement[bool], limit: int) -> list[Listed]:
    query = _SHOWN.join_from(identities, candidates, _C.id == _I.candidate_id).where(where)
    rows = conn.execute(query.order_by(_I.candidate_id.desc()).limit(limit)).all()
    decided = outcomes.latest(conn, [row.candidate_id for row in rows])
    scored: dict[int, tuple[float, bool, int]] = {}
    for model_id in {row.result_model_id for row in rows} - {None}:
        model = models.by_id(conn, model_id)
        keys, *_, versions = by_column([row for row in reversed(rows) if row[3] == model_id], 5)
        scores = blocks.scores(conn, model_id, keys, versions).tolist()
        for key, score in zip(keys, scores, strict=True):
            if not isnan(score):  # or else erased a moment ago
                scored[key] = score, score >= model.card.threshold, model.version
    listed = []
    for key, id_, name, *_ in rows:
        outcome = decided[key].positive if key in decided else None
        score, passes, version = scored.get(key, (None, None, None))
        listed.append(Listed(key, id_, name, score, passes, version, outcome))
    return listed
