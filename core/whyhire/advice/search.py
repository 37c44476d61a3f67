"""Branch and bound for the cheapest options that reach a log-odds.

A node is a box: a range of options for each variable. Its *anchor*, the corner nearest home, is its
cheapest point, so a box whose anchor reaches the goal needs no more search. Otherwise each tree's
rise above the anchor is shared out among its variables, each taking the most that it adds to any
affordable move of those before it. That caps the score by a sum of one *gain* for each variable,
which makes the box a knapsack: buy enough gain, for less than the best answer so far, with few
enough features. The knapsack's Lagrangian bound drops the box or trims its sides, and its solution
says where to split. The search dives until a box is dropped, then resumes from the box with the
lowest bound on its cost.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from whyhire.advice.problem import SearchProblem

_TINY = 1e-10
_DEEPEST = 16  # CatBoost's limit


class _Box(NamedTuple):
    """The node in hand, and the space that bounding it needs."""

    low: np.ndarray  # by variable
    high: np.ndarray
    anchor: np.ndarray
    wanted: np.ndarray
    picks: np.ndarray  # the option that is worth most at the last price, and its worth
    worth: np.ndarray
    gains: np.ndarray  # by option
    used: np.ndarray  # by feature: how many of its variables the anchor moves
    totals: np.ndarray  # a new feature's worth, at its last variable
    reached: np.ndarray  # by move within a tree: its leaf, new features and cost
    counts: np.ndarray
    spent: np.ndarray
    shares: np.ndarray  # by the bits that a run flips
    seen: np.ndarray


@njit(nogil=True, cache=True)
def _share_gains(
    p: SearchProblem, leaves: np.ndarray, b: _Box, most: np.ndarray, slack: float, spare: int
) -> tuple[float, float]:
    """Fill in the gains. Returns the anchor's log-odds, and a cap on any affordable rise."""
    trees, groups, runs, costs, gains = p.trees, p.groups, p.runs, p.costs, b.gains
    low, high, anchor = b.low, b.high, b.anchor
    reached, counts, spent, shares, seen = b.reached, b.counts, b.spent, b.shares, b.seen
    score, rise = p.constant, 0.0
    for o in range(len(gains)):
        gains[o] = 0.0
    stands, opens = np.empty(_DEEPEST, np.int64), np.empty(_DEEPEST, np.int64)
    for t in range(len(trees) - 1):
        tree, leaf, count = trees[t, 0], np.int64(trees[t, 1]), 0
        for g in range(trees[t, 2], trees[t + 1, 2]):
            v, r = groups[g, 0], groups[g, 1]
            while runs[r, 1] < anchor[v]:
                r += 1
            leaf |= runs[r, 2]
            stands[count], opens[count] = r, g
            count += (runs[r, 0] > low[v]) | (runs[r, 1] < high[v])
        here = top = leaves[tree, leaf]
        reached[0], counts[0], spent[0], size = leaf, 0, 0.0, 1
        for k in range(count):
            g, bits = opens[k], runs[stands[k], 2]
            v, before = groups[g, 0], size
            new = anchor[v] == p.homes[v] and most[p.features[v]] == 1
            for r in range(groups[g, 1], groups[g + 1, 1]):
                flip = runs[r, 2] ^ bits
                if flip == 0 or runs[r, 1] < low[v] or runs[r, 0] > high[v]:
                    continue
                if seen[flip] != g:  # several runs of a category can set the same bits
                    cost = costs[runs[r, 0] if r > stands[k] else runs[r, 1]] - costs[anchor[v]]
                    share = leaves[tree, leaf ^ flip] - here
                    for m in range(before):
                        if spent[m] + cost < slack and counts[m] + new <= spare:
                            value = leaves[tree, reached[m] ^ flip]
                            share = max(share, value - leaves[tree, reached[m]])
                            top = max(top, value)
                            reached[size], counts[size] = reached[m] ^ flip, counts[m] + new
                            spent[size], size = spent[m] + cost, size + 1
                    shares[flip], seen[flip] = share, g
                gains[runs[r, 0]] += shares[flip]
                gains[runs[r, 1] + 1] -= shares[flip]
        score, rise = score + here, rise + top - here
    for flip in range(len(seen)):
        seen[flip] = -1
    total = 0.0
    for v in range(len(anchor)):
        own, top = p.own[anchor[v]], 0.0
        for o in range(p.options[v], p.options[v + 1]):
            total += gains[o]
            gains[o] = total + p.own[o] - own
            if low[v] <= o <= high[v]:
                top = max(top, p.own[o] - own)
        score, rise = score + own, rise + top
    return score, rise


@njit(nogil=True, cache=True)
def _keep_best(worth: np.ndarray, count: int) -> tuple[float, float]:
    """Zero all but the `count` highest. Returns the lowest kept and the highest zeroed."""
    lowest, rest = 0.0, 0.0
    for turn in range(min(count, len(worth)) + 1):
        best = -1
        rest = 0.0
        for k in range(len(worth)):
            if worth[k] > rest:
                best, rest = k, worth[k]
        if best < 0 and turn < count:
            lowest = 0.0
            break
        if turn < count:
            lowest, worth[best] = rest, -rest  # a negative worth marks one that is kept
    for k in range(len(worth)):
        worth[k] = max(-worth[k], 0.0)
    return lowest, rest


@njit(nogil=True, cache=True)
def _buy(
    p: SearchProblem, b: _Box, most: np.ndarray, spare: int, price: float
) -> tuple[float, float, float, float]:
    """Pick the options that maximise gain - price * cost, within the limits on how many change.

    Returns their gain and cost, and the worth of the last new feature in and the first left out.
    """
    worth, totals, count, first = b.worth, b.totals, len(b.anchor), 0
    for v in range(count):
        pick, f = b.anchor[v], p.features[v]
        best = stay = -price * p.costs[pick]
        for o in range(b.low[v], b.high[v] + 1):
            value = b.gains[o] - price * p.costs[o]
            if value > best and o != b.anchor[v]:
                pick, best = o, value
        b.picks[v], worth[v], totals[v] = pick, best - stay, 0.0
        if v + 1 == count or p.features[v + 1] != f:
            if v > first:
                _keep_best(worth[first : v + 1], most[f] - b.used[f])
            for u in range(first, v + 1):
                totals[v] += 0.0 if b.used[f] else worth[u]
            first = v + 1
    last_in, first_out = _keep_best(totals, spare)
    gain, cost, kept = 0.0, 0.0, False
    for v in range(count - 1, -1, -1):
        if v + 1 == count or p.features[v + 1] != p.features[v]:
            kept = totals[v] > 0 or b.used[p.features[v]] > 0
        if kept and worth[v] > 0:
            gain += b.gains[b.picks[v]]
            cost += p.costs[b.picks[v]] - p.costs[b.anchor[v]]
        else:
            b.picks[v], worth[v] = b.anchor[v], 0.0
    return gain, cost, last_in, first_out


@njit(nogil=True, cache=True)
def _trim(
    p: SearchProblem, b: _Box, price: float, surplus: float, last_in: float, first_out: float
) -> None:
    """Cut off the options that fall more than `surplus` short of the last purchase's worth."""
    for v in range(len(b.anchor)):
        f, anchor = p.features[v], b.anchor[v]
        if (v and p.features[v - 1] == f) or (v + 1 < len(b.anchor) and p.features[v + 1] == f):
            continue
        floor = b.worth[v] if b.used[f] else max(b.worth[v], last_in)
        floor -= surplus + price * p.costs[anchor]
        may_stay = b.worth[v] - (0.0 if b.used[f] else first_out) <= surplus
        low, high = b.high[v], b.low[v]
        for o in range(b.low[v], b.high[v] + 1):
            if may_stay if o == anchor else b.gains[o] - price * p.costs[o] >= floor:
                low, high = min(low, o), o
        b.low[v], b.high[v] = min(low, high), high


@njit(nogil=True, cache=True)
def _bound(
    p: SearchProblem, b: _Box, most: np.ndarray, spare: int, need: float, slack: float
) -> float:
    """The least that the needed gain costs beyond the anchor; infinite if that is over the slack.

    Closes in on the price at which the purchase goes from too little gain to enough. It leaves the
    box trimmed, and the cheapest purchase that was enough in `wanted`.
    """
    price = short_gain = short_cost = full_gain = full_cost = extra = 0.0
    for turn in range(30):
        gain, cost, last_in, first_out = _buy(p, b, most, spare, price)
        worth = gain - price * cost
        surplus = worth - need + _TINY + (price * slack if turn else 0.0)
        if surplus < 0:
            return np.inf
        if gain >= need or not turn:
            full_gain, full_cost = gain, cost
            for v in range(len(b.picks)):
                b.wanted[v] = b.picks[v]
        if turn:
            extra = max(extra, (need - worth) / price)
            if worth <= short_gain - price * short_cost + _TINY:
                _trim(p, b, price, surplus, last_in, first_out)
                break
            if gain < need:
                short_gain, short_cost = gain, cost
        if full_cost <= short_cost or full_gain <= short_gain:
            break
        price = (full_gain - short_gain) / (full_cost - short_cost)
    return extra if full_gain > 0 else np.inf


@njit(nogil=True, cache=True)
def _settle(
    p: SearchProblem, b: _Box, most: np.ndarray, max_changes: int, avoid: np.ndarray, best: float
) -> tuple[float, int]:
    """Find the anchor, and shrink the box to the limits on cost and on what changes.

    Returns the anchor's cost, which is infinite if it breaks a limit, and the features to spare.
    """
    cost, spare, used = 0.0, max_changes, b.used
    for v in range(len(b.anchor)):
        used[p.features[v]] = 0
    for v in range(len(b.anchor)):
        b.anchor[v], f = min(max(p.homes[v], b.low[v]), b.high[v]), p.features[v]
        if b.anchor[v] != p.homes[v]:
            cost, spare = cost + p.costs[b.anchor[v]], spare - (used[f] == 0)
            used[f] += 1
            if spare < 0 or used[f] > most[f]:
                return np.inf, 0
    for a in range(len(avoid)):
        left, last = 0, -1
        for f in range(len(used)):
            if avoid[a, f] and not used[f]:
                left, last = left + 1, f
        if left == 0:
            return np.inf, 0
        for v in range(len(b.anchor)):
            if left == 1 and p.features[v] == last:
                b.low[v] = b.high[v] = p.homes[v]
    for v in range(len(b.anchor)):
        anchor, f = b.anchor[v], p.features[v]
        if anchor == p.homes[v] and (used[f] >= most[f] or not (spare or used[f])):
            b.low[v] = b.high[v] = anchor
        limit = best - cost + p.costs[anchor]
        while b.low[v] < anchor and p.costs[b.low[v]] >= limit:
            b.low[v] += 1
        while b.high[v] > anchor and p.costs[b.high[v]] >= limit:
            b.high[v] -= 1
    return cost, spare


@njit(nogil=True, cache=True)
def search(
    p: SearchProblem,
    leaves: np.ndarray,
    most: np.ndarray,
    max_changes: int,
    nodes: int,
    avoid: np.ndarray,
    row: np.ndarray,
    goal: float,
    ceiling: float,
) -> tuple[float, float]:
    """Write into `row` the cheapest values found that reach the goal for less than the ceiling.

    `avoid` (sets, features) marks sets of features that may not all change. Returns the cost, which
    is infinite without an answer, and a lower bound. A proof lifts that to the cost or the ceiling.
    """
    count, width = len(p.homes), leaves.shape[1]
    low, high, anchor, wanted = p.homes.copy(), p.homes.copy(), p.homes.copy(), p.homes.copy()
    b = _Box(
        low, high, anchor, wanted, p.homes.copy(), np.empty(count), np.empty(len(p.costs) + 1),
        np.zeros(len(most), np.int64), np.empty(count), np.empty(width, np.int64),
        np.empty(width, np.int64), np.empty(width), np.empty(width), np.full(width, -1),
    )  # fmt: skip
    stack, floors = np.empty((nodes + 2, count, 2), np.int32), np.empty(nodes + 2)
    for v in range(count):
        stack[0, v, 0], stack[0, v, 1] = p.options[v], p.options[v + 1] - 1
    best, beat = np.inf, ceiling
    size, floors[0], diving = 1, 0.0, True
    while size and nodes:
        size = k = size - 1
        if not diving and best < np.inf:
            for other in range(size):
                k = other if floors[other] < floors[k] else k
            if floors[k] >= beat:
                size = 0
        floor, diving = floors[k], False
        if floor >= beat:
            continue
        floors[k] = floors[size]
        for v in range(count):
            low[v], high[v] = stack[k, v, 0], stack[k, v, 1]
            stack[k, v, 0], stack[k, v, 1] = stack[size, v, 0], stack[size, v, 1]
        cost, spare = _settle(p, b, most, max_changes, avoid, beat)
        if cost >= beat:
            continue
        nodes, slack = nodes - 1, beat - cost
        score, rise = _share_gains(p, leaves, b, most, slack, spare)
        need = goal - score
        if need <= 0:
            best, beat = cost, cost * (1 - _TINY)
            for v in range(count):
                row[p.inputs[v]] = p.values[anchor[v]]
            continue
        extra = _bound(p, b, most, spare, need, slack) if rise >= need - _TINY else np.inf
        if extra == np.inf:
            continue

        split, merit, moved = -1, -np.inf, False
        for v in range(count):
            stack[size, v, 0] = stack[size + 1, v, 0] = low[v]
            stack[size, v, 1] = stack[size + 1, v, 1] = high[v]
            moved |= not low[v] <= anchor[v] <= high[v]
            wanted[v] = min(max(wanted[v], low[v]), high[v])
            if wanted[v] != anchor[v] and b.gains[wanted[v]] > merit:
                split, merit = v, b.gains[wanted[v]]
        floors[size] = floors[size + 1] = max(floor, cost + extra)
        if split >= 0 and not moved:
            # Cut where half of the wanted gain is reached, and dive into the far side.
            side, way = (1, -1) if wanted[split] < anchor[split] else (0, 1)
            cut = anchor[split] + way
            while cut != wanted[split] and b.gains[cut] < merit / 2:
                cut += way
            stack[size + 1, split, side], stack[size, split, 1 - side] = cut, cut - way
            size += 1
        size, diving = size + 1, True
    bound = min(best, ceiling)
    for k in range(size):
        bound = min(bound, floors[k])
    return best, bound
