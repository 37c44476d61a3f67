"""The ways to compute SHAP values. Each is a module here with an `explain` function."""

from importlib import import_module
from numbers import Integral
from typing import TYPE_CHECKING

from whyhire.errors import RequestError

if TYPE_CHECKING:
    import numpy as np

    from whyhire.explain.explanation import Explanation
    from whyhire.scoring.cells import Table
    from whyhire.scoring.scorer import Scorer

METHODS = ("exact", "kernel", "sampling")


def check_method(kind: str, method: str | None) -> None:
    """Refuse a method that does not exist, or that this kind of model cannot use."""
    if method is not None and method not in METHODS:
        raise RequestError(f"{method!r} is not an explanation method. Use {', '.join(METHODS)}.")
    if method == "exact" and kind != "catboost":
        raise RequestError(f"Exact SHAP needs a CatBoost model, not a {kind}. Use kernel.")


def explain(
    model: "Scorer", table: "Table", method: str | None, background: "Table | None", seed: int
) -> "Explanation":
    from whyhire.explain.explanation import Explanation  # so that the command line starts quickly

    check_method(model.kind, method)
    if not isinstance(seed, Integral) or seed < 0:
        raise RequestError(f"The seed must be a whole number, 0 or more, not {seed!r}.")
    method = method or ("exact" if model.tabular else "kernel")
    compute = import_module(f"whyhire.explain.{method}").explain
    found = compute(model, table, background_rows(model, background), seed)
    return Explanation(**found._asdict(), method=method, model=model, table=table)


def background_rows(model: "Scorer", background: "Table | None") -> "np.ndarray | None":
    rows = None if background is None else model.encoding.matrix(background)
    if rows is not None and not len(rows):
        raise RequestError("The background has no rows. Give at least one, or leave it out.")
    return rows
