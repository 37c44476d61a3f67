"""Dividing the recorded outcomes into rows to learn from and rows to test on."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from whyhire.errors import TrainingError
from whyhire.model.holdout import held_out
from whyhire.spec import Spec

MIN_OUTCOMES = 50
MIN_PER_CLASS = 10


@dataclass(frozen=True)
class Split:
    train: pd.DataFrame
    train_labels: np.ndarray
    test: pd.DataFrame
    test_labels: np.ndarray


def split(table: pd.DataFrame, spec: Spec) -> Split:
    """Split a table from `read_table`, or refuse if it cannot support a model."""
    column = spec.outcome.column
    if column not in table:
        raise TrainingError(
            f"The data has no column {column!r}, which the spec names as the outcome."
        )
    decided = table[table[column].notna()]
    labels = decided[column].to_numpy(bool)
    positives, negatives = int(labels.sum()), int((~labels).sum())
    counts = f"{column!r} has {positives:,} positive and {negatives:,} negative outcomes"
    if len(labels) and not min(positives, negatives):
        raise TrainingError(
            f"{counts}, and a model needs both classes. Check that outcome.positive "
            f"({', '.join(spec.outcome.positive)}) is spelled as in the data."
        )
    if len(labels) < MIN_OUTCOMES or min(positives, negatives) < MIN_PER_CLASS:
        raise TrainingError(
            f"Too few outcomes to train on: {counts}. A model needs at least {MIN_OUTCOMES}, "
            f"with {MIN_PER_CLASS} of each class."
        )
    test = held_out(decided, spec)
    if any(len(np.unique(labels[side])) < 2 for side in (test, ~test)):
        raise TrainingError(
            f"Too few outcomes to test a model: {counts}, and one class is missing from the "
            "training rows or the held-out fifth. Record more outcomes."
        )
    return Split(decided[~test], labels[~test], decided[test], labels[test])
