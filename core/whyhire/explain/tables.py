"""Each tree's exact SHAP values, as a table by leaf.

An oblivious tree sees a row only as a leaf. With a candidate in leaf `a` and a background row in
leaf `b`, a coalition lands in leaf `(a & mask) | (b & ~mask)`, where the mask has the levels that
ask about the coalition's features. Averaging over the background's leaves gives each coalition's
worth, and Shapley's weights turn those into a value for each leaf and feature, or pair of features.
"""

from dataclasses import dataclass
from functools import cache, cached_property
from itertools import combinations
from math import comb

import numpy as np
from numba import njit

from whyhire.scoring.forest import Forest
from whyhire.scoring.walk import GROUP, LANES, Panels, aligned


@dataclass(frozen=True, eq=False)
class Tables:
    forest: Forest
    owners: np.ndarray  # each input's feature
    features: int
    leaf_counts: np.ndarray  # (trees, leaves), of the background

    @cached_property
    def base_value(self) -> float:
        return self.forest.bias + float((self._shares * self.forest.leaves).sum())

    @cached_property
    def values(self) -> Panels:
        """Column `i` is feature i's SHAP value."""
        return self._panels(1)

    @cached_property
    def pairs(self) -> Panels:
        """Column `i * features + j`, for i < j, is half the interaction of features i and j."""
        return self._panels(2)

    @cached_property
    def _shares(self) -> np.ndarray:
        return self.leaf_counts / self.leaf_counts[0].sum()

    def _panels(self, order: int) -> Panels:
        tables = []
        for t, inputs in enumerate(self.forest.inputs.tolist()):
            masks: dict[int, int] = {}
            for level, position in enumerate(inputs):
                if position >= 0:
                    owner = int(self.owners[position])
                    masks[owner] = masks.get(owner, 0) | 1 << level
            players = sorted(masks)
            levels = np.array([masks[player] for player in players], np.int64)
            worth = _worth(self.forest.leaves[t], self._shares[t], levels)
            groups = combinations(players, order)
            columns = [group[0] * self.features * (order - 1) + group[-1] for group in groups]
            tables.append((np.array(columns, int), worth.T @ _weights(len(players), order)))
        return _pack(tables, self.features**order)


@njit(nogil=True, cache=True)
def _worth(leaves: np.ndarray, shares: np.ndarray, masks: np.ndarray) -> np.ndarray:
    """The tree's mean output for each coalition and each leaf of the candidate."""
    size = len(leaves)
    worth = np.empty((1 << len(masks), size))
    outside, inside = np.empty(size), np.empty(size)
    for coalition in range(len(worth)):
        mask = 0
        for player in range(len(masks)):
            if coalition >> player & 1:
                mask |= masks[player]
        for leaf in range(size):
            outside[leaf] = inside[leaf] = 0.0
        for leaf in range(size):
            outside[leaf & ~mask] += shares[leaf]
        for leaf in range(size):
            inside[leaf & mask] += leaves[leaf] * outside[leaf & ~mask]
        for leaf in range(size):
            worth[coalition, leaf] = inside[leaf & mask]
    return worth


@cache
def _weights(players: int, order: int) -> np.ndarray:
    """Each coalition's weight in each player's Shapley value (order 1) or pair's half index (2)."""
    groups = [sum(1 << p for p in group) for group in combinations(range(players), order)]
    weights = np.empty((1 << players, len(groups)))
    for coalition, column in np.ndindex(weights.shape):
        absent, others = groups[column] & ~coalition, coalition & ~groups[column]
        ways = (players - order + 1) * comb(players - order, others.bit_count())
        weights[coalition, column] = (-1) ** absent.bit_count() / ways / order
    return weights


def _pack(tables: list[tuple[np.ndarray, np.ndarray]], width: int) -> Panels:
    """Lay out each tree's columns and (leaves, columns) table for the kernel."""
    uses, reach = np.zeros(width, int), np.zeros(width)
    for columns, table in tables:
        uses[columns] += 1
        reach[columns] += np.abs(table).max(axis=0)
    # The finest power of two at which no sum can overflow.
    unit = 2.0 ** (np.frexp(max(reach.max(), 1e-30) * 1.001)[1] - 31)
    # The most used columns share a panel, so that a tree touches few. The unused share a zero.
    slots = np.empty(width, np.int32)
    slots[np.argsort(-uses, kind="stable")] = np.minimum(np.arange(width), np.count_nonzero(uses))
    members: list[list[int]] = [[] for _ in range(slots.max() // LANES + 1)]
    for t, (columns, _) in enumerate(tables):
        for panel in set((slots[columns] // LANES).tolist()):
            members[panel].append(t)
    starts = np.cumsum([0, *(len(m) + -len(m) % GROUP for m in members)]).astype(np.int32)
    trees = np.zeros(starts[-1], np.int32)
    packed = aligned((len(trees), len(tables[0][1]), LANES), np.int32)
    for panel, listed in enumerate(members):
        for entry, t in enumerate(listed, starts[panel]):
            columns, table = tables[t]
            here = slots[columns] // LANES == panel
            trees[entry] = t
            packed[entry][:, slots[columns[here]] % LANES] = np.rint(table[:, here] / unit)
    return Panels(starts, trees, packed, slots, float(unit))
