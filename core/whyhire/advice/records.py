"""Advice as it is returned and stored. Importing this loads no model code."""

from typing import Literal

from pydantic import Field

from whyhire.records import Record

Status = Literal["already_recommended", "optimal", "found", "none_exists", "not_found"]
Value = bool | int | float | str


class Limit(Record):
    """A request's own limit on one feature. It can only tighten the spec's."""

    freeze: bool = False
    min: float | str | None = None  # a level, for an ordinal
    max: float | str | None = None
    max_change: float | None = None


class Durability(Record):
    """How far past the threshold advice aims, so that it still passes after retraining."""

    target: float
    survival: float  # the share of default advice that passed on bootstrap refits
    target_survival: float | None = None  # the same for advice that reaches the target
    bare_survival: float | None = None  # and for the cheapest advice

    def survival_at(self, target: float) -> float | None:
        """The estimate for the cheapest advice that reaches a score."""
        return self.target_survival if target >= self.target else self.bare_survival


class Advice(Record):
    status: Status
    method: str
    changes: dict[str, Value] = Field(default_factory=dict)
    sentences: tuple[str, ...] = ()
    cost: float | None = None
    score: float  # with the changes made
    target: float
    durable: bool = False
    survival: float | None = None
    lower_bound: float | None = None
    repaired: bool = False
    alternatives: tuple["Advice", ...] = ()
