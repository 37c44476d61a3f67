"""Audits and their files."""

from flask import Response
from pydantic import BaseModel, Field

from whyhire.audit.records import Audit, Finding
from whyhire.reports.files import file_names
from whyhire_api.bodies import MEDIA_TYPES, Query, download
from whyhire_api.routing import POOL, Routes
from whyhire_service import audits
from whyhire_service.context import Context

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


@routes.serve(f"GET {POOL}/audits", audits.list_audits)
def list_audits(ctx: Context, pool: str, query: AuditQuery) -> Audits:
    """A pool's audits with their findings, newest first"""
    listed = [
        AuditSummary(**vars(stored), findings=stored.audit.findings, files=file_names(stored.audit))
        for stored in audits.list_audits(ctx, pool, query.limit)
    ]
    return Audits(audits=listed)


@routes.serve(f"GET {AUDIT}", audits.get_audit)
def get_audit(ctx: Context, pool: str, number: int) -> Audit:
    """An audit in full"""
    return audits.get_audit(ctx, pool, number).audit


@routes.serve(
    f"GET {AUDIT}/files/<name>",
    audits.read_audit_file,
    tuple(MEDIA_TYPES[suffix] for suffix in (".csv", ".html", ".json")),
)
def get_audit_file(ctx: Context, pool: str, number: int, name: str) -> Response:
    """report.html, audit.json, local-law-144.csv, tables.csv or model-card.html"""
    return download(name, audits.read_audit_file(ctx, pool, number, name))
