"""What each kind of job is asked to do. A request names candidates only by their keys."""

from dataclasses import dataclass

from whyhire.records import Record
from whyhire_service.records import Options


class Scoring(Record):
    """Results, and advice if it is wanted, for the listed keys, a span of keys, or everyone."""

    keys: tuple[int, ...] | None = None
    span: tuple[int, int] | None = None
    model_id: int | None = None  # by default, the model that is live when the job starts
    method: str | None = None  # an explanation to store beside the model's default one
    advice: Options | None = None


class Importing(Record):
    automatic: bool = False
    score_shown: bool | None = None
    advice: bool | None = None  # by default, the pool's setting
    train: bool = False  # whether a training job follows
    correction: bool = False  # whether its values also replace those that training sees


class Training(Record):
    force: bool = False  # even if no outcome is new
    seed: int = 0
    advice: bool | None = None
    method: str | None = None  # of advice
    upgrade: str | None = None  # why an upgrade asked for it


class Thresholding(Record):
    model_id: int  # the model that was live when a person asked
    threshold: float | None = None
    recommend: float | None = None
    reason: str


class Auditing(Record):
    model_id: int | None = None  # by default, the model that is live when the job starts


class OfModel(Record):
    model_id: int


class WhatIf(Record):
    key: int
    changes: dict[str, float | bool | str | None]


class Plotting(Record):
    model_id: int
    plot: str
    format: str
    key: int | None = None
    feature: str | None = None


@dataclass(frozen=True)
class Kind:
    module: str  # in `whyhire_worker.tasks`
    request: type[Record]
    queue: str
    pausable: bool = False  # whether it waits while its pool is paused


KINDS = {
    "score": Kind("scoring", Scoring, "single", pausable=True),
    "explain": Kind("scoring", Scoring, "single", pausable=True),
    "advise": Kind("scoring", Scoring, "single", pausable=True),
    "rescore": Kind("scoring", Scoring, "bulk", pausable=True),
    "chunk": Kind("scoring", Scoring, "bulk", pausable=True),
    "whatif": Kind("whatif", WhatIf, "single", pausable=True),
    "import": Kind("importing", Importing, "bulk"),
    "plot": Kind("plotting", Plotting, "train"),
    "train": Kind("training", Training, "train"),
    "import_model": Kind("model_import", Training, "train"),
    "threshold": Kind("threshold", Thresholding, "train"),
    "audit": Kind("auditing", Auditing, "train"),
    "audit_export": Kind("audit_export", OfModel, "train"),
    "gan": Kind("gan", OfModel, "gpu"),
    "compare": Kind("comparing", OfModel, "gpu"),
}
