"""What the promotion gate decided, and on what evidence."""

from typing import Literal

from whyhire.audit.sections import Within
from whyhire.records import Record

Noninferiority = Literal["no_worse", "worse", "unproven"]
HoldReason = Literal[
    "protected",
    "was_protected",
    "base_rate",
    "incomparable",
    "nobody",
    "everybody",
    "worse",
    "biased",
    "thin",
]


class Paired(Record):
    """One figure for two models on the same rows. It holds no count and no small group."""

    figure: Literal["log_loss", "impact_ratio"]
    against: Literal["live", "earlier"]
    attributes: tuple[str, ...] = ()
    group: tuple[str, ...] = ()
    within: Within | None = None
    other: float
    challenger: float
    bound: float  # the most that the challenger may have lost, at 95% one-sided confidence
    margin: float | None  # the most that it may lose; None where a group can only show harm
    standing: Noninferiority


class Verdict(Record):
    promote: bool
    holds: tuple[HoldReason, ...] = ()
    reasons: tuple[str, ...]
    outcomes_compared: int = 0
    candidates_compared: int = 0
    recommended: float | None = None  # the share of them that the challenger recommends
    figures: tuple[Paired, ...] = ()
    advice_checked: int = 0
    advice_still_passing: float | None = None
