"""Webhook bodies. Each is built again for every attempt, so it leaves out anyone erased."""

from datetime import UTC, datetime
from typing import Any

import orjson
import sqlalchemy as sa

from whyhire.errors import NotFoundError
from whyhire_db.stores.index import audits, feed, jobs, outbox
from whyhire_db.stores.integrations.outbox import Message
from whyhire_service.records import Pool


def payload(conn: sa.Connection, pool: Pool, message: Message) -> bytes | None:
    """None if nothing is left of its subject."""
    try:
        data = _READERS[message.event](conn, pool, message)
    except NotFoundError:
        return None
    moment = datetime.fromtimestamp(message.happened_at, UTC)
    body = data and {"type": message.event, "timestamp": moment, "data": {"pool": pool.name} | data}
    return orjson.dumps(body) if body else None


def _results(conn: sa.Connection, pool: Pool, message: Message) -> dict[str, Any] | None:
    span = outbox.span(message)
    entries = feed.read(conn, pool, span.start, len(span)).entries
    results = [entry.model_dump() for position, entry in entries if position <= span.stop]
    return {"results": results, "next": feed.cursor(pool, span.stop)} if results else None


def _job(conn: sa.Connection, pool: Pool, message: Message) -> dict[str, Any] | None:
    """None if the job has been retried since, because it will end again."""
    job = jobs.get(conn, message.subject)
    retried = job.finished_at != message.happened_at
    return None if retried else {"job": job.id, "kind": job.kind, "state": job.state}


def _promotion(conn: sa.Connection, pool: Pool, message: Message) -> dict[str, Any] | None:
    version, manual = outbox.promotion(conn, message)
    return {"model": version, "manual": manual}


def _audit(conn: sa.Connection, pool: Pool, message: Message) -> dict[str, Any] | None:
    stored = audits.get(conn, pool, int(message.subject))
    findings = [{"severity": f.severity, "title": f.title} for f in stored.audit.findings]
    return {"audit": stored.id, "model": stored.model, "findings": findings}


_READERS = {
    "results.changed": _results,
    "job.ended": _job,
    "model.promoted": _promotion,
    "audit.stored": _audit,
}
