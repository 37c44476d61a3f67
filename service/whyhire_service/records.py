"""The records that use cases take and return, in one place. Importing it loads pandas."""

# ruff: noqa: F401

from whyhire_db.stores.access.accounts import User
from whyhire_db.stores.access.keys import Key, Role
from whyhire_db.stores.candidates.appeals import Appeal
from whyhire_db.stores.candidates.candidates import Candidate
from whyhire_db.stores.candidates.letters import Letter
from whyhire_db.stores.candidates.outcomes import Outcome
from whyhire_db.stores.candidates.profiles import Profile
from whyhire_db.stores.candidates.ranking import Listed
from whyhire_db.stores.integrations.greenhouse import Order
from whyhire_db.stores.integrations.webhooks import Delivery, Event, Webhook
from whyhire_db.stores.jobs.files import Conflict, Rejection
from whyhire_db.stores.jobs.jobs import UNFINISHED, Job, State
from whyhire_db.stores.pools.audits import StoredAudit
from whyhire_db.stores.pools.models import Card, Promotion, Version
from whyhire_db.stores.pools.pools import Pool
from whyhire_db.stores.pools.settings import PoolSettings
from whyhire_db.stores.results.advice import Options
from whyhire_db.stores.results.feed import Erasure
from whyhire_db.stores.results.results import Result
