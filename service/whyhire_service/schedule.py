"""Each pool's retraining and audits, by its own cron schedule."""

import time
from datetime import datetime
from zoneinfo import ZoneInfo

from cronsim import CronSim

from whyhire_db.stores.index import jobs, outcomes, pools, slots
from whyhire_service.context import Service
from whyhire_service.orders import submit_logged
from whyhire_service.queue.requests import Auditing, Training
from whyhire_service.records import Pool

ACTOR = "the schedule"


def fire_due(service: Service, now: float | None = None) -> None:
    """Queue each pool's latest slot, once. However many were missed, only that one runs."""
    with service.read() as conn:
        every, fired = pools.every(conn), slots.last(conn)
    for pool in every:
        for kind, cron in (("train", pool.settings.retrain), ("audit", pool.settings.audit)):
            due = cron and _latest_slot(cron, pool.settings.time_zone, now or time.time())
            if due and due > max(pool.scheduled_since, fired.get((pool.id, kind), 0)):
                _fire(service, pool, kind, due)


def _latest_slot(cron: str, time_zone: str, now: float) -> int | None:
    just_after = datetime.fromtimestamp(int(now) + 1, ZoneInfo(time_zone))
    slot = next(CronSim(cron, just_after, reverse=True), None)
    return None if slot is None else int(slot.timestamp())


def _fire(service: Service, pool: Pool, kind: str, due: int) -> None:
    with service.write() as conn:
        if not slots.take(conn, pool.id, kind, due):
            return
        has_material = pool.outcomes_recorded or (
            kind == "audit" and (pool.live_model_id or outcomes.any_in(conn, pool.keys))
        )
        if has_material and not jobs.recent(
            conn, pool.id, states=["queued"], kinds=[kind], limit=1
        ):
            request = Training() if kind == "train" else Auditing()
            submit_logged(conn, service.as_admin(ACTOR), pool, kind, request)
