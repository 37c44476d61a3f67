"""The places where a protected attribute could reach a role that may not read it."""

import sqlalchemy as sa

from whyhire_db.stores.pools import models
from whyhire_db.stores.jobs.files import Rejection
from whyhire_db.stores.jobs.jobs import Job
from whyhire_db.stores.candidates.profiles import Value
from whyhire_db.stores.pools.models import Version
from whyhire_db.stores.pools.pools import Pool

_WITHHELD = "The value does not fit the spec. An admin or an auditor can see why."


def features(pool: Pool, values: dict[str, Value]) -> dict[str, Value]:
    """A column may have become protected since the profile was stored."""
    return {name: value for name, value in values.items() if name not in pool.spec.protected}


def rejection(pool: Pool, rejected: Rejection) -> Rejection:
    """A reason quotes its cell, so it stays only for the columns known to be safe."""
    spec = pool.intake_spec
    safe = (None, spec.id, spec.outcome.column, spec.contact.name, spec.contact.email)
    if rejected.column in (*safe, *spec.features, *spec.context):
        return rejected
    return rejected._replace(reason=_WITHHELD)


def job_error(pool: Pool, job: Job) -> str | None:
    """A failed import quotes its first bad cell."""
    for name in pool.spec.protected:
        start, found, _ = (job.error or "").partition(f"column {name!r}: ")
        if found:
            return start + found + _WITHHELD
    return job.error


def takes_protected(pool: Pool, model: Version) -> bool:
    """Whether this model's plots show a protected attribute."""
    return bool(
        model.card.protected_inputs or model.card.spec.features.keys() & pool.spec.protected
    )


def has_protected_files(conn: sa.Connection, pool: Pool, job: Job) -> bool:
    if job.kind not in ("plot", "compare"):
        return True
    return job.request is None or takes_protected(pool, models.by_id(conn, job.request["model_id"]))
