"""Audits and their files. Only admins and auditors are given the groups' counts."""

from flask import Response
from pydantic import BaseModel, Field

from whyhire.audit.records import Audit, Finding
from whyhire.errors import NotFoundError
from whyhire.reports.files import FILES, file_names
from whyhire_api.bodies import Query
from whyhire_api.context import dispatcher
from whyhire_api.replies import MEDIA_TYPES, download, reply
from whyhire_api.roles import Permission, allows
from whyhire_api.routing import POOL, Routes
from whyhire_db.stores.pools import audits
from whyhire_db.stores.access.keys import Key
from whyhire_db.stores.pools.pools import Pool

AUDIT = f"{POOL}/audits/<int:number>"
routes = Routes("audits")


class AuditSummary(BaseModel):
    id: int
    model: int | None = Field(description="Its version. Null for recorded decisions alone")
    created_at: float
    findings: tuple[Finding, ...]
    files: list[str]


class Audits(BaseModel):
    audits: list[AuditSummary]


class AuditQuery(Query):
    limit: int = Field(50, ge=1, le=1000)


@routes.serve(f"GET {POOL}/audits", Permission.READ, Audits)
def list_audits(key: Key, pool: Pool, query: AuditQuery) -> Response:
    """A pool's audits with their findings, newest first"""
    with dispatcher().read() as conn:
        found = audits.recent(conn, pool, query.limit)
    listed = [
        AuditSummary(**vars(stored), findings=stored.audit.findings, files=file_names(stored.audit))
        for stored in found
    ]
    return reply(Audits(audits=listed))


@routes.serve(f"GET {AUDIT}", Permission.READ, Audit)
def get_audit(key: Key, pool: Pool, number: int) -> Response:
    """An audit in full"""
    return reply(_as_allowed(key, pool, number))


@routes.serve(
    f"GET {AUDIT}/files/<name>",
    Permission.READ,
    tuple(MEDIA_TYPES[suffix] for suffix in (".csv", ".html", ".json")),
)
def get_audit_file(key: Key, pool: Pool, number: int, name: str) -> Response:
    """report.html, audit.json, local-law-144.csv, tables.csv or model-card.html"""
    audit = _as_allowed(key, pool, number)
    if name not in (names := file_names(audit)):
        raise NotFoundError(f"This audit has no such file. It has {', '.join(names)}.")
    return download(name, FILES[name](audit))


def _as_allowed(key: Key, pool: Pool, number: int) -> Audit:
    with dispatcher().read() as conn:
        audit = audits.get(conn, pool, number).audit
    return audit if allows(key.role, Permission.PROTECTED) else audit.redacted()
