"""The ways to compute SHAP values."""

from importlib import import_module
from typing import TYPE_CHECKING

from whyhire.errors import RequestError
from whyhire.explain.explanation import Explanation

if TYPE_CHECKING:
    from whyhire.model.encoding import Table
    from whyhire.model.model import Model

METHODS = ("exact", "kernel", "sampling")


def explain(
    model: "Model", table: "Table", method: str | None, background: "Table | None", seed: int
) -> Explanation:
    method = method or ("exact" if model.kind == "catboost" else "kernel")
    if method not in METHODS:
        raise RequestError(f"{method!r} is not an explanation method. Use {', '.join(METHODS)}.")
    rows = None if background is None else model.encoding.matrix(background)
    return import_module(f"whyhire.explain.{method}").explain(model, table, rows, seed)
