"""Which features reveal a protected attribute.

A feature's values are put in bins, and a group's share of each bin is the guess at who is in that
group. Shares are learnt on four fifths of the rows and judged on the rest, in turn, so that a
feature with many values cannot seem to reveal what it has only memorised. AUC catches a feature
that leans on most people, and correlation one that gives a few away for certain.
"""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from whyhire.audit.sections import Proxy
from whyhire.grouping import MIN_GROUP, Grouping
from whyhire.scoring.encoding import Encoding
from whyhire.spec import Feature

FOLDS = 5
MAX_VALUES = 20
FLAG_AUC = 0.65
FLAG_CORRELATION = 0.2
FLAG_ERRORS = 5.0  # how many standard errors a flagged figure lies above no association


def find_proxies(
    rows: pd.DataFrame, features: dict[str, Feature], groupings: Sequence[Grouping], seed: int
) -> list[Proxy]:
    """For each feature and attribute, the group that is revealed best. Strongest first."""
    folds = np.random.default_rng(seed).permutation(len(rows)) % FOLDS
    proxies = []
    for name, feature in features.items():
        encoding = Encoding.fit(rows, {name: feature})
        inputs = [
            (item.tag, _bins(column, item.categories is not None) * FOLDS + folds)
            for item, column in zip(encoding.inputs, encoding.matrix(rows).T, strict=True)
        ]
        for by in groupings:
            found = [proxy for tag, keys in inputs for proxy in _measure(name, tag, keys, by)]
            proxies += sorted(found, key=_strength)[-1:]
    return sorted(proxies, key=_strength, reverse=True)


def _strength(proxy: Proxy) -> tuple[bool, float]:
    return proxy.flagged, max(2 * proxy.auc - 1, proxy.correlation)


def _bins(column: np.ndarray, is_category: bool) -> np.ndarray:
    codes, values = pd.factorize(column, use_na_sentinel=False)
    if is_category or len(values) <= MAX_VALUES:
        return codes
    edges = np.nanquantile(column, np.arange(1, 10) / 10)
    return np.where(np.isnan(column), len(edges) + 1, edges.searchsorted(column))


def _measure(feature: str, tag: str | None, keys: np.ndarray, by: Grouping) -> Iterator[Proxy]:
    bins, width = keys.max() // FOLDS + 1, len(by.labels) + 1
    counts = np.bincount(keys * width + by.codes, minlength=bins * FOLDS * width)
    inside = counts.reshape(bins, FOLDS, width)[..., :-1].astype(np.float64)
    everyone = inside.sum(axis=2, keepdims=True)
    sizes, n = inside.sum(axis=(0, 1)), everyone.sum()
    groups = np.flatnonzero(np.minimum(sizes, n - sizes) >= MIN_GROUP)
    if not len(groups):
        return
    inside, sizes = inside[..., groups], sizes[groups]
    learnt, seen = (x.sum(axis=1, keepdims=True) - x for x in (inside, everyone))
    overall = learnt.sum(axis=0) / seen.sum(axis=0)
    guesses = (learnt - overall * seen) / (seen + 1)  # above or below the overall share
    aucs = _auc(guesses, inside, everyone - inside)
    covariance = (guesses * (inside - everyone * sizes / n)).sum(axis=(0, 1))
    variances = (guesses**2 * everyone).sum(axis=(0, 1)) * sizes * (1 - sizes / n)
    correlations = covariance / np.sqrt(np.maximum(variances, 1e-12))
    for group, size, auc, correlation in zip(groups, sizes, aucs, correlations, strict=True):
        auc_error = np.sqrt(n / (12 * size * (n - size)))
        yield Proxy(
            feature=feature,
            tag=tag,
            attribute=by.attributes[0],
            group=by.labels[group][0],
            auc=round(max(auc, 0.5), 3),
            correlation=round(max(correlation, 0.0), 3),
            flagged=bool(
                auc >= max(FLAG_AUC, 0.5 + FLAG_ERRORS * auc_error)
                or correlation >= max(FLAG_CORRELATION, FLAG_ERRORS / np.sqrt(n))
            ),
        )


def _auc(guesses: np.ndarray, inside: np.ndarray, outside: np.ndarray) -> np.ndarray:
    """Each group's AUC over the pairs within each fold. The arrays are (bins, folds, groups)."""
    order = guesses.argsort(axis=0, kind="stable")
    inside, outside = (np.take_along_axis(x, order, axis=0) for x in (inside, outside))
    right = (inside * (outside.cumsum(axis=0) - outside / 2)).sum(axis=(0, 1))
    return right / np.maximum((inside.sum(axis=0) * outside.sum(axis=0)).sum(axis=0), 1)
