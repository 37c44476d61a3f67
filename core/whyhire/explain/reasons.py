"""An explanation for people: score points and sentences. Needs no numeric library.

A score is a probability times 100. Each factor's log-odds are multiplied by one rate, the change
in score over the change in log-odds between the base and this candidate. That keeps every factor's
sign and relative size, and makes the points add up from the base score to the candidate's.
"""

import math
from collections.abc import Mapping

from whyhire.records import Record
from whyhire.spec import Spec
from whyhire.values import to_boolean, to_tags, to_text

TOP = 3
_TENTHS = 1000  # tenths of a point in a probability of 1

Value = float | bool | str | None


class Factor(Record):
    feature: str
    label: str
    value: str  # as shown to people
    log_odds: float
    points: float  # to one decimal place
    employer: bool  # outside the candidate's control
    sentence: str


class Reasons(Record):
    """`base_points` plus every factor's points equals `score_points`, to the decimal shown."""

    base_points: float
    score_points: float
    factors: tuple[Factor, ...]  # every feature, strongest first
    top_for: tuple[Factor, ...]
    top_against: tuple[Factor, ...]


def reasons(
    spec: Spec,
    values: Mapping[str, Value],
    contributions: Mapping[str, float],
    base_value: float,
    top: int = TOP,
) -> Reasons:
    """Word one candidate's SHAP values, which are in log-odds."""
    names = sorted(contributions, key=lambda name: -abs(contributions[name]))
    effects = [float(contributions[name]) for name in names]
    moved = math.fsum(effects)
    base, score = _probability(base_value), _probability(base_value + moved)
    rate = (score - base) / moved if abs(moved) > 1e-8 else base * (1 - base)
    start, end = round(base * _TENTHS), round(score * _TENTHS)
    tenths = _round_to_total([effect * rate * _TENTHS for effect in effects], end - start)
    factors = tuple(
        _factor(spec, name, values.get(name), effect, share / 10)
        for name, effect, share in zip(names, effects, tenths, strict=True)
    )
    return Reasons(
        base_points=start / 10,
        score_points=end / 10,
        factors=factors,
        top_for=tuple(factor for factor in factors if factor.points > 0)[:top],
        top_against=tuple(factor for factor in factors if factor.points < 0)[:top],
    )


def shown(spec: Spec, name: str, value: object) -> str:
    """A column's value as people read it."""
    feature, text = spec.features.get(name), to_text(value)
    kind = feature.kind if feature else None
    if feature and kind == "tags":
        return ", ".join(to_tags(value, feature.separator)) or "none"
    if not text:
        return "not given"
    if kind == "boolean":
        return "yes" if to_boolean(value) else "no"
    if kind in ("number", "integer") and isinstance(value, int | float):
        if abs(value) < 1:
            return f"{value + 0.0:.4g}"
        # Four-digit numbers are often years, which take no comma.
        return format(value, ",.3f" if abs(value) >= 10_000 else ".3f").rstrip("0").rstrip(".")
    return text


def _probability(log_odds: float) -> float:
    return (1 + math.tanh(log_odds / 2)) / 2


def _round_to_total(shares: list[float], total: int) -> list[int]:
    """Round each share up or down so that they sum to the total, by largest remainder."""
    whole = [math.floor(share) for share in shares]
    by_remainder = sorted(range(len(shares)), key=lambda i: whole[i] - shares[i])
    for i in by_remainder[: max(0, total - sum(whole))]:
        whole[i] += 1
    return whole


def _factor(spec: Spec, name: str, value: Value, log_odds: float, points: float) -> Factor:
    label, text = spec.label(name), shown(spec, name, value)
    employer = name in spec.features and spec.features[name].about == "employer"
    effect = f"{'raised' if points > 0 else 'lowered'} the score by {abs(points):.1f} points"
    sentence = f"{label[0].upper()}{label[1:]} ({text}) "
    sentence += f"{effect}." if points else "made no difference to the score."
    if employer:
        sentence += " This is the employer's factor, outside the candidate's control."
    return Factor(
        feature=name,
        label=label,
        value=text,
        log_odds=log_odds,
        points=points,
        employer=employer,
        sentence=sentence,
    )
