"""The values that each row's inputs may take, which every advice method shares."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Self

import numpy as np

from whyhire.advice.model import AdvisedModel
from whyhire.advice.offers import apply_offers
from whyhire.advice.records import Limit
from whyhire.advice.rules import Rules
from whyhire.scoring.blanks import blank_inputs
from whyhire.scoring.cells import Table, factorize
from whyhire.values import fold


@dataclass(frozen=True)
class FeasibleRegion:
    """An input may stay at `start`, or take a multiple of its step from `low` to `high`.

    A category may instead take a code that is `offered`. `start` can lie off the steps, or outside
    `low` to `high`. Where an input cannot move, `low` and `high` equal `start`, which is NaN for an
    unknown number. Arrays are float64 of shape (rows, inputs), in `Encoding.matrix` units.
    """

    rules: Rules
    start: np.ndarray
    low: np.ndarray
    high: np.ndarray
    free: np.ndarray  # bool: whether the input has any other value to take
    blank: np.ndarray  # bool: whether its value is unknown
    tags: dict[str, np.ndarray]  # the cells of each changeable tags feature
    offered: dict[int, np.ndarray]  # by changeable category input: a mask (rows, codes)

    @classmethod
    def measure(
        cls, model: AdvisedModel, table: Table, limits: Mapping[str, Limit] | None = None
    ) -> Self:
        """The region under the spec, the model's peers and limits that passed `check_limits`."""
        rules = rules_of(model).tighten(limits) if limits else rules_of(model)
        cells = model.encoding.read(table)
        start = np.ascontiguousarray(model.encoding.fill(cells, np.float64))
        blank = blank_inputs(model.encoding, cells, start)
        with np.errstate(invalid="ignore"):
            low = np.maximum(rules.min, start - rules.fall)
            high = np.minimum(rules.max, start + rules.rise)
            offered = apply_offers(model, rules, cells, low, high)
            low, high = rules.round(low, 1), rules.round(high, -1)
        free = (low <= high) & ((low != start) | (high != start)) & np.isfinite(start) & ~blank
        free &= rules.fall + rules.rise > 0
        tags = {}
        for name, feature in model.encoding.features.items():
            if feature.kind == "tags" and feature.change != "fixed":
                # A blank cell means no tags, and only a missing code means unknown.
                unknown = set(map(fold, feature.missing))
                codes, values = factorize(cells.columns[name], feature)
                known = np.array([fold(value) not in unknown for value in values])
                free[:, model.encoding.columns[name]] &= known[codes, None]
                tags[name] = np.fromiter(values, object)[codes]
        low, high = np.where(free, low, start), np.where(free, high, start)
        return cls(rules, start, low, high, free, blank, tags, offered)

    def take(self, rows: np.ndarray) -> Self:
        """The region of some of the rows, given by position or as a mask."""
        return replace(
            self,
            tags={name: cells[rows] for name, cells in self.tags.items()},
            offered={column: codes[rows] for column, codes in self.offered.items()},
            **{
                name: getattr(self, name)[rows]
                for name in ("start", "low", "high", "free", "blank")
            },
        )

    def snap(self, proposals: np.ndarray) -> np.ndarray:
        """The nearest value that each input may take. `allows` then checks how many changed."""
        with np.errstate(invalid="ignore"):
            inside = np.minimum(np.maximum(proposals, self.low), self.high)
            below, above = self.rules.round(inside, -1), self.rules.round(inside, 1)
            nearest = np.where(inside - below <= above - inside, below, above)
            moves = self.free & (np.abs(proposals - nearest) < np.abs(proposals - self.start))
        for column, offered in self.offered.items():
            codes = np.where(moves[:, column], nearest[:, column], 0).astype(np.intp)
            moves[:, column] &= offered[np.arange(len(codes)), codes]
        return np.where(moves, nearest, self.start)

    def changed(self, matrix: np.ndarray) -> np.ndarray:
        """Which inputs of a snapped matrix differ from the start. Shape (rows, inputs)."""
        return self.free & (matrix != self.start)

    def moved(self, matrix: np.ndarray) -> np.ndarray:
        """Which rows of a snapped matrix change anything. Shape (rows,)."""
        return np.asarray(self.changed(matrix).any(axis=-1))

    def counts(self, matrix: np.ndarray) -> np.ndarray:
        """How many inputs of each feature a snapped matrix changes. Shape (rows, features)."""
        rows, columns = np.nonzero(self.changed(matrix))
        counts = np.zeros((len(matrix), len(self.rules.most)), np.int64)
        np.add.at(counts, (rows, self.rules.encoding.owners[columns]), 1)
        return counts

    def allows(self, matrix: np.ndarray) -> np.ndarray:
        """Which rows of a snapped matrix change few enough features and tags. Shape (rows,)."""
        counts = self.counts(matrix)
        few_tags = (counts <= self.rules.most).all(axis=1)
        return few_tags & ((counts > 0).sum(axis=1) <= self.rules.max_changes)

    def cost(self, matrix: np.ndarray) -> np.ndarray:
        """The cost of each row of a snapped matrix. Shape (rows,)."""
        changed = self.changed(matrix)
        moves = np.subtract(matrix, self.start, out=np.zeros(matrix.shape), where=changed)
        return (np.where(self.rules.is_category, changed, np.abs(moves)) * self.rules.weight).sum(1)


@lru_cache(maxsize=8)
def rules_of(model: AdvisedModel) -> Rules:
    return Rules.read(model.encoding, model.spec.max_changes)
