"""The values that each row's inputs may take, which every advice method shares."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Self

import numpy as np

from whyhire.advice.model import AdvisedModel
from whyhire.advice.records import Limit
from whyhire.advice.rules import Rules
from whyhire.scoring.cells import Table, factorize
from whyhire.values import fold


@dataclass(frozen=True)
class FeasibleRegion:
    """An input may stay at `start`, or take a multiple of its step from `low` to `high`.

    A category may instead take a code in `rules.words`. `start` can lie off the steps, or outside
    `low` to `high`. Where an input cannot move, `low` and `high` equal `start`, which is NaN for an
    unknown number. Arrays are float64 of shape (rows, inputs), in `Encoding.matrix` units.
    """

    rules: Rules
    start: np.ndarray
    low: np.ndarray
    high: np.ndarray
    free: np.ndarray  # bool: whether the input has any other value to take
    tags: dict[str, np.ndarray]  # the cells of each changeable tags feature

    @classmethod
    def measure(
        cls, model: AdvisedModel, table: Table, limits: Mapping[str, Limit] | None = None
    ) -> Self:
        """The region under the spec, the training range and limits that passed `check_limits`."""
        rules = rules_of(model).tighten(limits) if limits else rules_of(model)
        cells = model.encoding.read(table)
        start = np.ascontiguousarray(model.encoding.fill(cells, np.float64))
        with np.errstate(invalid="ignore"):
            low = rules.round(np.maximum(rules.min, start - rules.fall), 1)
            high = rules.round(np.minimum(rules.max, start + rules.rise), -1)
        free = (low <= high) & ((low != start) | (high != start)) & np.isfinite(start)
        free &= rules.fall + rules.rise > 0
        tags = {}
        for name, feature in model.encoding.features.items():
            if feature.change == "fixed" or feature.kind not in ("category", "tags"):
                continue
            # The matrix does not tell an unknown word from a rare one. Blank tags are no tags.
            unknown = {*map(fold, feature.missing), *([""] if feature.kind == "category" else [])}
            codes, values = factorize(cells.columns[name], feature)
            known = np.array([fold(value) not in unknown for value in values])
            free[:, model.encoding.columns[name]] &= known[codes, None]
            if feature.kind == "tags":
                tags[name] = np.fromiter(values, object)[codes]
        return cls(
            rules, start, np.where(free, low, start), np.where(free, high, start), free, tags
        )

    def take(self, rows: np.ndarray) -> Self:
        """The region of some of the rows, given by position or as a mask."""
        arrays = {name: getattr(self, name)[rows] for name in ("start", "low", "high", "free")}
        return replace(self, tags={name: self.tags[name][rows] for name in self.tags}, **arrays)

    def snap(self, proposals: np.ndarray) -> np.ndarray:
        """The nearest value that each input may take. `allows` then checks how many changed."""
        with np.errstate(invalid="ignore"):
            inside = np.minimum(np.maximum(proposals, self.low), self.high)
            below, above = self.rules.round(inside, -1), self.rules.round(inside, 1)
            nearest = np.where(inside - below <= above - inside, below, above)
            moves = self.free & (np.abs(proposals - nearest) < np.abs(proposals - self.start))
        for column, words in self.rules.words.items():
            moves[:, column] &= np.isin(nearest[:, column], list(words))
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
