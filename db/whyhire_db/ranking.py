"""Lists of a pool's candidates, each as quick with a million as with a thousand."""

from collections.abc import Generator
from contextlib import closing
from dataclasses import dataclass
from itertools import islice

import numpy as np
import sqlalchemy as sa
from numpy.typing import ArrayLike

from whyhire.values import fold
from whyhire_db import models, outcomes
from whyhire_db.bulk import among
from whyhire_db.pools import Pool
from whyhire_db.tables.candidates import candidates, identities, results

SAMPLE = 1000
_BANDS = 10_000  # for each model: over twice what the clipped scores span
_WIDEST = 64  # bands read at once
_R, _C, _I = results.c, candidates.c, identities.c
_CURRENT = sa.and_(
    _C.id == _R.candidate_id, _C.result_model_id == _R.model_id, _C.result_version == _R.version
)
_SHOWN = sa.select(_I.candidate_id, _I.outside_id, _I.name, _R.score, _R.model_id)


@dataclass(frozen=True)
class Listed:
    key: int
    id: str
    name: str | None
    score: float | None
    recommended: bool | None
    model: int | None
    outcome: bool | None


def band(model_id: int, scores: ArrayLike) -> np.ndarray:
    """The score, coarsened to a 64th of a log-odds, within a range of numbers for each model.

    An index on the score itself is rewritten all over by each chunk of a re-score. An index on
    the band grows at a few hundred points, and a page needs only its own bands sorted. With the
    model in a column of its own, a planner would also walk that index to find one result.
    """
    clipped = np.clip(scores, 1e-15, 1 - 1e-15)
    return model_id * _BANDS + np.floor(64 * np.log(clipped / (1 - clipped))).astype(np.int64)


def ranked(
    conn: sa.Connection,
    pool: Pool,
    *,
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
    where: list[sa.ColumnElement[bool]] = []
    if after is not None:
        max_score = min(max_score, after[0])
        where.append((_R.score < after[0]) | (_R.candidate_id > after[1]))
    keys: list[int] = []
    with closing(_by_score(conn, model.id, min_score, max_score, where, limit)) as stream:
        size = limit
        while len(keys) < limit and (part := list(islice(stream, size))):
            pointers = sa.select(_C.id, _C.result_version).where(_C.result_model_id == model.id)
            current = dict(conn.execute(pointers.where(_C.id.in_([k for k, _ in part]))).all())
            keys += [key for key, version in part if current.get(key) == version]
            size = min(2 * size, SAMPLE)
    listed = _listed(conn, _I.candidate_id.in_(keys[:limit]), limit)
    return sorted(listed, key=lambda row: (-(row.score or 0), row.key))


def _by_score(
    conn: sa.Connection,
    model_id: int,
    min_score: float,
    max_score: float,
    where: list[sa.ColumnElement[bool]],
    wanted: int,
) -> Generator[sa.Row, None, None]:
    """The key and profile version of each of a model's results, current or not, highest first.

    It reads a few bands at a time, and more where they are sparse. Given the whole range, a planner
    whose statistics predate the last import or promotion would sort the whole pool.
    """
    (low, high), width = band(model_id, [min_score, max_score]).tolist(), 1
    top = sa.select(_R.band).order_by(_R.band.desc()).limit(1)
    query = sa.select(_R.candidate_id, _R.version).where(*where)
    query = query.where(_R.score.between(min_score, max_score))
    query = query.order_by(_R.score.desc(), _R.candidate_id)
    while (high := conn.scalar(top.where(_R.band <= high))) is not None and high >= low:
        found = 0
        with conn.execute(query.where(_R.band.between(max(high - width + 1, low), high))) as rows:
            for row in rows:
                found += 1
                yield row
        high, width = high - width, width if found >= wanted else min(4 * width, _WIDEST)


def newest(
    conn: sa.Connection, pool: Pool, *, limit: int = 50, before: int | None = None, search: str = ""
) -> list[Listed]:
    """Everyone, scored or not, latest first. Each search word must be in the id, name or email."""
    keys = pool.keys if before is None else range(pool.keys.start, min(before, pool.keys.stop))
    words = fold(search.replace("\x00", "")).split()
    matches = (_I.search_key.contains(word, autoescape=True) for word in words)
    return _listed(conn, sa.and_(among(_I.candidate_id, keys), *matches), limit)


def sample_keys(pool: Pool, most: int) -> list[int]:
    picks = np.random.default_rng(0).choice(pool.keys_issued, min(pool.keys_issued, most), False)
    return np.sort(picks + pool.keys.start).tolist()


def sample_scores(conn: sa.Connection, pool: Pool) -> list[float]:
    """The live model's scores: everyone's, or those of `SAMPLE` candidates in a larger pool."""
    keys = sample_keys(pool, SAMPLE)
    score = sa.select(_R.score).where(_CURRENT).scalar_subquery()  # a join might read every result
    query = sa.select(score).where(_C.id.in_(keys), _C.result_model_id == pool.live_model_id)
    return list(conn.scalars(query))


def _listed(conn: sa.Connection, where: sa.ColumnElement[bool], limit: int) -> list[Listed]:
    query = _SHOWN.join_from(identities, candidates, _C.id == _I.candidate_id)
    query = query.outerjoin(results, _CURRENT).where(where)
    rows = conn.execute(query.order_by(_I.candidate_id.desc()).limit(limit)).all()
    decided = outcomes.latest(conn, [row.candidate_id for row in rows])
    versions = {id_: models.by_id(conn, id_) for id_ in {row.model_id for row in rows} if id_}
    listed = []
    for key, id_, name, score, model_id in rows:
        model = versions.get(model_id)
        passes, version = (score >= model.card.threshold, model.version) if model else (None, None)
        outcome = decided[key].positive if key in decided else None
        listed.append(Listed(key, id_, name, score, passes, version, outcome))
    return listed
