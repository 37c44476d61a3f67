"""The sections of an audit, as they stand in `audit.json`."""

from typing import Literal

from whyhire.model.evaluation import Evaluation
from whyhire.records import Record
from whyhire.spec import Feature

# The last two head the tables in `errors` and `recourse`, never those in `tables`.
Basis = Literal["outcome", "recommendation", "score", "true_positive", "recourse"]
Interval = tuple[float, float]


class Within(Record):
    column: str
    value: str


class GroupRate(Record):
    """One row of a table. In a redacted audit it has only a rounded rate and ratio."""

    group: tuple[str, ...]
    applicants: int | None = None
    selected: int | None = None
    rate: float | None = None
    rate_interval: Interval | None = None
    impact_ratio: float | None = None  # None when the reference group has nobody selected
    ratio_interval: Interval | None = None
    p_value: float | None = None  # Fisher's, against the reference group
    adjusted_p_value: float | None = None  # against `compared_with`, allowing for the whole audit
    compared_with: tuple[str, ...] | None = None  # the group that is most clearly ahead of this one
    significant: bool = False
    under_four_fifths: bool = False
    small: bool = False
    under_two_percent: bool = False


class RateTable(Record):
    basis: Basis
    attributes: tuple[str, ...]
    within: Within | None
    unknown: int | None
    reference: tuple[str, ...] | None
    groups: tuple[GroupRate, ...]

    @property
    def lowest(self) -> GroupRate | None:
        """The group with the lowest impact ratio among those that are not small."""
        rated = [g for g in self.groups if g.impact_ratio is not None and not g.small]
        return min(rated, key=lambda g: g.impact_ratio or 0.0, default=None)


class CalibrationBin(Record):
    rows: int
    mean_score: float
    outcome_rate: float


class GroupErrors(Record):
    """A rate is None when nobody is in its denominator."""

    group: tuple[str, ...]
    rows: int
    small: bool
    accuracy: float
    true_positive_rate: float | None
    false_positive_rate: float | None
    precision: float | None
    brier: float
    mean_score: float
    outcome_rate: float
    calibration: tuple[CalibrationBin, ...]


class ErrorTable(Record):
    groups: tuple[GroupErrors, ...]
    true_positives: RateTable


class Proxy(Record):
    """How well one feature alone picks out the group that it reveals best."""

    feature: str
    tag: str | None
    attribute: str
    group: str
    auc: float
    correlation: float
    flagged: bool


class Gap(Record):
    """A group's mean log-odds less the reference's. The features' parts add up to it."""

    attributes: tuple[str, ...]
    group: tuple[str, ...]
    reference: tuple[str, ...]
    gap: float
    parts: dict[str, float]  # the largest part of the gap first


class GroupCost(Record):
    group: tuple[str, ...]
    undetermined: int  # the search gave up, so they are in no rate
    median_cost: float | None
    mean_cost: float | None
    cost_interval: Interval | None


class RecourseTable(Record):
    reachable: RateTable
    costs: tuple[GroupCost, ...]


class SwapValue(Record):
    value: str
    mean_score: float
    recommended: float


class Swap(Record):
    """What happens when everyone is given each value of a protected input in turn."""

    attribute: str
    values: tuple[SwapValue, ...]
    mean_move: float
    largest_move: float
    flipped: float


class Shift(Record):
    feature: str | None  # None for the score
    psi: float
    flagged: bool


class RatioShift(Record):
    attributes: tuple[str, ...]
    group: tuple[str, ...]
    reference: tuple[str, ...]
    before: float
    now: float
    flagged: bool


class Drift(Record):
    since: Literal["training", "last audit"]
    shifts: tuple[Shift, ...]
    ratios: tuple[RatioShift, ...]


class LowestRatio(Record):
    """The lowest rate over the highest, among groups that are not small."""

    attributes: tuple[str, ...]
    within: Within | None
    group: tuple[str, ...]
    impact_ratio: float


class Alternative(Record):
    """One model of the search. The row with nothing left out is the audited model."""

    left_out: tuple[str, ...]
    accuracy: float
    roc_auc: float
    log_loss: float
    recommended: float
    impact_ratio: float | None  # the lowest in the tables that showed adverse impact
    ratios: tuple[LowestRatio, ...]
    less_discriminatory: bool = False


class ModelSummary(Record):
    kind: str
    threshold: float
    features: dict[str, Feature]
    protected_inputs: tuple[str, ...]
    evaluation: Evaluation | None
    importance: dict[str, float]  # mean |SHAP| in log-odds, largest first
