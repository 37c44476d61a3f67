"""A summary of the training population, which SHAP values compare candidates with."""

from whyhire.records import Array, Record


class Background(Record):
    """Counts and made-up rows: nothing here is a real candidate's profile."""

    rows: Array  # (rows, inputs) float32 stand-ins for the population, for the estimators
    leaf_counts: Array | None = None  # (trees, leaves): the training rows in each leaf
