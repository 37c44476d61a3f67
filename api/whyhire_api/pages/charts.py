"""Where the marks of each chart go, as percentages of its box. Templates draw them as SVG."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate

import numpy as np

from whyhire.explain.reasons import Reasons

STEPS = 10
_BINS = 40


@dataclass(frozen=True)
class Step:
    label: str
    value: str
    points: float
    employer: bool
    noise: bool
    start: float
    end: float


@dataclass(frozen=True)
class Waterfall:
    base: float
    steps: list[Step]
    score: float
    threshold: float


@dataclass(frozen=True)
class Bar:
    left: float
    width: float
    under: float  # the heights of those under the threshold, and of those who reach it
    over: float


def waterfall(why: Reasons, threshold: float) -> Waterfall:
    """The strongest factors one by one and the rest together, from the base to the score."""
    shown = len(why.factors) if len(why.factors) <= STEPS + 1 else STEPS
    rows = [(f.label, f.value, f.points, f.employer, f.noise) for f in why.factors[:shown]]
    if rest := why.factors[shown:]:
        rows.append((f"{len(rest)} other factors", "", sum(f.points for f in rest), False, False))
    totals = list(accumulate((row[2] for row in rows), initial=why.base_points))
    low, high = min(*totals, 100 * threshold), max(*totals, 100 * threshold)

    def place(points: float) -> float:
        return round(4 + 92 * (points - low) / max(high - low, 1), 2)

    ends = list(map(place, totals))
    steps = [Step(*row, *ends[at : at + 2]) for at, row in enumerate(rows)]
    return Waterfall(ends[0], steps, ends[-1], place(100 * threshold))


def histogram(scores: Sequence[float], threshold: float) -> list[Bar]:
    values = np.asarray(scores)
    under, over = (
        np.histogram(values[side], _BINS, (0, 1))[0]
        for side in (values < threshold, values >= threshold)
    )
    unit, width = 100 / max((under + over).max(), 1), 100 / _BINS
    return [
        Bar(at * width, 0.8 * width, round(under[at] * unit, 2), round(over[at] * unit, 2))
        for at in np.flatnonzero(under + over)
    ]
