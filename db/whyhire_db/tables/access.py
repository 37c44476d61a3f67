"""API keys, and what integrations keep."""

import sqlalchemy as sa

from whyhire_db.tables.base import BigId, Json, key, metadata, owner, partial_index, required
from whyhire_db.tables.jobs import jobs

api_keys = sa.Table(
    "api_keys",
    metadata,
    key("id", sa.Text),
    required("digest", sa.Text, unique=True),
    required("name", sa.Text),
    required("role", sa.Text),
    sa.Column("pools", Json),  # their names; null for every pool
    required("created_at", sa.Float),
    sa.Column("revoked_at", sa.Float),
)

# It has a row while a restored installation is closed.
closures = sa.Table("closures", metadata, key("closed_at", sa.Float))

receipts = sa.Table(
    "receipts",
    metadata,
    key("ticket", sa.Text),
    required("fingerprint", sa.Text),
    sa.Column("body", Json),
    required("created_at", sa.Float, index=True),
)

webhooks = sa.Table(
    "webhooks",
    metadata,
    key("id", sa.Text),
    owner("pool_id", "pools.id", index=True),
    required("url", sa.Text),
    required("secret", sa.Text),
    required("events", Json),
    required("batch_size", sa.Integer),
    required(
        "position", sa.BigInteger
    ),  # in the feed; what lies before it is sent or in the outbox
    required("failures", sa.Integer),  # in a row
    required("due_at", sa.Float),  # of the next attempt, or the end of a sender's lease
    sa.Column("sender", sa.Text),
    sa.Column("disabled", sa.Text),  # why
    required("created_at", sa.Float),
)

# A message only points to what it tells of, so it holds nothing that erasure must find.
outbox = sa.Table(
    "outbox",
    metadata,
    key("id", sa.Text),
    owner("webhook_id", "webhooks.id"),
    required("event", sa.Text),
    required("subject", sa.Text),
    required("happened_at", sa.Float),
    required("sent", sa.Boolean),
    sa.UniqueConstraint("webhook_id", "event", "subject", "happened_at"),
    partial_index("ix_outbox_waiting", "webhook_id", "happened_at", where="NOT sent"),
)

deliveries = sa.Table(
    "deliveries",
    metadata,
    sa.Column("id", BigId, primary_key=True),
    owner("webhook_id", "webhooks.id"),
    required("message", sa.Text),
    required("event", sa.Text),
    sa.Column("status", sa.Integer),
    sa.Column("error", sa.Text),
    required("seconds", sa.Float),
    required("at", sa.Float, index=True),
    sa.Index("ix_deliveries_webhook", "webhook_id", "id"),
)

# The jobs whose end is an event. Scoring a few candidates shows in the feed instead.
ANNOUNCED = sa.text(
    "kind IN ('import', 'rescore', 'train', 'import_model', 'audit', 'audit_export', 'gan', "
    "'compare', 'threshold')"
)
sa.Index("ix_jobs_announced", jobs.c.pool_id, sqlite_where=ANNOUNCED, postgresql_where=ANNOUNCED)

greenhouse_orders = sa.Table(
    "greenhouse_orders",
    metadata,
    key("id", sa.Text),
    owner("pool_id", "pools.id"),
    sa.Column("url", sa.Text),  # for the callback
    sa.Column("candidate_id", BigId, index=True),
    sa.Column("application", sa.Text),
    sa.Column("email_key", sa.Text),  # kept only until the candidate is found
    required("failures", sa.Integer),
    sa.Column("due_at", sa.Float, index=True),  # of the callback; null once made or given up
    sa.Column("callback", sa.Text),  # how its last attempt ended
    sa.Column("errors", Json),  # as Greenhouse reported them
    required("created_at", sa.Float),
    sa.UniqueConstraint("pool_id", "url"),
)
