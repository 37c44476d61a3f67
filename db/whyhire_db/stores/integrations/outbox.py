"""The messages that each webhook is still to be sent.

Nothing that scores, promotes or audits writes here. The records that they commit are the durable
events, and a message is added only when a sender is ready for it. Results follow the feed, one
batch at a time, so a million of them never make more than one row. Any other record is pending
while no message names it, which holds in whatever order transactions commit.
"""

import time
from dataclasses import dataclass

import sqlalchemy as sa

from whyhire_db.stores.integrations import webhooks
from whyhire_db.stores.integrations.webhooks import Event, Webhook
from whyhire_db.stores.jobs import jobs
from whyhire_db.stores.pools.pools import Pool
from whyhire_db.stores.results import feed
from whyhire_db.tables.access import ANNOUNCED, outbox
from whyhire_db.tables.jobs import jobs as job_table
from whyhire_db.tables.pools import audits, models, promotions

RESULTS: Event = "results.changed"
_O = outbox.c
_WAITING = sa.text("NOT sent")  # as the index says it
_SOURCES: dict[Event, tuple[sa.Table, sa.Column, tuple[sa.TextClause, ...]]] = {
    "job.ended": (job_table, job_table.c.finished_at, (ANNOUNCED,)),
    "model.promoted": (promotions, promotions.c.created_at, ()),
    "audit.stored": (audits, audits.c.created_at, ()),
}


@dataclass(frozen=True)
class Message:
    id: str  # the same on every attempt
    event: Event
    subject: str  # a record's id, or the feed's positions as "after-until"
    happened_at: float


def _new_messages(conn: sa.Connection, webhook: Webhook, pool: Pool) -> list[Message]:
    found: list[tuple[Event, str, float]] = []
    for event in webhook.events:
        if event in _SOURCES:
            table, moment, conditions = _SOURCES[event]
            subject = sa.cast(table.c.id, sa.Text)
            queued = sa.exists().where(_O.webhook_id == webhook.id, _O.event == event)
            queued = queued.where(_O.subject == subject, _O.happened_at == moment)
            query = sa.select(subject, moment).where(table.c.pool_id == pool.id, *conditions)
            rows = conn.execute(query.where(moment >= webhook.created_at, ~queued).limit(1000))
            found += [(event, id_, at) for id_, at in rows]
    if RESULTS in webhook.events and webhook.position < pool.feed_position:
        until = feed.page_end(conn, pool, webhook.position, webhook.batch_size)
        found.append((RESULTS, f"{webhook.position}-{until}", time.time()))
    return [Message(f"msg_{jobs.new_id()}", *fields) for fields in found]


def _oldest(conn: sa.Connection, webhook: Webhook) -> Message | None:
    query = sa.select(_O.id, _O.event, _O.subject, _O.happened_at).order_by(_O.happened_at)
    row = conn.execute(query.where(_O.webhook_id == webhook.id, _WAITING).limit(1)).first()
    return None if row is None else Message(*row)


def has_pending(conn: sa.Connection, webhook: Webhook, pool: Pool) -> bool:
    return bool(_oldest(conn, webhook) or _new_messages(conn, webhook, pool))


def next_message(conn: sa.Connection, webhook: Webhook, pool: Pool) -> Message | None:
    """The oldest that has not arrived. The caller has taken the webhook's lease."""
    if waiting := _oldest(conn, webhook):
        return waiting
    for message in _new_messages(conn, webhook, pool):
        conn.execute(outbox.insert(), vars(message) | {"webhook_id": webhook.id, "sent": False})
        if message.event == RESULTS:
            webhooks.update(conn, webhook, position=span(message).stop)
    return _oldest(conn, webhook)


def promotion(conn: sa.Connection, message: Message) -> tuple[int, bool]:
    """The model's version, and whether a person promoted it."""
    query = sa.select(models.c.version, promotions.c.manual).join_from(promotions, models)
    version, manual = conn.execute(query.where(promotions.c.id == int(message.subject))).one()
    return version, manual


def span(message: Message) -> range:
    return range(*map(int, message.subject.split("-")))


def mark_sent(conn: sa.Connection, message: Message) -> None:
    """Delete a message of results, which the webhook's position covers. Keep any other."""
    done = outbox.delete() if message.event == RESULTS else outbox.update().values(sent=True)
    conn.execute(done.where(_O.id == message.id))


def expire(conn: sa.Connection) -> None:
    """Delete the sent messages about jobs that have been purged."""
    purged = ~sa.exists().where(job_table.c.id == _O.subject)
    conn.execute(outbox.delete().where(_O.event == "job.ended", _O.sent, purged))
