"""Throwaway installations on SQLite or PostgreSQL, which can start as copies of one another."""

import shutil
import tempfile
import uuid
from pathlib import Path

import psycopg

from tests.service import Service
from whyhire_db.tables import metadata
from whyhire_service.settings import Settings
from whyhire_worker.runner import Runner


class Installation(Service):
    """In a folder of its own, and on SQLite unless it is given a PostgreSQL server."""

    def __init__(self, folder, postgres=None, template=None):
        self.folder, self.postgres = folder, postgres
        self.home, self.name = Path(tempfile.mkdtemp(dir=folder)), f"test_{uuid.uuid4().hex}"
        if postgres:
            source = template.name if template else "template1"
            self._on_server(f"CREATE DATABASE {self.name} TEMPLATE {source}")
        elif template:
            shutil.copy(template.home / "whyhire.db", self.home)
        url = postgres.url(self.name) if postgres else ""
        super().__init__(Settings(home=self.home, database_url=url, broker_url=None))
        self.runner = Runner(self.app, ())

    def _on_server(self, statement):
        with psycopg.connect(self.postgres.url(), autocommit=True) as conn:
            conn.execute(statement)

    def query(self, statement):
        with self.read() as conn:
            return conn.exec_driver_sql(statement).all()

    def tables(self):
        """Every row of every table, but for the workers' heartbeats."""
        with self.read() as conn:
            driver = conn.connection.driver_connection
            binary = {"binary": True} if self.postgres else {}
            return {
                name: driver.execute(f"SELECT * FROM {name}", **binary).fetchall()
                for name in metadata.tables.keys() - {"workers"}
            }

    def stop(self):
        self.runner.stop()
        self.app.db.engine.dispose()

    def delete(self):
        self.stop()
        shutil.rmtree(self.home)
        if self.postgres:
            self._on_server(f"DROP DATABASE {self.name} WITH (FORCE)")
