"""Drawing a plot of a model's explanations."""

import pandas as pd

from whyhire.reports.plots import draw
from whyhire_db.stores.candidates import candidates, profiles, ranking
from whyhire_db import history
from whyhire_db.stores.pools import models, pools
from whyhire_service.queue.requests import Plotting
from whyhire_worker.loading import load
from whyhire_worker.runner import Run

SAMPLE = 5000


def work(run: Run, request: Plotting) -> None:
    with run.dispatcher.read() as conn:
        pool, spec = pools.by_id(conn, run.pool_id), models.by_id(conn, request.model_id).card.spec
        if request.key is None:
            keys = ranking.sample_keys(pool, SAMPLE)
            table = history.load(conn, pool, spec, keys=keys).table
        else:
            id_ = candidates.by_key(conn, pool, request.key).id
            table = pd.DataFrame(profiles.newest(conn, [request.key], spec.features).columns, [id_])
    model = load(run.dispatcher.db, request.model_id)
    row = None if request.key is None else table.index[0]
    picture = draw(
        request.plot, model, table, row=row, feature=request.feature, format=request.format
    )
    run.finish_with_file(pool, f"{request.plot}.{request.format}", [picture])
