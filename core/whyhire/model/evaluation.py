"""How good a model is, on the rows that were held out of its training.

Importing this loads no model code. Nothing here describes a small group, so any role may read it.
"""

from whyhire.records import Record


class ClassScores(Record):
    precision: float | None  # None when the model put nobody in the class
    recall: float
    f1: float
    support: int


class ScoreBand(Record):
    decisions: int
    mean_score: float
    outcome_rate: float


class Baselines(Record):
    """Two simpler predictions, from the same training rows and on the same held-out rows."""

    base_rate: float  # the share accepted in training. As everyone's score, its AUC is 0.5
    base_rate_log_loss: float
    logistic_auc: float
    logistic_log_loss: float


class ErrorsWithin(Record):
    """One value of an `audit_by` column. A rate is None when nobody is in its denominator."""

    column: str
    value: str
    decisions: int
    roc_auc: float | None
    accuracy: float
    precision: float | None
    recall: float | None
    false_positive_rate: float | None
    mean_score: float
    outcome_rate: float


class ThresholdRow(Record):
    """Precision and recall are of the held-out rows, and the rest of the whole pool."""

    threshold: float
    recommended: float
    precision: float | None
    recall: float
    lowest_impact_ratio: float | None  # among groups of 30 or more
    lowest_group: str | None
    current: bool = False


class Evaluation(Record):
    """The fields with defaults are empty for a model from a bundle of version 1."""

    trained_on: int
    held_out: int
    accuracy: float
    roc_auc: float
    brier: float
    log_loss: float
    positive: ClassScores
    negative: ClassScores
    beats_base_rate: bool | None = None
    verdict: tuple[str, ...] = ()  # plain sentences, the main one first
    roc_auc_interval: tuple[float, float] | None = None  # 95%
    training_auc: float | None = None
    baselines: Baselines | None = None
    roc_curve: tuple[tuple[float, float], ...] = ()  # false and true positive rates
    calibration: tuple[ScoreBand, ...] = ()
    within: tuple[ErrorsWithin, ...] = ()
    thresholds: tuple[ThresholdRow, ...] = ()
