"""How a CatBoost model was fitted. Importing this loads no model code."""

from typing import Literal

from whyhire.records import Record

# Whether the trees start from a logistic regression, are averaged with one, or stand alone.
LinearPart = Literal["start", "average", "none"]


class Recipe(Record):
    """What validation chose, or the spec set. An input is given by its position in the encoding."""

    linear: LinearPart
    depth: int
    iterations: int
    learning_rate: float
    inputs: tuple[int, ...]  # those whose values it may use
    blanks: tuple[int, ...] = ()  # those whose blank has an effect of its own
