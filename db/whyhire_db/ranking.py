"""Lists of a pool's candidates, each as quick with a million as with a thousand."""

from dataclasses import dataclass

import numpy as np
import sqlalchemy as sa
from numpy.typing import ArrayLike

from whyhire.values import fold
from whyhire_db import models, outcomes
from whyhire_db.bulk import among
from whyhire_db.pools import Pool
from whyhire_db.tables.candidates import candidates, identities, results

SAMPLE = 1000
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


def band(scores: ArrayLike) -> np.ndarray:
    """The score, coarsened to a 64th of a log-odds.

    An index on the score itself is rewritten all over by each chunk of a re-score. An index on
    the band grows at a few hundred points, and a page needs only its own bands sorted.
    """
    clipped = np.clip(scores, 1e-15, 1 - 1e-15)
    return np.floor(64 * np.log(clipped / (1 - clipped))).astype(np.int16)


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
    query = sa.select(_R.candidate_id, _R.version, _R.score).join(candidates, _CURRENT)
    if after is not None:
        max_score = min(max_score, after[0])
        query = query.where((_R.score < after[0]) | (_R.candidate_id > after[1]))
    query = query.where(
        _R.model_id == model.id,
        _R.band.between(*band([min_score, max_score]).tolist()),
        _R.score.between(min_score, max_score),
    )
    query = query.order_by(_R.band.desc(), _R.score.desc(), _R.candidate_id).limit(limit)
    listed = _listed(conn, _I.candidate_id.in_(conn.scalars(query).all()), limit)
    return sorted(listed, key=lambda row: (-(row.score or 0), row.key))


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
    query = sa.select(_R.score).join(candidates, _CURRENT).where(_R.candidate_id.in_(keys))
    return list(conn.scalars(query.where(_R.model_id == pool.live_model_id)))


def _listed(conn: sa.Connection, where: sa.ColumnElement[bool], limit: int) -> list[Listed]:
    query = _SHOWN.join_from(identities, candidates, _C.id == _I.candidate_id)
    query = query.outerjoin(results, _CURRENT).where(where)
    rows = conn.execute(query.order_by(_I.candidate_id.desc()).limit(limit)).all()
    decided = outcomes.latest(conn, [row.candidate_id for row in rows])
    versions = {id_: models.by_id(conn, id_) for id_ in {row.model_id for row in rows} if id_}
    listed = []
    for key, id_, name, score, model_id in rows:
        model = versions.get(model_id)
        verdict = (score >= model.card.threshold, model.version) if model else (None, None)
        outcome = decided[key].positive if key in decided else None
        listed.append(Listed(key, id_, name, score, *verdict, outcome))
    return listed
