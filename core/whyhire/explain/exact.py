"""Exact interventional SHAP values for oblivious trees."""

from math import factorial

import numpy as np

from whyhire.explain.explanation import Explanation


def explain(model, table, background, seed):
    forest, owners = model.trees.forest, model.encoding.owners
    counts = model.background.leaf_counts
    if background is not None:
        counts = forest.count_leaves(model.encoding.matrix(background))
    shares = counts / counts[0].sum()
    matrix = model.encoding.matrix(table)
    reached = forest.leaf_numbers(matrix)
    values = np.zeros((len(matrix), len(model.encoding.features)))
    leaves = np.arange(forest.leaves.shape[1])
    for t, inputs in enumerate(forest.inputs):
        masks = {}
        for level, i in enumerate(inputs):
            if i >= 0:
                masks[owners[i]] = masks.get(owners[i], 0) | 1 << level
        n, table = len(masks), np.zeros((len(leaves), len(masks)))
        for s in range(1 << n):
            inside = [s >> p & 1 for p in range(n)]
            mask, k = sum(m * i for m, i in zip(masks.values(), inside, strict=True)), sum(inside)
            worth = forest.leaves[t][(leaves & mask)[:, None] | leaves & ~mask] @ shares[t]
            weights = [(2 * i - 1) * factorial(k - i) * factorial(n - k + i - 1) for i in inside]
            table += np.outer(worth, weights) / factorial(n)
        values[:, list(masks)] += table[reached[:, t]]
    base = forest.bias + float((shares * forest.leaves).sum())
    features = list(model.encoding.features)
    return Explanation(values, base, features, model.trees.log_odds(matrix), "exact", True)
