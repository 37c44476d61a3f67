"""Bringing a database up to this release's schema."""

from pathlib import Path

import sqlalchemy as sa

from whyhire.errors import ConflictError
from whyhire_db.engine import Database, is_sqlite

HEAD = "0003"
_LOCK = 0x77687968697265  # any number that no other program locks


def current_revision(conn: sa.Connection) -> str | None:
    if not sa.inspect(conn).has_table("alembic_version"):
        return None
    return conn.scalar(sa.text("SELECT version_num FROM alembic_version"))


def upgrade(db: Database) -> None:
    """Apply the missing migrations. Several processes may call this at once."""
    with db.read() as conn:
        revision = current_revision(conn)
    if revision == HEAD:
        return
    if revision is not None and revision > HEAD:
        raise ConflictError(f"The database is from a later release ({revision}). Upgrade whyhire.")
    from alembic import command  # slow to import, and seldom needed
    from alembic.config import Config

    config = Config()
    config.set_main_option("script_location", str(Path(__file__).parent).replace("%", "%%"))
    with db.write() as conn:
        if not is_sqlite(conn):
            conn.execute(sa.select(sa.func.pg_advisory_xact_lock(_LOCK)))
        config.attributes["connection"] = conn
        command.upgrade(config, "head")
