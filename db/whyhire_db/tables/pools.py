"""Pools, and what each keeps that is about no one person."""

import sqlalchemy as sa

from whyhire_db.tables.base import BigId, Json, key, metadata, owner, partial_index, required

pools = sa.Table(
    "pools",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    required("name", sa.Text, unique=True),
    required("spec", sa.Text),  # the newest; each model keeps the one that it was trained on
    required("intake_spec", sa.Text),  # the newest, plus what the live model and rollbacks need
    required("settings", sa.Text),
    required("paused", sa.Boolean, default=False),
    sa.Column("live_model_id", sa.Integer),
    required("promotions", sa.Integer, default=0),
    required("keys_issued", sa.BigInteger, default=0),
    required("erasures", sa.BigInteger, default=0),
    required("outcomes_recorded", sa.BigInteger, default=0),  # rises with any news for training
    required("feed_position", sa.BigInteger, default=0),
    required("scheduled_since", sa.Float),
    required("created_at", sa.Float),
    sqlite_autoincrement=True,
)

layouts = sa.Table(
    "layouts",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    owner("pool_id", "pools.id", index=True),
    required("body", sa.Text),
    required("created_at", sa.Float),
    sqlite_autoincrement=True,
)

models = sa.Table(
    "models",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    owner("pool_id", "pools.id"),
    required("version", sa.Integer),
    required("card", sa.Text),
    required("bundle", sa.LargeBinary),
    required("created_at", sa.Float),
    sa.Column("threshold", sa.Float),  # as in the card, for the view `current_results`
    sa.UniqueConstraint("pool_id", "version"),
    sqlite_autoincrement=True,  # processes cache models and layouts by id, so none is reused
)

gans = sa.Table(
    "gans",
    metadata,
    owner("model_id", "models.id", primary_key=True),
    required("weights", sa.Text),
    required("created_at", sa.Float),
)

promotions = sa.Table(
    "promotions",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    owner("pool_id", "pools.id", index=True),
    owner("model_id", "models.id"),
    required("manual", sa.Boolean),
    required("actor", sa.Text),
    required("reason", sa.Text),
    required("created_at", sa.Float),
)

audits = sa.Table(
    "audits",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    owner("pool_id", "pools.id", index=True),
    owner("model_id", "models.id", nullable=True),
    required("body", sa.Text),
    required("created_at", sa.Float),
)

slots = sa.Table(
    "slots",
    metadata,
    owner("pool_id", "pools.id", primary_key=True),
    key("kind", sa.Text),
    key("due_at", sa.BigInteger),
)

# Triggers refuse updates and deletes. It outlives pools and candidates, so it has no foreign keys.
log = sa.Table(
    "log",
    metadata,
    sa.Column("id", BigId, primary_key=True),
    required("at", sa.Float),
    required("actor", sa.Text),
    required("action", sa.Text),
    sa.Column("pool_id", sa.Integer),
    sa.Column("about", sa.BigInteger),  # a candidate's key
    required("detail", Json),
    sa.Index("ix_log_pool", "pool_id", "id"),
    partial_index("ix_log_about", "about", where="about IS NOT NULL"),
)
