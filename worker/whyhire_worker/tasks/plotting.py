"""Drawing a plot of a model's explanations."""

import pandas as pd

from whyhire.reports.plots import draw
from whyhire_db.stores.index import candidates, models, pools, profiles, ranking
from whyhire_service import datasets
from whyhire_service.queue.requests import Plotting
from whyhire_worker.job_files import finish_with_file
from whyhire_worker.loading import load
from whyhire_worker.runner import Run

SAMPLE = 5000


def work(run: Run, request: Plotting) -> None:
    with run.service.read() as conn:
        pool, spec = pools.by_id(conn, run.pool_id), models.by_id(conn, request.model_id).card.spec
        if request.key is None:
            keys = ranking.sample_keys(pool, SAMPLE)
            table = datasets.for_audit(conn, pool, spec, keys).table
        else:
            id_ = candidates.by_key(conn, pool, request.key).id
            table = pd.DataFrame(profiles.newest(conn, [request.key], spec).columns, [id_])
            groups = candidates.protected_attributes(conn, [request.key]).get(request.key, {})
            # An imported model may take them.
            table = table.assign(**{name: groups.get(name) for name in spec.protected})
    model = load(run.service.db, request.model_id)
    row = None if request.key is None else table.index[0]
    picture = draw(
        request.plot, model, table, row=row, feature=request.feature, format=request.format
    )
    finish_with_file(run, pool, f"{request.plot}.{request.format}", [picture])
