"""The specs that follow from a pool's own: what it collects, trains on and audits by."""

import sqlalchemy as sa

from whyhire.errors import ConflictError
from whyhire.intake.headers import header_key
from whyhire.spec import Spec
from whyhire_db.stores.index import models
from whyhire_service.records import Pool, Version


def rollback_trail(conn: sa.Connection, pool: Pool) -> list[Version]:
    """Where rollbacks lead, oldest first, and last the live model. Going back undoes a step."""
    trail: list[int] = []
    for promotion in models.history(conn, pool):
        if promotion.model_id in trail:
            del trail[trail.index(promotion.model_id) :]
        trail.append(promotion.model_id)
    return [models.by_id(conn, id_) for id_ in trail]


def intake_spec(conn: sa.Connection, pool: Pool, newest: Spec) -> Spec:
    """What to collect: the newest spec, and whatever the live model or a rollback would need."""
    others = (newest.id, newest.outcome.column, newest.contact.name, newest.contact.email)
    taken = set(map(header_key, (*filter(None, others), *newest.protected, *newest.features)))
    features = dict(newest.features)
    for steps_back, model in enumerate(reversed(rollback_trail(conn, pool))):
        for name, feature in model.card.spec.features.items():
            if name not in features and header_key(name) not in taken:
                features[name] = pool.intake_spec.features.get(name, feature)
                taken.add(header_key(name))
            elif name not in features and not steps_back:
                raise ConflictError(
                    f"The live model uses the feature {name!r}, so it cannot take another role or "
                    "spelling yet. Remove it from the spec, put a new model live, then add it "
                    "again."
                )
    return newest.model_copy(update={"features": features})


def training_spec(pool: Pool) -> Spec:
    """The newest spec, less what a person has left out for fairness."""
    kept = {n: f for n, f in pool.spec.features.items() if n not in pool.settings.left_out}
    return pool.spec.model_copy(update={"features": kept})


def audit_spec(pool: Pool, model: Spec | None) -> Spec:
    """The model's own features, and the groups that the pool records today."""
    today = {"protected": pool.spec.protected, "audit_by": pool.spec.audit_by}
    return pool.spec if model is None else model.model_copy(update=today)
