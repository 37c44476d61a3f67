"""Which inputs have an effect that can be told from noise, and which have one direction.

A logistic regression is pruned by backward elimination, so that of two inputs that say the same,
one stays. Its residuals are then tested for what a straight line misses: a curve, and an effect
within a subgroup, such as a skill that counts in one department. An input is clear if any of the
three tests finds it. It has a direction if neither its curve nor a subgroup goes the other way.
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import isotonic_regression
from scipy.special import chdtrc, expit, ndtri

from whyhire.scoring.encoding import Encoding
from whyhire_training.fitting.design import BLANK, VALUE, Design
from whyhire_training.fitting.logistic import Logistic, fit_logistic, scaled_sample

LINE_ALPHA = 0.01
OTHER_ALPHA = 0.003  # for the curve, and for all of an input's subgroups together
REVERSAL_ALPHA = 0.05  # for a subgroup against a clear slope, since a wrong direction is costly
WEAK_ALPHA = 0.5  # for all the unclear inputs together
_BINS = 8
_LEAST_INFORMATION = 4.0  # below this, a score test is far from normal
_REVERSAL = 12.0  # the chi-square by which a monotone curve must miss the bins


@dataclass(frozen=True)
class Evidence:
    """Inputs, by position."""

    clear: tuple[int, ...]
    blanks: tuple[int, ...]  # where being blank has a clear effect
    weak: tuple[int, ...]  # the unclear inputs, if together they seem to have some effect
    directions: dict[int, int]

    def mark(self, encoding: Encoding) -> Encoding:
        """The encoding, with what is noise and each input's direction. The spec's comes first."""
        inputs = []
        for position, item in enumerate(encoding.inputs):
            feature = encoding.features[item.feature]
            direction = feature.direction or feature.monotone * self.directions.get(position, 0)
            noise = position not in self.clear and position not in self.blanks
            inputs.append(item.model_copy(update={"direction": direction, "noise": noise}))
        return Encoding(features=encoding.features, inputs=tuple(inputs))


def weigh(matrix: np.ndarray, labels: np.ndarray, design: Design) -> Evidence:
    _, scaled, labels = scaled_sample(matrix, labels, design)
    # A term is what is kept or dropped as one: a number, its blank, or a whole category.
    terms = np.unique(2 * design.inputs + (design.codes == BLANK), return_inverse=True)[1]
    kept, leftover_p = _eliminate(fit_logistic(scaled, labels), terms)
    fit = fit_logistic(scaled[:, kept], labels)
    slopes = np.zeros(len(terms))
    slopes[kept] = fit.weights
    chance = expit(fit.log_odds(scaled[:, kept]))
    residuals, variances = labels - chance, chance * (1 - chance)

    rises, falls = _in_subgroups(scaled, design, terms, slopes, residuals, variances)
    for column in np.flatnonzero(design.codes == VALUE):
        up, down = _along_curve(scaled[:, column], slopes[column], residuals, variances)
        rises[column] |= up
        falls[column] |= down
    if not kept.all():
        # Wald tests lose their power when there are nearly as many columns as rows.
        scores = (residuals @ scaled[:, ~kept]) ** 2 / (variances @ scaled[:, ~kept] ** 2 + 1e-9)
        leftover_p = min(leftover_p, chdtrc(len(scores), scores.sum()))
    clear, is_blank = kept | rises | falls, design.codes == BLANK
    signs = (rises | (slopes > 0)).astype(int) - (falls | (slopes < 0))
    found = set(design.inputs[clear & ~is_blank].tolist())
    unclear = set(design.inputs[~is_blank].tolist()) - found
    numbers = design.codes == VALUE
    return Evidence(
        clear=tuple(sorted(found)),
        blanks=tuple(design.inputs[clear & is_blank].tolist()),
        weak=tuple(sorted(unclear)) if leftover_p < WEAK_ALPHA or not clear.any() else (),
        directions=dict(zip(design.inputs[numbers].tolist(), signs[numbers].tolist(), strict=True)),
    )


def _eliminate(fit: Logistic, terms: np.ndarray) -> tuple[np.ndarray, float]:
    """A mask of the columns that Wald tests keep, and the p-value of all the others together."""
    weights, covariance = fit.weights.copy(), fit.covariance.copy()
    sizes = np.bincount(terms)
    members = [np.flatnonzero(terms == term) for term in range(len(sizes))]
    firsts, freedom = np.array([own[0] for own in members]), np.maximum(sizes - 1, 1)
    alive, dropped = np.ones(len(sizes), bool), 0.0
    while alive.any():
        squares = np.full(len(sizes), np.inf)
        squares[alive] = weights[firsts[alive]] ** 2 / covariance.diagonal()[firsts[alive]]
        for term in np.flatnonzero(alive & (sizes > 1)):
            own = members[term]
            squares[term] = weights[own] @ np.linalg.solve(
                covariance[np.ix_(own, own)], weights[own]
            )
        p_values = chdtrc(freedom, squares)
        if p_values[weakest := p_values.argmax()] < LINE_ALPHA:
            break
        own = members[weakest]
        shift = np.linalg.solve(covariance[np.ix_(own, own)], covariance[own]).T
        weights -= shift @ weights[own]
        covariance -= shift @ covariance[own]
        alive[weakest], dropped = False, dropped + squares[weakest]
    return alive[terms], float(chdtrc(max(freedom[~alive].sum(), 1), dropped))


def _in_subgroups(
    scaled: np.ndarray,
    design: Design,
    terms: np.ndarray,
    slopes: np.ndarray,
    residuals: np.ndarray,
    variances: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Whether each column's slope is clearly positive, and clearly negative, in some subgroup.

    A subgroup is the rows above another column's mean, or the rest.
    """
    above = (scaled > 0).astype(np.float64)

    def sums(values: np.ndarray) -> np.ndarray:
        inside = above.T @ values
        return np.vstack([inside, values.sum(axis=0) - inside])

    residuals, variances = residuals[:, None], variances[:, None]
    weight, moment = sums(variances), sums(variances * scaled)
    means = moment / np.maximum(weight, 1e-9)
    information = sums(variances * scaled**2) - means * moment
    scores = sums(residuals * scaled) - means * sums(residuals) + slopes * information
    # In rows' worth: a rare flag's scaled values are large, and would overstate it.
    enough = information >= _LEAST_INFORMATION * np.maximum((scaled**4).mean(axis=0) / 4, 0.25)
    testable = enough & (np.tile(design.inputs, 2)[:, None] != design.inputs)
    z = np.where(testable, scores / np.sqrt(np.maximum(information, 1e-9)), 0)
    tests = np.bincount(terms, testable.sum(axis=0))[terms]
    alphas = np.where(slopes, REVERSAL_ALPHA, OTHER_ALPHA / 2)
    critical = -ndtri(alphas / np.maximum(tests, 1))
    return z.max(axis=0) > critical, z.min(axis=0) < -critical


def _along_curve(
    values: np.ndarray, slope: float, residuals: np.ndarray, variances: np.ndarray
) -> tuple[bool, bool]:
    """Whether the effect clearly rises somewhere along the values, and clearly falls."""
    edges = np.unique(np.quantile(values, np.arange(1, _BINS) / _BINS, method="lower"))
    bins = edges.searchsorted(values)
    weight, score, moment = (
        np.bincount(bins, part) for part in (variances, residuals, variances * values)
    )
    used = weight >= _LEAST_INFORMATION / 2
    if used.sum() < 3:
        return False, False
    weight, score, moment = weight[used], score[used], moment[used]
    effects = (slope * moment + score) / weight
    if not slope and chdtrc(len(weight) - 1, (score**2 / weight).sum()) > OTHER_ALPHA:
        return False, False
    not_falling, not_rising = (
        weight @ (effects - isotonic_regression(effects, weights=weight, increasing=way).x) ** 2
        for way in (False, True)
    )
    return bool(not_falling > _REVERSAL), bool(not_rising > _REVERSAL)
