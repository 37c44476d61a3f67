"""The advice methods by name. Each is imported on first use, since they need numba or torch."""

from collections.abc import Callable, Mapping
from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING

from whyhire.advice.limits import check_limits
from whyhire.advice.records import Advice, Limit
from whyhire.errors import RequestError

if TYPE_CHECKING:
    from whyhire.advice.model import AdvisedModel
    from whyhire.advice.region import FeasibleRegion
    from whyhire.scoring.encoding import Table

MAX_ALTERNATIVES = 3
Limits = Mapping[str, Limit]


def _exact(
    model: "AdvisedModel", region: "FeasibleRegion", durable: bool, alternatives: int
) -> list[Advice]:
    if not model.tabular:
        return import_module("whyhire.advice.greedy").advise(model, region)
    return import_module("whyhire.advice.exact").advise(model, region, durable, alternatives)


def _neural(
    method: str, model: "AdvisedModel", region: "FeasibleRegion", durable: bool, alternatives: int
) -> list[Advice]:
    return import_module("whyhire.neural.advise").advise(model, region, method, durable)


METHODS: dict[str, Callable[["AdvisedModel", "FeasibleRegion", bool, int], list[Advice]]] = {
    "exact": _exact,
    **{name: partial(_neural, name) for name in ("countergan", "rgd", "csgp")},
}


def choose_method(kind: str, method: str | None, alternatives: int = 0) -> str:
    """The method that a request gets on a kind of model, or RequestError."""
    if method is None:
        method = "exact" if kind == "catboost" else "countergan"
    if method not in METHODS:
        raise RequestError(f"{method!r} is not an advice method. Use {', '.join(METHODS)}.")
    if method == "exact" and kind != "catboost":
        raise RequestError(f"Exact advice needs a CatBoost model, not a {kind}. Use countergan.")
    if alternatives not in range(MAX_ALTERNATIVES + 1):
        raise RequestError(f"alternatives must be 0 to {MAX_ALTERNATIVES}, not {alternatives!r}.")
    if alternatives and method != "exact":
        raise RequestError(f"{method} gives no alternatives. Use the exact method.")
    return method


def advise(
    model: "AdvisedModel",
    table: "Table",
    method: str | None,
    durable: bool,
    alternatives: int,
    limits: Limits,
) -> list[Advice]:
    """One Advice for each row of the table."""
    method = choose_method(model.kind, method, alternatives)
    check_limits(model.spec, limits)
    region = import_module("whyhire.advice.region").FeasibleRegion.measure(model, table, limits)
    solve = partial(METHODS[method], model)
    advice = solve(region, durable, int(alternatives))
    annotate = import_module("whyhire.advice.unknowns").annotate
    return annotate(model, region, advice, lambda filled: solve(filled, False, 0))
