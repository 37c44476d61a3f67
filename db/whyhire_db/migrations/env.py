"""Alembic's entry point. The caller supplies the connection and owns the transaction."""

from alembic import context

from whyhire_db.tables import metadata

context.configure(connection=context.config.attributes["connection"], target_metadata=metadata)
context.run_migrations()
