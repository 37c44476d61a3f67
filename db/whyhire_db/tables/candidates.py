"""Candidates, and what is computed about them.

Erasure deletes a person's rows from every table that has a `candidate_id` column, and takes them
out of the blocks. These tables have no foreign keys, because checking them would double the time
of a bulk write.
"""

import sqlalchemy as sa

from whyhire_db.tables.base import BigId, key, metadata, owner, partial_index, required

candidates = sa.Table(
    "candidates",
    metadata,
    key("id", BigId),  # see `Pool.keys`
    required("version", sa.Integer),  # of the newest profile; 0 once erased
    sa.Column("result_model_id", sa.Integer),  # these two point to the current result
    sa.Column("result_version", sa.Integer),
    required("legal_hold", sa.Boolean),
    required("updated_at", sa.Float),
)

identities = sa.Table(
    "identities",
    metadata,
    key("candidate_id", BigId),
    required("pool_id", sa.Integer),
    required("outside_id", sa.Text),
    sa.Column("name", sa.Text),
    sa.Column("email", sa.Text),
    sa.Column("email_key", sa.Text),
    required("search_key", sa.Text),
    sa.UniqueConstraint("pool_id", "outside_id"),
    partial_index("ix_identities_email", "email_key", where="email_key IS NOT NULL"),
)

protected = sa.Table(
    "protected", metadata, key("candidate_id", BigId), required("attributes", sa.Text)
)

profiles = sa.Table(
    "profiles",
    metadata,
    key("candidate_id", BigId),
    key("version", sa.Integer),
    required("layout_id", sa.Integer),
    required("numbers", sa.LargeBinary),
    required("words", sa.Text),
    required("created_at", sa.Float),
    sqlite_with_rowid=False,
)

outcomes = sa.Table(
    "outcomes",
    metadata,
    key("candidate_id", BigId),
    key("number", sa.Integer),
    required("version", sa.Integer),  # the profile that the decision was about
    sa.Column("positive", sa.Boolean),  # null for undecided
    required("source", sa.Text),
    required("score_shown", sa.Boolean),
    required("automatic", sa.Boolean),
    sa.Column("reason", sa.Text),
    required("actor", sa.Text),
    required("created_at", sa.Float),
    sa.Column("said", sa.Text),  # its own word, if it came as one
    # False where a file spoke and a person's decision stood.
    required("effective", sa.Boolean, server_default=sa.true()),
    sa.Column("shown_model", sa.Integer),  # these two are the versions of the result in view
    sa.Column("shown_profile", sa.Integer),
    sa.Column("corrections", sa.Text),  # JSON: by feature, the profile version that corrects it
    sqlite_with_rowid=False,
)

# What files last said, as JSON, of the facts that a person has changed since.
file_values = sa.Table(
    "file_values", metadata, key("candidate_id", BigId), required("body", sa.Text)
)

# The ids that imports skip.
erased_ids = sa.Table(
    "erased_ids", metadata, owner("pool_id", "pools.id", primary_key=True), key("digest", sa.Text)
)


def _block() -> list[sa.Column]:
    """See `blocks`. No result is in two blocks, so the last one identifies its block."""
    return [
        key("model_id", sa.Integer),
        key("part", sa.BigInteger),
        key("last_key", sa.BigInteger),
        key("last_version", sa.Integer),
        required("first_key", sa.BigInteger),
        required("entries", sa.LargeBinary),  # each a key, a profile version and a score
    ]


results = sa.Table(
    "results",
    metadata,
    *_block(),
    required("created_at", sa.Float),
    # Little-endian float32: a row for each entry, in the order of the spec's features.
    required("contributions", sa.LargeBinary),
    sa.Column("errors", sa.LargeBinary),
)

ranks = sa.Table("ranks", metadata, *_block())


def _result_key() -> list[sa.Column]:
    return [key("model_id", sa.Integer), key("candidate_id", BigId), key("version", sa.Integer)]


# Explanations by a method other than the model's default.
explanations = sa.Table(
    "explanations",
    metadata,
    *_result_key(),
    key("method", sa.Text),
    required("exact", sa.Boolean),
    required("base_value", sa.Float),
    required("contributions", sa.LargeBinary),
    sa.Column("errors", sa.LargeBinary),
)

advice = sa.Table(
    "advice",
    metadata,
    *_result_key(),
    key("method", sa.Text),
    key("limits", sa.Text),  # a digest of the request's own options; empty for the default
    sa.Column("options", sa.Text),
    required("target", sa.Float),
    required("body", sa.Text),
    sa.Column("decisive_blanks", sa.Text),  # a JSON list; null where they were not looked for
)

# One row holds all the pointer changes of one transaction.
feed = sa.Table(
    "feed",
    metadata,
    owner("pool_id", "pools.id", primary_key=True),
    key("last_position", sa.BigInteger),
    required("first_position", sa.BigInteger),
    sa.Column("model_id", sa.Integer),  # null for erasures
    required("entries", sa.LargeBinary),  # little-endian int64 pairs: key, profile version
)
