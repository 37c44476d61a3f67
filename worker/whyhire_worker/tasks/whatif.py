"""Scoring a profile with some values changed. The values are dropped with the answer."""

import numpy as np

from whyhire.errors import NotFoundError
from whyhire_db.stores.index import jobs, models, pools, profiles
from whyhire_service.queue.requests import WhatIf
from whyhire_worker.loading import load
from whyhire_worker.runner import Run


def work(run: Run, request: WhatIf) -> None:
    with run.service.read() as conn:
        version = models.require_live(conn, pools.by_id(conn, run.pool_id))
        batch = profiles.newest(conn, [request.key], version.card.spec)
    if not batch:
        raise NotFoundError("This candidate has been erased.")
    changed = {name: np.array([value], object) for name, value in request.changes.items()}
    why = load(run.service.db, version.id).explain(batch.columns | changed)
    score, threshold = float(why.scores[0]), version.card.threshold
    result = {
        "model": version.version,
        "profile": batch.versions[0],
        "score": score,
        "threshold": threshold,
        "recommended": score >= threshold,
        "base_value": float(why.base_value),
        "contributions": dict(zip(why.features, why.values[0].tolist(), strict=True)),
    }
    with run.service.write() as conn:
        jobs.update(conn, run.job, request=None)
        run.finish(conn, result)
