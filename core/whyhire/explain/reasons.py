"""An explanation for people: score points and sentences. Needs no numeric library.

A score is a probability times 100. Each factor's log-odds are multiplied by one rate, the change
in score over the change in log-odds between the base and this candidate. That keeps every factor's
sign and relative size, and makes the points add up from the base score to the candidate's.
"""

import math
from collections.abc import Mapping
from typing import NamedTuple

from whyhire.peers import Peers
from whyhire.records import Record
from whyhire.spec import Feature, Spec
from whyhire.values import fold, listed, to_boolean, to_tags, to_text

TOP = 3
_MINOR = 0.2  # a tag that counts less than this share of the strongest is not named
_TENTHS = 1000  # tenths of a point in a probability of 1

Value = float | bool | str | None


class ReasonGuide(Record):
    """What wording needs to know of a model, beyond its spec."""

    noise: tuple[str, ...] = ()  # the features whose effects cannot be told from noise
    tags: dict[str, Peers] = {}  # how much each tag counts, by feature


class Factor(Record):
    feature: str
    label: str
    value: str  # as shown to people
    log_odds: float
    points: float  # to one decimal place
    employer: bool  # outside the candidate's control
    sentence: str
    detail: str = ""  # what counted: the value or, for tags, as in "lacking Go and SQL"
    held: tuple[str, ...] = ()  # the tags, held and missing, that moved the score this way
    missing: tuple[str, ...] = ()
    noise: bool = False  # the effect cannot be told from noise, so it is not a reason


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
    guide: ReasonGuide | None = None,
) -> Reasons:
    """Word one candidate's SHAP values, which are in log-odds. `guide` is the model's."""
    names = sorted(contributions, key=lambda name: -abs(contributions[name]))
    effects = [float(contributions[name]) for name in names]
    moved = math.fsum(effects)
    base, score = _probability(base_value), _probability(base_value + moved)
    rate = (score - base) / moved if abs(moved) > 1e-8 else base * (1 - base)
    start, end = round(base * _TENTHS), round(score * _TENTHS)
    tenths = _round_to_total([effect * rate * _TENTHS for effect in effects], end - start)
    factors = tuple(
        _factor(spec, guide or ReasonGuide(), name, values, effect, share / 10)
        for name, effect, share in zip(names, effects, tenths, strict=True)
    )
    clear = [factor for factor in factors if not factor.noise]
    return Reasons(
        base_points=start / 10,
        score_points=end / 10,
        factors=factors,
        top_for=tuple(factor for factor in clear if factor.points > 0)[:top],
        top_against=tuple(factor for factor in clear if factor.points < 0)[:top],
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


def _factor(
    spec: Spec,
    guide: ReasonGuide,
    name: str,
    values: Mapping[str, Value],
    log_odds: float,
    points: float,
) -> Factor:
    feature, label = spec.features.get(name), spec.label(name)
    detail = text = shown(spec, name, values.get(name))
    subject = f"{label[0].upper()}{label[1:]}"
    effect = f"{'raised' if points > 0 else 'lowered'} the score by {abs(points):.1f} points"
    tags = _Tags((), ())
    if not points:
        sentence = f"{subject} ({text}) made no difference to the score."
    elif name in guide.noise:
        sentence = f"{subject} ({text}) {effect}, an effect that cannot be told from noise."
    elif feature and feature.kind == "tags":
        tags, opposed = _tags(guide.tags.get(name), feature, name, values, points)
        detail = str(tags) or f"what is missing as well as what is listed ({text})"
        sentence = f"{subject} {effect}, for {detail}."
        if str(tags) and str(opposed):
            sentence += f" It was {'lowered' if points > 0 else 'raised'} for {opposed}."
    else:
        sentence = f"{subject} ({text}) {effect}."
    if employer := bool(feature and feature.about == "employer"):
        sentence += " This is the employer's factor, outside the candidate's control."
    return Factor(
        feature=name,
        label=label,
        value=text,
        log_odds=log_odds,
        points=points,
        employer=employer,
        sentence=sentence,
        detail=detail,
        held=tags.held,
        missing=tags.missing,
        noise=name in guide.noise,
    )


class _Tags(NamedTuple):
    held: tuple[str, ...]
    missing: tuple[str, ...]

    def __str__(self) -> str:
        sides = (("having", self.held), ("lacking", self.missing))
        return ", and ".join(f"{verb} {listed(tags)}" for verb, tags in sides if tags)


def _tags(
    peers: Peers | None, feature: Feature, name: str, values: Mapping[str, Value], points: float
) -> tuple[_Tags, _Tags]:
    """The tags that moved the score the way that the feature did, and those that opposed it."""
    if peers is None:
        return _Tags((), ()), _Tags((), ())
    group = peers.group(values.get(peers.by or ""))
    has = set(map(fold, to_tags(values.get(name), feature.separator)))
    effects = {tag: effect for tag, effect in group.held.items() if fold(tag) in has}
    effects |= {tag: effect for tag, effect in group.missing.items() if fold(tag) not in has}
    strongest = sorted(effects, key=lambda tag: -abs(effects[tag]))

    def side(way: float, floor: float) -> _Tags:
        named = [tag for tag in strongest if way * effects[tag] > _MINOR * floor][:TOP]
        held = tuple(tag for tag in named if fold(tag) in has)
        return _Tags(held, tuple(tag for tag in named if tag not in held))

    way = math.copysign(1, points)
    most = max([0.0, *(way * effect for effect in effects.values())])
    return side(way, most), side(-way, most)
