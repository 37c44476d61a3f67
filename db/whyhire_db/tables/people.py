"""Accounts, letters and candidates' requests."""

import sqlalchemy as sa

from whyhire_db.tables.base import BigId, key, metadata, owner, partial_index, required

users = sa.Table(
    "users",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    required("email", sa.Text, unique=True),
    required("role", sa.Text),
    sa.Column("password_hash", sa.Text),  # null until the invitation is accepted
    required("disabled", sa.Boolean),
    required("created_at", sa.Float),
)

sessions = sa.Table(
    "sessions",
    metadata,
    key("digest", sa.Text),
    owner("user_id", "users.id", index=True),
    required("expires_at", sa.Float),
)

invitations = sa.Table(
    "invitations",
    metadata,
    key("digest", sa.Text),
    owner("user_id", "users.id", nullable=True),  # null for the link that creates the first admin
    required("expires_at", sa.Float),
)

sign_in_attempts = sa.Table(
    "sign_in_attempts",
    metadata,
    key("digest", sa.Text),  # of what was typed as the email, which is sometimes a password
    required("count", sa.Integer),
    required("expires_at", sa.Float, index=True),
)

letter_templates = sa.Table(
    "letter_templates",
    metadata,
    owner("pool_id", "pools.id", primary_key=True),
    required("text", sa.Text),
)

letters = sa.Table(
    "letters",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    required("candidate_id", BigId, index=True),
    required("pool_id", sa.Integer),
    required("model", sa.Integer),  # these two are the versions that it speaks of
    required("profile", sa.Integer),
    required("text", sa.Text),
    required("actor", sa.Text),
    required("created_at", sa.Float),
    required("expires_at", sa.Float),
    sa.Column("digest", sa.Text, unique=True, info={"secret": True}),  # null once revoked
    sqlite_autoincrement=True,  # the log names letters and requests, so no id is used again
)

appeals = sa.Table(
    "appeals",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    required("candidate_id", BigId, index=True),
    required("pool_id", sa.Integer),
    required("kind", sa.Text),
    required("message", sa.Text),
    required("created_at", sa.Float),
    sa.Column("answer", sa.Text),
    sa.Column("answered_by", sa.Text),
    sa.Column("answered_at", sa.Float),
    partial_index("ix_appeals_open", "id", where="answered_at IS NULL"),
    sqlite_autoincrement=True,
)
