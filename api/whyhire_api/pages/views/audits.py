"""Audits: their findings and files, and impact ratios over time."""

from collections import defaultdict
from dataclasses import dataclass

from flask import Response, render_template

from whyhire.audit.sections import GroupRate
from whyhire.reports.files import file_names
from whyhire_api.bodies import download
from whyhire_api.pages.guard import get, post
from whyhire_api.pages.site import go, inline
from whyhire_service import audits, orders
from whyhire_service.context import Context
from whyhire_service.jobs import permission_for
from whyhire_service.models import list_models
from whyhire_service.records import Pool, StoredAudit

AUDIT = "/pools/<pool>/audits/<int:audit_id>"
_CHARTED = 24


@dataclass(frozen=True)
class Point:
    stored: StoredAudit
    lowest: GroupRate


@get("/pools/<pool>/audits", audits.list_audits)
def audit_list(ctx: Context, pool: Pool) -> str:
    found = audits.list_audits(ctx, pool.name)
    used: set[int | None] = {p.version for p in list_models(ctx, pool.name).promotions}
    series = defaultdict(list)
    # A challenger that was held affected nobody, and past decisions are another measure.
    for stored in [a for a in found if a.model in (used or {None})][:_CHARTED][::-1]:
        for table in stored.audit.overall():
            if table.lowest:
                series[table.attributes].append(Point(stored, table.lowest))
    return render_template("audits.html", audits=found, series=series, used=used)


@get(AUDIT, audits.get_audit)
def audit(ctx: Context, pool: Pool, audit_id: int) -> str:
    stored = audits.get_audit(ctx, pool.name, audit_id)
    return render_template("audit.html", stored=stored, files=file_names(stored.audit))


@get(f"{AUDIT}/<name>", audits.read_audit_file)
def audit_file(ctx: Context, pool: Pool, audit_id: int, name: str) -> Response:
    content = audits.read_audit_file(ctx, pool.name, audit_id, name)
    return (inline if name.endswith(".html") else download)(name, content)


@post(f"{AUDIT}/export", permission_for("audit_export"), audit)
def export_rows(ctx: Context, pool: Pool, audit_id: int) -> Response:
    version = audits.get_audit(ctx, pool.name, audit_id).model
    return go(".job", job_id=orders.on_model(ctx, pool.name, "audit_export", version).id)
