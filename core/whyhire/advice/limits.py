"""A request's own limits, checked against the spec. Importing this loads no model code."""

import difflib
import math
from collections.abc import Mapping

from whyhire.advice.records import Limit
from whyhire.errors import RequestError
from whyhire.spec import Feature, Spec
from whyhire.values import fold


def check_limits(spec: Spec, limits: Mapping[str, Limit]) -> None:
    """Raise RequestError unless each limit names a feature and tightens the spec's."""
    for name, limit in limits.items():
        if name not in spec.features:
            near = difflib.get_close_matches(str(name), spec.features, n=1)
            fix = f"Did you mean {near[0]!r}?" if near else "Use a name under the spec's features."
            raise RequestError(f"A limit names {name!r}, which is not a feature. {fix}")
        try:
            _check(spec.features[name], limit)
        except ValueError as error:
            raise RequestError(f"The limit on {name!r} is not valid: {error}") from None


def bounds(feature: Feature, limit: Limit) -> tuple[float, float]:
    """The limit's lowest and highest value, with an ordinal's levels as ranks from 0."""
    return (
        -math.inf if limit.min is None else _position(feature, "min", limit.min),
        math.inf if limit.max is None else _position(feature, "max", limit.max),
    )


def _position(feature: Feature, key: str, value: float | str) -> float:
    if feature.levels:
        levels = [fold(level) for level in feature.levels]
        if fold(value) not in levels:
            raise ValueError(f"{key} must be one of {', '.join(feature.levels)}, not {value!r}.")
        return levels.index(fold(value))
    if not feature.is_numeric:
        raise ValueError(f"{key} does not apply to kind {feature.kind!r}. Use freeze.")
    if isinstance(value, str) or not math.isfinite(value):
        raise ValueError(f"{key} must be a number, not {value!r}.")
    return value


def _check(feature: Feature, limit: Limit) -> None:
    if not isinstance(limit, Limit):
        raise ValueError("it must be a Limit, such as Limit(freeze=True).")
    low, high = bounds(feature, limit)
    if low > high:
        raise ValueError(f"min ({limit.min}) is above max ({limit.max}). Swap them.")
    if limit.max_change is not None:
        if feature.kind in ("boolean", "category"):
            raise ValueError(f"max_change does not apply to kind {feature.kind!r}. Use freeze.")
        if not 0 <= limit.max_change < math.inf:
            raise ValueError(f"max_change must be 0 or more, not {limit.max_change:g}.")
    if limit.choices is not None:
        if feature.kind not in ("category", "tags"):
            raise ValueError(f"choices does not apply to kind {feature.kind!r}. Use min and max.")
        given_choices = set(
            map(fold, limit.choices if feature.choices is None else feature.choices)
        )
        if extra := [word for word in limit.choices if fold(word) not in given_choices]:
            raise ValueError(
                f"{extra[0]!r} is not among the spec's choices. A request can only tighten a limit."
            )
    for key, sign in (("min", -1), ("max", 1), ("max_change", 1)):
        asked, given = getattr(limit, key), getattr(feature, key)
        if asked is not None and given is not None and sign * asked > sign * given:
            raise ValueError(
                f"{key} ({asked:.15g}) is looser than the spec's ({given:.15g}). "
                "A request can only tighten a limit."
            )
