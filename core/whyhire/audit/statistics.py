"""Intervals and tests for counts."""

import math

import numpy as np

ALPHA = 0.05
Z = 1.959963984540054  # 95%, two-sided


def wilson(selected: np.ndarray, applicants: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Wilson's 95% interval for each rate."""
    centre = selected + Z**2 / 2
    reach = Z * np.sqrt(selected * (1 - selected / applicants) + Z**2 / 4)
    low, high = (centre - reach) / (applicants + Z**2), (centre + reach) / (applicants + Z**2)
    return np.where(selected == 0, 0.0, low), np.where(selected == applicants, 1.0, high)


def ratio_interval(
    rates: np.ndarray, low: np.ndarray, high: np.ndarray, reference: int
) -> tuple[np.ndarray, np.ndarray]:
    """A 95% interval for each rate over the reference's, recovered from the rates' own (MOVER).

    The limits solve (p - r q)² = (p - p_limit)² + r² (q - q_limit)² for r. Unlike the usual
    interval on the log scale, this one holds when a group has nobody selected.
    """
    q, q_low, q_high = rates[reference], low[reference], high[reference]
    product = rates * q
    below, above = low * (2 * rates - low), high * (2 * rates - high)
    lower_root = product + np.sqrt(product**2 - below * q_high * (2 * q - q_high))
    lower = np.divide(below, lower_root, out=np.zeros(len(rates)), where=rates > 0)
    scale = q_low * (2 * q - q_low)
    upper = (product + np.sqrt(product**2 - above * scale)) / scale
    lower[reference] = upper[reference] = 1.0
    return lower, upper


def fisher(selected: int, applicants: int, other_selected: int, other_applicants: int) -> float:
    """Fisher's exact test, two-sided: the probability of a table no likelier than this one.

    An audit makes thousands of these tests, and SciPy's takes milliseconds for each. Here the
    probabilities come from the ratios of neighbouring terms, over the counts whose probability
    Hoeffding's bound leaves above the smallest float.
    """
    total, chosen = applicants + other_applicants, selected + other_selected
    mean = applicants * chosen / total
    reach = 20 * math.sqrt(min(applicants, other_applicants, chosen, total - chosen))
    first = max(0, chosen - other_applicants, math.floor(mean - reach))
    last = min(applicants, chosen, math.ceil(mean + reach))
    if not first <= selected <= last:
        return 0.0
    k = np.arange(first, last, dtype=np.float64)
    steps = (applicants - k) * (chosen - k) / ((k + 1) * (other_applicants - chosen + k + 1))
    logs = np.zeros(len(k) + 1)
    np.cumsum(np.log(steps), out=logs[1:])
    weights = np.exp(logs - logs.max())
    return float(weights[logs <= logs[selected - first] + 1e-7].sum() / weights.sum())


def clearest_ahead(selected: np.ndarray, applicants: np.ndarray) -> np.ndarray:
    """For each group, the one whose rate is the most standard errors above it, or else itself."""
    rates = selected / applicants
    pooled = np.add.outer(selected, selected) / np.add.outer(applicants, applicants)
    variance = pooled * (1 - pooled) * np.add.outer(1 / applicants, 1 / applicants)
    ahead = (rates - rates[:, None]) / np.sqrt(np.maximum(variance, 1e-300))
    return np.where(ahead.max(axis=1) > 0, ahead.argmax(axis=1), np.arange(len(rates)))
