"""What the spec and the training range allow advice to do with each input, whatever the row."""

import math
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from decimal import Decimal
from itertools import zip_longest
from typing import Self

import numpy as np

from whyhire.advice.limits import bounds
from whyhire.advice.records import Limit
from whyhire.scoring.encoding import Encoding, Input
from whyhire.spec import Feature
from whyhire.values import fold, to_boolean

# A number without a step is advised in the largest power of ten that fits this often in its spread.
STEPS_PER_SPREAD = 30
# Arithmetic leaves 0.1 + 0.2 just past 0.3. This share of a step still counts as on the grid.
_GRID_TOLERANCE = 1e-9


@dataclass(frozen=True)
class Rules:
    """Arrays have shape (inputs,) and are in `Encoding.matrix` units, unless they say otherwise."""

    encoding: Encoding
    max_changes: int
    min: np.ndarray
    max: np.ndarray
    fall: np.ndarray  # the furthest that a value may move down, and up
    rise: np.ndarray
    step: np.ndarray
    weight: np.ndarray  # the cost of one unit of change, or of any change of category
    is_category: np.ndarray
    most: np.ndarray  # (features,) how many of the feature's inputs may change
    power: np.ndarray  # 10 ** the step's decimal places
    missing_steps: (
        np.ndarray
    )  # (most codes, inputs) rising: missing codes in steps, padded with NaN
    words: dict[int, dict[int, str]]  # the codes that advice may name, by category input

    @classmethod
    def read(cls, encoding: Encoding, max_changes: int) -> Self:
        pairs = [(encoding.features[item.feature], item) for item in encoding.inputs]
        low, high, fall, rise, step, weight = np.array([_rule(*pair) for pair in pairs]).T.copy()
        places = [-int(Decimal(str(size)).normalize().as_tuple().exponent) for size in step]
        codes = [
            [code for code in _unknown_codes(f) if low[i] <= code <= high[i]]
            for i, (f, _) in enumerate(pairs)
        ]
        most = [
            len(columns) if f.kind != "tags" or f.max_change is None else int(f.max_change)
            for f, columns in zip(
                encoding.features.values(), encoding.columns.values(), strict=True
            )
        ]
        return cls(
            encoding=encoding,
            max_changes=max_changes,
            min=low,
            max=high,
            fall=fall,
            rise=rise,
            step=step,
            weight=weight,
            is_category=np.array([item.categories is not None for _, item in pairs]),
            most=np.array(most, np.int64),
            power=10.0 ** np.maximum(places, 0),
            missing_steps=np.reshape([*zip_longest(*codes, fillvalue=np.nan)], (-1, len(pairs)))
            / step,
            words={
                i: _words(f, item)
                for i, (f, item) in enumerate(pairs)
                if item.categories is not None and f.change != "fixed"
            },
        )

    def tighten(self, limits: Mapping[str, Limit]) -> Self:
        """These rules under a request's limits, which have passed `check_limits`."""
        low, high, fall, rise, most = map(
            np.copy, (self.min, self.max, self.fall, self.rise, self.most)
        )
        words = dict(self.words)
        for position, (name, feature) in enumerate(self.encoding.features.items()):
            if (limit := limits.get(name)) is None:
                continue
            at, (lowest, highest) = self.encoding.columns[name], bounds(feature, limit)
            reach = (
                0 if limit.freeze else math.inf if limit.max_change is None else limit.max_change
            )
            low[at], high[at] = np.maximum(low[at], lowest), np.minimum(high[at], highest)
            fall[at], rise[at] = np.minimum(fall[at], reach), np.minimum(rise[at], reach)
            if feature.kind == "tags":
                most[position] = min(most[position], reach)
            if limit.choices is not None:
                chosen = set(map(fold, limit.choices))
                for column in at:
                    if column in words:
                        words[column] = {
                            c: w for c, w in words[column].items() if fold(w) in chosen
                        }
                    elif fold(self.encoding.inputs[column].tag) not in chosen:
                        fall[column] = rise[column] = 0
        return replace(self, min=low, max=high, fall=fall, rise=rise, most=most, words=words)

    def round(self, values: np.ndarray, way: int) -> np.ndarray:
        """Values (rows, inputs) moved up (1) or down (-1) to the next that advice may display.

        That is a multiple of the step, equal to its own decimal text, which is no missing code.
        """
        counts = way * np.ceil(way * values / self.step - _GRID_TOLERANCE)
        for missing_steps in self.missing_steps[::way]:
            counts += way * (np.abs(counts - missing_steps) < _GRID_TOLERANCE)
        return np.rint(counts * self.step * self.power) / self.power + 0.0  # never -0.0


def _rule(feature: Feature, item: Input) -> tuple[float, ...]:
    low, high, step, scale = item.low, item.high, feature.step or 1.0, feature.scale
    reach = feature.max_change or math.inf
    if feature.kind in ("boolean", "category", "tags"):
        scale = scale or 1.0
    if item.categories is not None:
        low, high = 0, len(item.categories)
    elif feature.is_numeric:
        low = low if feature.min is None else feature.min
        high = high if feature.max is None else feature.max
    if feature.kind == "number" and feature.step is None:
        step = float(f"1e{math.floor(math.log10(min(item.spread, reach) / STEPS_PER_SPREAD))}")
    if item.noise or (item.tag is not None and not _nameable(feature, [item.tag])):
        reach = 0.0
    fall = reach if feature.change in ("down", "any") else 0.0
    rise = reach if feature.change in ("up", "any") else 0.0
    return low, high, fall, rise, step, 1 / (scale or item.spread)


def _nameable(feature: Feature, words: Iterable[str]) -> set[str]:
    """The words that advice may name: among the choices, and not standing for "unknown"."""
    chosen, unknown = set(map(fold, feature.choices or ())), {"", *map(fold, feature.missing)}
    words = [word for word in words if feature.choices is None or fold(word) in chosen]
    return {word for word in words if fold(word) not in unknown}


def _words(feature: Feature, item: Input) -> dict[int, str]:
    """The table's word for each code that advice may name."""
    categories = item.categories or ()
    if item.spellings is None:
        # A choice that training never saw takes the code that stands for every other category.
        known = {fold(word): code for code, word in enumerate(categories)}
        codes = {w: known.get(fold(w), len(known)) for w in (*categories, *(feature.choices or ()))}
    else:
        # An imported model spells words its own way. Codes past `high` came with later tables.
        words = {raw: word for word, raw in item.spellings.items()}
        codes = {words.get(raw, raw): code for code, raw in enumerate(categories[: int(item.high)])}
    nameable = _nameable(feature, codes)
    return dict(sorted({c: w for w, c in reversed(codes.items()) if w in nameable}.items()))


def _unknown_codes(feature: Feature) -> list[float]:
    levels = [fold(level) for level in feature.levels or ()]
    codes = []
    for word in feature.missing if feature.change != "fixed" else ():
        with suppress(ValueError, TypeError):
            if feature.is_numeric:
                codes.append(float(word))
            elif feature.kind == "boolean":
                codes.append(float(to_boolean(word)))  # type: ignore[arg-type]
            else:
                codes.append(levels.index(fold(word)))
    return sorted(filter(math.isfinite, codes))
