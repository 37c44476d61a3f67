"""The job ledger."""

import sqlalchemy as sa

from whyhire_db.tables.base import Json, key, metadata, owner, partial_index, required

jobs = sa.Table(
    "jobs",
    metadata,
    key("id", sa.Text),
    owner("pool_id", "pools.id", nullable=True),
    sa.Column("parent_id", sa.Text),
    sa.Column("about", sa.BigInteger),  # the candidate's key, if the job is about only one
    required("kind", sa.Text),
    required("queue", sa.Text),
    required("pausable", sa.Boolean),
    sa.Column("request", Json),
    required("state", sa.Text),
    required("attempt", sa.Integer),  # never goes down, so it identifies one claim
    required("strikes", sa.Integer),  # claims that ended with an expired lease
    sa.Column("lease_until", sa.Float),
    required("published_at", sa.Float),
    required("publications", sa.Integer),
    required("unfinished", sa.Integer),  # the job's own step and its children
    required("weight", sa.Float),  # a child's share of its parent's progress
    required("progress", sa.Float),
    required("computed", sa.BigInteger),
    sa.Column("stage", sa.Text),
    sa.Column("checkpoint", Json),
    sa.Column("result", Json),
    sa.Column("error", sa.Text),
    required("actor", sa.Text),
    required("created_at", sa.Float),
    sa.Column("started_at", sa.Float),
    sa.Column("finished_at", sa.Float),
    sa.Index("ix_jobs_state", "state", "finished_at"),
    sa.Index("ix_jobs_pool", "pool_id", "created_at"),
    partial_index("ix_jobs_parent", "parent_id", where="parent_id IS NOT NULL"),
    partial_index("ix_jobs_about", "about", where="about IS NOT NULL"),
)

# Uploads and outputs, in pieces, so that workers need no shared disk.
job_files = sa.Table(
    "job_files",
    metadata,
    key("job_id", sa.Text),
    key("name", sa.Text),
    key("piece", sa.Integer),
    owner("pool_id", "pools.id", index=True, nullable=True),  # null for a draft's upload
    required("created_at", sa.Float),
    required("data", sa.LargeBinary),
)

rejected_rows = sa.Table(
    "rejected_rows",
    metadata,
    owner("job_id", "jobs.id", index=True),
    sa.Column("row", sa.BigInteger),
    sa.Column("column", sa.Text),
    required("reason", sa.Text),
    sa.Column("outside_id", sa.Text, index=True),
)

# Where an import and a person had both changed a fact.
import_conflicts = sa.Table(
    "import_conflicts",
    metadata,
    owner("job_id", "jobs.id", index=True),
    required("candidate_id", sa.BigInteger, index=True),
    required("column", sa.Text),
)

workers = sa.Table(
    "workers", metadata, key("name", sa.Text), key("queue", sa.Text), required("seen_at", sa.Float)
)
