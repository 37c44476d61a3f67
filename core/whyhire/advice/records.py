"""Advice as it is returned and stored. Importing this loads no model code."""

from typing import Annotated, Literal

from pydantic import Field

from whyhire.records import Record

Status = Literal[
    "already_recommended", "optimal", "found", "needs_information", "none_exists", "not_found"
]
LIKELY = 0.7  # the survival from which a change is called lasting
Value = bool | int | float | str


class Limit(Record):
    """A request's own limit on one feature. It can only tighten the spec's."""

    freeze: bool = False
    min: float | str | None = None  # a level, for an ordinal
    max: float | str | None = None
    max_change: float | None = None
    # The categories or tags that advice may name. Lax, so that a strict request takes a JSON list.
    choices: Annotated[tuple[str, ...], Field(strict=False)] | None = None


class Rung(Record):
    """A target score, and the share of advice just reaching it that passes after retraining."""

    score: float
    survival: float


class Durability(Record):
    """How far past the threshold advice aims, so that it still passes after retraining."""

    target: float  # the lowest score that counts as durable
    survival: float  # of default advice as a whole, as the refits estimate it
    cost_ratio: float | None = None  # its total cost over that of the cheapest advice
    rungs: tuple[Rung, ...] = ()  # rising from the threshold
    worth: float = 0.0  # advice takes a higher rung if that costs less than worth * survival gained
    # Kept in the bundle and left out of the JSON: see `whyhire.advice.survival`.
    refits: bytes | None = Field(default=None, exclude=True, repr=False)


class Advice(Record):
    """The changes that would get one candidate recommended."""

    status: Status
    method: str
    changes: dict[str, Value] = Field(default_factory=dict)
    sentences: tuple[str, ...] = ()
    cost: float | None = None
    score: float  # with the changes made
    target: float  # the score that it was made to reach
    durable: bool = False
    survival: float | None = None  # the estimated chance that it passes after retraining
    lower_bound: float | None = None  # nothing cheaper than this reaches the target
    repaired: bool = False
    alternatives: tuple["Advice", ...] = ()
    least: "Advice | None" = None  # a smaller change than this lasting one, which passes today
    provide: tuple[str, ...] = ()  # blank features whose values could change the result
    notes: tuple[str, ...] = ()  # sentences to show after `sentences`

    @property
    def title(self) -> str:
        """What these changes can truly be called."""
        if not self.changes:
            return "No change"
        if self.durable and (self.survival is None or self.survival >= LIKELY):
            return "Lasting change"
        if self.least:
            return "A change with some margin"
        proved_least = self.status == "optimal" and not self.durable
        return "Least change that passes today" if proved_least else "A change that passes today"

    @property
    def options(self) -> tuple["Advice", ...]:
        """Every way to pass, in the order to show them: the least, this one, its alternatives."""
        return tuple(o for o in (self.least, self, *self.alternatives) if o and o.changes)

    @property
    def why_larger(self) -> str | None:
        """Why these changes are given beside `least`."""
        if self.least is None:
            return None
        start = "The second option asks for more than the first"
        ours, its = self.survival, self.least.survival
        if ours is None or its is None or ours <= its:
            return f"{start}, to leave a margin for retraining."
        return (
            f"{start} because it is likelier to still pass after retraining: "
            f"an estimated {ours:.0%}, against {its:.0%}."
        )
