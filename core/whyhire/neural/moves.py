"""The changes that rows may make, as tensors that gradients pass through.

A move has one column for each column of a point that advice may change, in the point's units.
Taking up a category word is a move of 1 in its column, which also clears the word that was held.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from whyhire.neural.layers import log_odds
from whyhire.neural.runtime import Tensor, Tensors, array, straight_through, tensor, torch
from whyhire.neural.space import AMOUNT, Space

_BY_ROW = ("start", "low", "high", "free")
_NEVER = -1e4


@dataclass(frozen=True)
class MoveBounds:
    """`whyhire.advice.region.FeasibleRegion` as arrays alone."""

    start: np.ndarray  # these four are (rows, inputs)
    low: np.ndarray
    high: np.ndarray
    free: np.ndarray
    step: np.ndarray  # these three are (inputs,)
    weight: np.ndarray
    owners: np.ndarray
    most: np.ndarray  # (features,) how many of the feature's inputs may change
    max_changes: int
    movable: np.ndarray  # the columns of a point that the spec lets advice change

    def take(self, rows: np.ndarray | slice) -> Self:
        return replace(self, **{name: getattr(self, name)[rows] for name in _BY_ROW})

    def mix(self, rows: np.ndarray) -> Self:
        """New rows, each input of which comes from the row named in `rows` (new rows, inputs)."""
        cells = rows, np.arange(rows.shape[1])
        return replace(self, **{name: getattr(self, name)[cells] for name in _BY_ROW})

    def matrix(self, space: Space, moves: Tensor) -> np.ndarray:
        """The rows with the moves made, in the model's own units."""
        matrix = self.start.copy()
        for column, move in zip(self.movable, array(moves).T.astype(np.float64), strict=True):
            at, code = space.source[column], space.code[column]
            if code == AMOUNT:
                matrix[:, at] += move * space.spread[column]
            else:
                matrix[move > 0, at] = code
        return matrix


@dataclass(frozen=True)
class Moves:
    """A column may stay at 0, or move to a whole step from `low` to `high`."""

    points: Tensor  # (rows, columns)
    low: Tensor  # these three are (rows, movable); `low` and `high` are 0 where nothing may move
    high: Tensor
    offset: Tensor  # how far past a whole step the start lies
    step: Tensor  # these four are (movable,)
    price: Tensor  # with a mean of 1, so that the unit of cost tips no balance in a loss
    movable: Tensor
    owner: Tensor  # the position of its feature, among those that can move
    features: int
    clears: Tensor | None  # (movable, columns) 1 between the words of one category
    caps: list[tuple[Tensor, int]]  # masks of movable columns, and how many of each may move
    max_changes: int

    @classmethod
    def of(cls, space: Space, reach: MoveBounds, dtype: torch.dtype = torch.float32) -> Self:
        at, code = space.source[reach.movable], space.code[reach.movable]
        spread, step, word = space.spread[reach.movable], reach.step[at], code != AMOUNT
        start = reach.start[:, at]
        free = reach.free[:, at] & ~(word & (start == code))
        low, high = (np.where(word, 1, end[:, at] - start) for end in (reach.low, reach.high))
        # Staying is always allowed, so the range need only hold the real moves.
        low, high = np.where(low == 0, step, low), np.where(high == 0, -step, high)
        price = reach.weight[at] * spread
        features, owner = np.unique(reach.owners[at], return_inverse=True)
        sizes, most = np.bincount(owner), reach.most[features]
        clears = word[:, None] & (at[:, None] == space.source)
        return cls(
            points=tensor(space.points(reach.start), dtype),
            low=tensor(np.where(free, low, 0) / spread, dtype),
            high=tensor(np.where(free, high, 0) / spread, dtype),
            offset=tensor(np.where(free & ~word, start, 0) % step / spread, dtype),
            step=tensor(step / spread, dtype),
            price=tensor(price / price.mean(), dtype),
            movable=tensor(reach.movable),
            owner=tensor(owner),
            features=len(features),
            clears=tensor(clears * 1.0, dtype) if word.any() else None,
            caps=[(tensor(owner == f), int(most[f])) for f in np.flatnonzero(sizes > most)],
            max_changes=reach.max_changes,
        )

    def take(self, rows: Tensor) -> Self:
        by_row = ("points", "low", "high", "offset")
        return replace(self, **{name: getattr(self, name)[rows] for name in by_row})

    @property
    def free(self) -> Tensor:
        return (self.low != 0) | (self.high != 0)

    def round(self, amounts: Tensor) -> Tensor:
        """The nearest allowed move in each column, with the gradient of the unrounded one."""
        steps = ((amounts.detach() + self.offset) / self.step).round()
        moves = (steps * self.step - self.offset).clamp(self.low, self.high)
        return straight_through(moves, amounts)

    def leads(self, wishes: Tensor) -> Tensor:
        """By how much each wish to move wins its place, which is above 0 where the column moves.

        A wish must beat 0, its rivals for a cap, and other features' for `max_changes`.
        """
        leads = wishes = torch.where(self.free, wishes, _NEVER)
        for columns, most in self.caps:
            among_rivals = _lead(torch.where(columns, wishes, _NEVER), most)
            leads = torch.where(columns, leads.minimum(among_rivals), leads)
        if self.max_changes < self.features:
            never = wishes.new_full((len(wishes), self.features), _NEVER)
            by_feature = never.scatter_reduce(1, self.owner.expand_as(wishes), wishes, "amax")
            leads = leads.minimum(_lead(by_feature, self.max_changes)[:, self.owner])
        return leads

    def apply(self, moves: Tensor) -> Tensor:
        """The points with the moves made."""
        kept = self.points if self.clears is None else self.points * (1 - moves @ self.clears)
        return kept.index_add(1, self.movable, moves)

    def gain(self, surrogate: Tensors, moves: Tensor) -> Tensor:
        """The log-odds that the surrogate expects the moves to add."""
        return log_odds(surrogate, self.apply(moves)) - log_odds(surrogate, self.points)

    def cost(self, moves: Tensor) -> Tensor:
        return moves.abs() @ self.price


def _lead(wishes: Tensor, places: int) -> Tensor:
    """A winner's lead over the best loser, or a loser's under the worst winner."""
    top = wishes.topk(places + 1).values
    loser, winner = top[:, -1:], top[:, -2:-1] if places else -_NEVER
    return wishes - torch.where(wishes > loser, loser, winner)
