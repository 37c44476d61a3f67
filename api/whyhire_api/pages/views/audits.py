"""Audits: their findings and files, and impact ratios over time."""

from collections import defaultdict
from dataclasses import dataclass, replace

from flask import Response, render_template

from whyhire.audit.sections import GroupRate
from whyhire.errors import NotFoundError
from whyhire.reports.files import FILES, file_names
from whyhire_api.context import dispatcher
from whyhire_api.pages.guard import actor, can, get, post
from whyhire_api.pages.site import go, inline
from whyhire_api.replies import download
from whyhire_api.roles import Permission
from whyhire_db.stores.pools import audits, models
from whyhire_db.stores.pools.audits import StoredAudit
from whyhire_db.stores.pools.pools import Pool
from whyhire_worker.dispatch import orders

AUDIT = "/pools/<pool>/audits/<int:audit_id>"
_CHARTED = 24


@dataclass(frozen=True)
class Point:
    stored: StoredAudit
    lowest: GroupRate


@get("/pools/<pool>/audits", Permission.READ)
def audit_list(pool: Pool) -> str:
    with dispatcher().read() as conn:
        found = list(map(_as_allowed, audits.recent(conn, pool)))
        used: set[int | None] = {promotion.version for promotion in models.history(conn, pool)}
    series = defaultdict(list)
    # A challenger that was held affected nobody, and past decisions are another measure.
    for stored in [a for a in found if a.model in (used or {None})][:_CHARTED][::-1]:
        for table in stored.audit.overall():
            if table.lowest:
                series[table.attributes].append(Point(stored, table.lowest))
    return render_template("audits.html", audits=found, series=series, used=used)


@get(AUDIT, Permission.READ)
def audit(pool: Pool, audit_id: int) -> str:
    stored = _read(pool, audit_id)
    return render_template("audit.html", stored=stored, files=file_names(stored.audit))


@get(f"{AUDIT}/<name>", Permission.READ)
def audit_file(pool: Pool, audit_id: int, name: str) -> Response:
    found = _read(pool, audit_id).audit
    if name not in file_names(found):
        raise NotFoundError("This audit has no such file.")
    return (inline if name.endswith(".html") else download)(name, FILES[name](found))


@post(f"{AUDIT}/export", Permission.PROTECTED, audit)
def export_rows(pool: Pool, audit_id: int) -> Response:
    version = _read(pool, audit_id).model
    with dispatcher().write() as conn:
        return go(".job", job_id=orders.on_model(conn, pool, "audit_export", actor(), version).id)


def _read(pool: Pool, audit_id: int) -> StoredAudit:
    with dispatcher().read() as conn:
        return _as_allowed(audits.get(conn, pool, audit_id))


def _as_allowed(stored: StoredAudit) -> StoredAudit:
    return stored if can(Permission.PROTECTED) else replace(stored, audit=stored.audit.redacted())
