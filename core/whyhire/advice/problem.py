"""One candidate's search problem: the forest with everything that cannot change folded away.

A *variable* is an input with room to move, and its *options* are the cheapest value on each bin
that it can reach, with the current value as its *home*. Options are numbered across all variables,
lowest value first. Trees that no variable reaches become a constant, and those that one reaches
become a table by option. In every other tree, the levels that ask about one variable form a
*group*, which cuts that variable's options into *runs* that set the same bits of the leaf's number.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from whyhire.advice.bins import Bins


class SearchProblem(NamedTuple):
    constant: float
    inputs: np.ndarray  # by variable
    features: np.ndarray
    homes: np.ndarray
    options: np.ndarray  # variable v has options[v] up to options[v + 1]
    values: np.ndarray  # by option
    costs: np.ndarray
    own: np.ndarray  # the log-odds from trees that only this variable reaches
    trees: np.ndarray  # (open trees + 1, 3): tree, fixed bits of the leaf's number, first group
    groups: np.ndarray  # (groups + 1, 2): variable, first run
    runs: np.ndarray  # (runs, 3): first option, last option, bits


@njit(nogil=True, cache=True)
def build_problem(
    bins: Bins, leaves: np.ndarray, start: np.ndarray, low: np.ndarray, high: np.ndarray
) -> SearchProblem:
    """The problem for one row of a FeasibleRegion."""
    width, size = len(start), 0
    for i in range(width):
        size += bins.counts[i]
    inputs, features = np.empty(width, np.int64), np.empty(width, np.int64)
    homes, options = np.empty(width, np.int64), np.empty(width + 1, np.int64)
    at, variable = np.empty(width, np.int64), np.empty(width, np.int64)
    values, costs, bin_of = np.empty(size), np.empty(size), np.empty(size, np.int64)
    # cuts[bases[v] + r] is the variable's first option above bin r.
    cuts, bases = np.empty(size, np.int64), np.empty(width, np.int64)
    v = o = base = widest = 0
    for i in range(width):
        bin_count, category = bins.counts[i], bins.is_category[i]
        home = int(start[i]) if category else 0
        while not category and np.float32(start[i]) > bins.borders[i, home]:
            home += 1
        at[i], variable[i], options[v] = home, -1, o
        for step in range(bin_count):
            # Every other category costs the same, so its home can stand first.
            bin_ = (home + step) % bin_count if category else step
            least, most = max(bins.first[i, bin_], low[i]), min(bins.last[i, bin_], high[i])
            if bin_ == home:
                homes[v], values[o], costs[o], bin_of[o] = o, start[i], 0.0, bin_
                o += 1
            elif least <= most and start[i] == start[i]:
                values[o], bin_of[o] = least if bin_ > home else most, bin_
                costs[o] = bins.weight[i] * (1.0 if category else abs(values[o] - start[i]))
                o += 1
            cuts[base + step] = o
        if o - options[v] > 1:
            inputs[v], features[v], bases[v], variable[i] = i, bins.owners[i], base, v
            widest = max(widest, o - options[v] if category else 0)
            v, base = v + 1, base + bin_count
        else:
            o = options[v]
    options[v] = o

    count, depth = bins.inputs.shape
    trees, groups = np.empty((count + 1, 3), np.int32), np.empty((count * depth + 1, 2), np.int32)
    runs = np.empty((count * depth * max(2, widest), 3), np.int32)
    asks, flips = np.empty(depth, np.int64), np.empty(depth, np.int64)
    constant, own = bins.bias, np.zeros(o)
    t = g = r = 0
    for tree in range(count):
        fixed, first_group, first_run = 0, g, r
        for level in range(depth):
            i, rank, asks[level] = bins.inputs[tree, level], bins.ranks[tree, level], -1
            if i < 0:
                continue
            u = variable[i]
            if bins.is_category[i]:
                asks[level] = u
                if u < 0:
                    fixed |= bins.category_bits[rank, at[i]] << level
            elif u >= 0 and options[u] < cuts[bases[u] + rank] < options[u + 1]:
                asks[level], flips[level] = u, cuts[bases[u] + rank]
            elif start[i] != start[i]:
                fixed |= bins.nan_bits[tree, level] << level
            else:
                fixed |= (at[i] > rank) << level
        for level in range(depth):
            u = asks[level]
            if u < 0:
                continue
            groups[g, 0], groups[g, 1] = u, r
            first, end = options[u], options[u + 1]
            while first < end:
                bits, after = 0, end
                for other in range(level, depth):
                    if asks[other] != u:
                        continue
                    if bins.is_category[inputs[u]]:
                        rank, after = bins.ranks[tree, other], first + 1
                        bits |= bins.category_bits[rank, bin_of[first]] << other
                    elif flips[other] <= first:
                        bits |= 1 << other
                    else:
                        after = min(after, flips[other])
                if r == groups[g, 1] or runs[r - 1, 2] != bits:
                    runs[r, 0], runs[r, 2] = first, bits
                    r += 1
                runs[r - 1, 1], first = after - 1, after
            for other in range(level, depth):
                if asks[other] == u:
                    asks[other] = -1
            g += 1
        if g - first_group > 1:
            trees[t, 0], trees[t, 1], trees[t, 2] = tree, fixed, first_group
            t += 1
            continue
        if g == first_group:
            constant += leaves[tree, fixed]
        for run in range(first_run, r):
            for option in range(runs[run, 0], runs[run, 1] + 1):
                own[option] += leaves[tree, fixed | runs[run, 2]]
        g, r = first_group, first_run
    trees[t, 2], groups[g, 1] = g, r
    return SearchProblem(
        constant,
        inputs[:v],
        features[:v],
        homes[:v],
        options[: v + 1],
        values[:o],
        costs[:o],
        own,
        trees[: t + 1],
        groups[: g + 1],
        runs[:r],
    )
