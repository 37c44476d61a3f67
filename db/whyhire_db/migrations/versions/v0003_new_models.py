"""What the new models need: specs that leave their size to training, and one retraining a pool.

It uses no store, so that it does the same in every later release.
"""

import json
import time
import uuid
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

_OLD_DEFAULTS = {"iterations": 300, "depth": 6}
_WHY = {
    "catboost": "Models from the earlier release can rank a blank below every value. Retraining "
    "makes a blank count as an average.",
    "network": "Models from the earlier release can give noise as a reason. Retraining tells real "
    "effects from noise.",
}
_ANNOUNCED = sa.text(
    "kind IN ('import', 'rescore', 'train', 'import_model', 'audit', 'audit_export', 'gan', "
    "'compare', 'threshold')"
)


def upgrade() -> None:
    op.add_column("advice", sa.Column("decisive_blanks", sa.Text()))
    op.drop_index("ix_jobs_announced", "jobs")
    op.create_index(
        "ix_jobs_announced",
        "jobs",
        ["pool_id"],
        sqlite_where=_ANNOUNCED,
        postgresql_where=_ANNOUNCED,
    )
    conn, cards = op.get_bind(), {}
    for id_, text in conn.execute(sa.text("SELECT id, card FROM models")).all():
        card = cards[id_] = json.loads(text)
        if card["advice_method"] is None:
            row = {"card": json.dumps(card | {"advice_method": "greedy"}), "id": id_}
            conn.execute(sa.text("UPDATE models SET card = :card WHERE id = :id"), row)
    for pool in conn.execute(sa.text("SELECT * FROM pools ORDER BY id")).all():
        conn.execute(
            sa.text("UPDATE pools SET spec = :spec, intake_spec = :intake WHERE id = :id"),
            {"spec": _unsized(pool.spec), "intake": _unsized(pool.intake_spec), "id": pool.id},
        )
        if (live := cards.get(pool.live_model_id)) and live["origin"] != "imported":
            _queue_retraining(conn, pool, live["kind"])


def _unsized(text: str) -> str:
    """The release stored its defaults, so a user's own 300 or 6 cannot be told from them."""
    spec = json.loads(text)
    for name, default in _OLD_DEFAULTS.items():
        if spec["model"].get(name) == default:
            spec["model"][name] = None
    return json.dumps(spec)


def _queue_retraining(conn: sa.Connection, pool: Any, kind: str) -> None:
    """The job is stored as unpublished, so the first sweep sends it.

    Nothing is logged: a restore migrates its backup, whose log must then still match a later one.
    """
    zeros = ("attempt", "strikes", "published_at", "publications", "weight", "progress", "computed")
    job = dict.fromkeys(zeros, 0) | {
        "id": uuid.uuid4().hex,
        "pool_id": pool.id,
        "kind": "train",
        "queue": "gpu" if "network" in (kind, json.loads(pool.spec)["model"]["kind"]) else "train",
        "pausable": False,
        "request": {"force": True, "upgrade": _WHY[kind]},
        "state": "queued",
        "stage": _WHY[kind],
        "unfinished": 1,
        "actor": "the upgrade",
        "created_at": time.time(),
    }
    columns = (sa.column(name, sa.JSON() if name == "request" else None) for name in job)
    conn.execute(sa.table("jobs", *columns).insert().values(job))
