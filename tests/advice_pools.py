"""Small pools for advice, and what a spec allows, worked out with none of the product's code."""

import itertools
import math
from dataclasses import replace
from decimal import Decimal

import numpy as np
import pandas as pd

from whyhire import Spec
from whyhire.advice.apply import apply_advice
from whyhire.advice.records import Limit
from whyhire.intake.table import conform
from whyhire_training import train

LEVELS = ["School", "Bachelor", "Master", "Doctorate"]
TAGS = ["Go", "Kubernetes", "SQL"]
CITIES = ["Berlin", "Lagos", "Lima", "Osaka"]
NO_ANSWER = ("needs_information", "none_exists", "not_found")


def pool(columns, features, log_odds, seed=0, **settings):
    noise = np.random.default_rng(seed).logistic(size=len(log_odds))
    outcome = {"column": "hired", "positive": ["yes"]}
    spec = Spec.parse(
        {"name": "test", "id": "id", "outcome": outcome, "features": features} | settings
    )
    frame = pd.DataFrame(columns | {"hired": np.where(log_odds + noise > 0, "yes", "no")})
    return conform(frame, spec), spec


def mixed_pool(seed=0, overrides=None, rows=600, **settings):
    """Every kind of feature, with blanks, values off the steps, and values outside the limits."""
    rng = np.random.default_rng(seed)
    salary, grade = rng.integers(35, 85, rows) * 1000, rng.uniform(0, 0.7, rows).round(2)
    years, degree = rng.integers(0, 6, rows), rng.integers(4, size=rows)
    city, tags = rng.integers(4, size=rows), rng.random((rows, 3)) < 0.4
    portfolio, market = rng.random(rows) < 0.4, rng.integers(2, size=rows)
    log_odds = (60_000 - salary) / 15_000 + 3 * grade + 0.5 * years + 0.6 * degree + portfolio
    log_odds += tags @ [0.6, 1.2, -0.8] + np.array([[0, 2, -2, 1], [1, -1, -2, 2]])[market, city]
    log_odds += 1.5 * tags[:, 0] * (years > 2) - 4.8

    def blanked(values):
        return np.where(rng.random(rows) < 0.06, None, np.array(values, object))

    columns = {
        "salary": blanked(salary),
        "grade": blanked(grade),
        "years": blanked(years),
        "degree": blanked(np.array(LEVELS)[degree]),
        "city": blanked(np.array(CITIES)[city]),
        "skills": [";".join(np.array(TAGS)[row]) for row in tags],
        "portfolio": blanked(portfolio),
        "market": np.array(["cold", "hot"])[market],
    }
    features = {
        "salary": {"kind": "integer", "label": "Expected salary", "min": 40_000, "max": 80_000}
        | {"change": "down", "step": 5000, "max_change": 15_000, "scale": 20_000},
        "grade": {"kind": "number", "change": "up", "step": 0.1, "max_change": 0.2},
        "years": {"kind": "integer", "change": "up", "max_change": 2},
        "degree": {
            "kind": "ordinal",
            "levels": LEVELS,
            "change": "up",
            "max_change": 1,
            "scale": 2,
        },
        "city": {"kind": "category", "change": "any", "scale": 0.8},
        "skills": {"kind": "tags", "separator": ";", "change": "up", "max_change": 2, "scale": 1.5},
        "portfolio": {"kind": "boolean", "change": "up"},
        "market": {"kind": "category", "about": "employer"},
    }
    features = {name: f | (overrides or {}).get(name, {}) for name, f in features.items()}
    return pool(columns, features, log_odds, seed, **settings)


def wide_pool(width, change, **settings):
    rng = np.random.default_rng(0)
    values = rng.integers(100, size=(800, width))
    log_odds = (values - 50) @ rng.uniform(0.3, 1, width) / (10 * math.sqrt(width))
    columns = {f"f{i}": column for i, column in enumerate(values.T)}
    features = {name: {"kind": "integer", "change": change} for name in columns}
    return pool(columns, features, log_odds, **settings)


def quick(table, spec, **options):
    return train(table, spec, **({"iterations": 40, "depth": 4, "durable": False} | options))


def unlimited(model):
    """The model, free to offer whatever the spec allows."""
    inputs = tuple(item.model_copy(update={"noise": False}) for item in model.encoding.inputs)
    return replace(model, peers={}, encoding=model.encoding.model_copy(update={"inputs": inputs}))


def rejected(model, table):
    return table[model.score(table) < model.threshold]


def moves(model, name, row, limit=None):
    """Every other value that advice may give one cell of a row, with its cost."""
    feature, limit, cell = model.spec.features[name], limit or Limit(), row[name]
    items = [item for item in model.encoding.inputs if item.feature == name and not item.noise]
    peers = model.peers.get(name)
    group = peers and peers.groups.get(str(row.get(peers.by)).casefold(), peers.others)

    def offered(word, sign=1):
        usual = not group or word in (group.add if sign > 0 else group.remove)
        return usual and (limit.choices is None or word in limit.choices)

    signs = {"fixed": (), "up": (1,), "down": (-1,), "any": (1, -1)}[feature.change]
    reach = min(x for x in (feature.max_change, limit.max_change, math.inf) if x is not None)
    if limit.freeze or not (signs and items) or (pd.isna(cell) and feature.kind != "tags"):
        return {}
    price = 1 / (feature.scale or 1)
    if feature.kind == "category":
        words = feature.choices or items[0].categories
        return {word: price for word in words if word not in ("", cell) and offered(word)}
    if feature.kind == "boolean":
        return {not cell: price} if (-1 if cell else 1) in signs else {}
    if feature.kind == "tags":
        held = frozenset(() if pd.isna(cell) else map(str.strip, cell.split(feature.separator)))
        ways = {item.tag: -1 if item.tag in held else 1 for item in items}
        words = [word for word, way in ways.items() if way in signs and offered(word, way)]
        words = [word for word in words if word in (feature.choices or words)]
        sizes = range(1, int(min(reach, len(words))) + 1)
        flips = (flip for size in sizes for flip in itertools.combinations(words, size))
        return {feature.separator.join(sorted(held ^ {*f})): price * len(f) for f in flips}

    def exact(value):
        return Decimal(feature.levels.index(value) if feature.levels else str(value))

    low = Decimal(str(items[0].low if feature.min is None else feature.min))
    high = Decimal(str(items[0].high if feature.max is None else feature.max))
    low = low if limit.min is None else max(low, exact(limit.min))
    high = high if limit.max is None else min(high, exact(limit.max))
    if group and group.span:
        low = max(low, exact(group.span[0]))
        high = min(high, exact(group.span[1])) if feature.change == "any" else high
    step, now, found = Decimal(str(feature.step or 1)), exact(cell), {}
    for value in (n * step for n in range(math.ceil(low / step), math.floor(high / step) + 1)):
        allowed = (value - now).compare(0) in signs and abs(value - now) <= Decimal(str(reach))
        if allowed and value not in map(Decimal, feature.missing):
            shown = feature.levels[int(value)] if feature.levels else float(value)
            found[shown] = float(abs(value - now)) / (feature.scale or items[0].spread)
    return found


def assert_sound(model, table, advice, limits=None):
    """All the advice keeps every limit, costs what it says and passes on CatBoost as displayed."""
    scores = model.catboost.predict_proba(model.encode(apply_advice(table, advice)))[:, 1]
    for row, (item, score) in enumerate(zip(advice, scores, strict=True)):
        assert math.isclose(item.score, score, abs_tol=1e-12)
        assert bool(item.changes) == (item.status in ("optimal", "found"))
        assert (score >= model.threshold) == (item.status not in NO_ANSWER)
        assert len(item.changes) <= model.spec.max_changes
        assert len(item.sentences) == len(item.changes) + (item.status == "needs_information")
        cost = 0
        for name, value in item.changes.items():
            if (feature := model.spec.features[name]).kind == "tags":
                value = feature.separator.join(sorted(value.split(feature.separator)))
            cost += moves(model, name, table.iloc[row], (limits or {}).get(name))[value]
        if item.changes:
            assert math.isclose(item.cost, cost)
            assert score >= item.target >= model.threshold
            assert (item.lower_bound or 0) <= item.cost + 1e-9
