"""The schema. Importing this package registers every table in `metadata`."""

from whyhire_db.tables import access, candidates, jobs, people, pools
from whyhire_db.tables.base import metadata

__all__ = ["access", "candidates", "jobs", "metadata", "people", "pools"]
