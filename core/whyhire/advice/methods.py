"""The advice methods by name. Each is imported on first use, since they need numba or torch."""

from collections.abc import Mapping
from importlib import import_module
from typing import TYPE_CHECKING

from whyhire.advice.records import Advice, Limit

if TYPE_CHECKING:
    from whyhire.model.encoding import Table
    from whyhire.model.model import Model


def advise(
    model: "Model",
    table: "Table",
    method: str | None,
    durable: bool,
    alternatives: int,
    limits: Mapping[str, Limit],
) -> list[Advice]:
    method = method or ("exact" if model.kind == "catboost" else "countergan")
    if method == "exact":
        exact = import_module("whyhire.advice.exact")
        return exact.advise(model, table, durable, alternatives, limits)
    return import_module("whyhire.neural.advise").advise(model, table, method, durable, limits)
