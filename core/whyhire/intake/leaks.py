"""Finding a column that gives the outcome away, because it was filled in after the decision.

Such a column has one of three forms: it is filled for one class only, holds one placeholder
for a whole class, or has words that restate the decision. A score that happens to part the classes
at a threshold has none of these forms, and may well be how people decided.
"""

import numpy as np
import pandas as pd

from whyhire.errors import TrainingError
from whyhire.spec import Feature, Spec

MIN_PER_CLASS = 8
CERTAIN = 0.98
FEW_VALUES, MANY_VALUES = 3, 8


def refuse_leaks(table: pd.DataFrame, spec: Spec) -> None:
    """Raise a TrainingError that names each feature that gives the outcome away."""
    if leaks := find_leaks(table, spec):
        listed = "".join(f"\n  {name!r} {reason}." for name, reason in leaks.items())
        raise TrainingError(
            f"A feature gives the outcome away:{listed}\nA model would learn nothing that is "
            "known before the decision. Remove it from [features]."
        )


def find_leaks(table: pd.DataFrame, spec: Spec) -> dict[str, str]:
    """The reason for each such feature of a table from `read_table`."""
    outcome = table[spec.outcome.column]
    decided = outcome.notna().to_numpy()
    labels = outcome[decided].to_numpy(bool)
    if min(labels.sum(), (~labels).sum()) < MIN_PER_CLASS:
        return {}
    reasons = {
        name: _leak(pd.factorize(table[name])[0][decided] + 1, labels, feature)
        for name, feature in spec.features.items()
    }
    return {name: reason for name, reason in reasons.items() if reason}


def find_perfect_separators(table: pd.DataFrame, spec: Spec) -> dict[str, bool]:
    """The numeric features on which the two outcomes do not overlap.

    Each maps to whether it looks like a payment: a few flat amounts for one outcome, and many
    for the other.
    """
    outcome, found = table[spec.outcome.column], {}
    for name in (name for name, feature in spec.features.items() if feature.is_numeric):
        sides = [table[name][outcome.eq(side).fillna(False)].dropna() for side in (False, True)]
        low, high = sorted(sides, key=lambda cells: cells.max())
        if min(len(low), len(high)) >= MIN_PER_CLASS and low.max() < high.min():
            few, many = sorted(cells.nunique() for cells in sides)
            found[name] = few <= FEW_VALUES and many > MANY_VALUES
    return found


def _leak(codes: np.ndarray, labels: np.ndarray, feature: Feature) -> str | None:
    """`codes` numbers the distinct values from 1, with 0 for a blank."""
    counts = np.bincount(2 * codes + labels, minlength=2 * codes.max() + 2).reshape(-1, 2)
    totals = counts.sum(axis=0)
    shares = counts / totals  # (values, classes): each column adds up to 1
    many = np.count_nonzero(counts[1:].sum(axis=1)) > MANY_VALUES
    for side, name in enumerate(("negative", "positive")):
        filled, other = 1 - shares[0, side], 1 - shares[0, 1 - side]
        by_luck = (totals[side] / len(labels)) ** (filled * totals[side]) > 1e-6
        if filled >= 0.5 and other <= (1 - CERTAIN) * filled and not by_luck:
            return f"is filled in only where the outcome is {name}"
        if many and (shares[1:, side] - shares[1:, 1 - side]).max() >= CERTAIN:
            return f"has one value wherever the outcome is {name}, and others elsewhere"
    if abs(shares[0, 0] - shares[0, 1]) >= 0.95:
        return "is blank for one outcome and filled in for the other"
    ordered = feature.is_numeric or feature.kind == "ordinal"
    if ordered and np.count_nonzero(counts[1:].sum(axis=1)) > 2:
        return None
    # Each row is judged by the others with its value, so that rare values prove nothing.
    right = (counts - 1) / totals > shares[:, ::-1]
    if (shares * right).sum() / 2 >= CERTAIN:
        return "has values that restate the outcome"
    return None
