"""The routes under /v1, a module for each kind of record."""

from whyhire_api.v1 import (
    audits,
    candidates,
    jobs,
    keys,
    log,
    models,
    orders,
    pools,
    results,
    rights,
    uploads,
)

ROUTES = [
    module.routes
    for module in (
        pools,
        uploads,
        candidates,
        orders,
        jobs,
        results,
        models,
        audits,
        rights,
        log,
        keys,
    )
]
