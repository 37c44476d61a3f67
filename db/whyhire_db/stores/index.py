"""Stores, for importing in one line. This loads pandas, so what quick commands use avoids it."""

# ruff: noqa: F401

from whyhire_db.stores.access import receipts
from whyhire_db.stores.candidates import (
    appeals,
    candidates,
    letters,
    outcomes,
    personal_data,
    profiles,
    ranking,
)
from whyhire_db.stores.integrations import greenhouse, outbox, webhooks
from whyhire_db.stores.jobs import backlog, drafts, files, jobs, workers
from whyhire_db.stores.pools import audits, log, models, pools, slots
from whyhire_db.stores.results import advice, exports, feed, pending, results
