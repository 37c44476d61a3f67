"""Generated pools whose truth is known, each hard for trees or for a regression in its own way."""

import numpy as np
import pandas as pd

from whyhire import Spec
from whyhire.intake.table import conform


def _linear(x, office, rng):
    return x[:, :5] @ [1.0, 0.8, -0.6, 0.5, 0.3] + 0.4 * (office % 3 - 1)


def _many_weak(x, office, rng):
    return x @ rng.normal(0, 0.2, x.shape[1])


def _steps(x, office, rng):
    return 2.5 * (x[:, 0] > 0.5) + 2 * (x[:, 1] > 0) * (x[:, 2] > -0.5) - 1.5 * (x[:, 3] > 1) - 2


def _curves(x, office, rng):
    return 1 - x[:, 0] ** 2 + np.sin(2 * x[:, 1]) + 0.8 * x[:, 2] * x[:, 3] + 0.7 * x[:, 4]


def _offices(x, office, rng):
    """Each office looks at other features."""
    weights = rng.choice([0, 0, 1.5, -1], (4, 6))
    return (x[:, :6] * weights[office % 4]).sum(axis=1)


def _many_values(x, office, rng):
    return rng.normal(0, 0.8, office.max() + 1)[office] + x[:, :3] @ [0.8, 0.5, 0.5] - 1.5


# The log-odds, the rows, the numbers and the offices.
TRUTHS = {
    "linear, small": (_linear, 600, 10, 6),
    "linear": (_linear, 5000, 20, 6),
    "many weak effects": (_many_weak, 2000, 25, 6),
    "100 weak effects, small": (_many_weak, 800, 100, 6),
    "steps": (_steps, 2000, 10, 6),
    "curves": (_curves, 4000, 10, 6),
    "offices differ": (_offices, 4000, 10, 4),
    "120 offices": (_many_values, 6000, 8, 120),
}


def generated_pool(name, seed=0, rows=None):
    """Correlated numbers, one skewed and two with blanks, and a category."""
    truth, usual_rows, numbers, offices = TRUTHS[name]
    rng, rows = np.random.default_rng(seed), rows or usual_rows
    x = 0.9 * rng.normal(size=(rows, numbers)) + 0.4 * rng.normal(size=(rows, 1))
    office = rng.integers(offices, size=rows)
    hired = truth(x, office, np.random.default_rng(seed)) + rng.logistic(size=rows) > 0
    x[:, 4] = np.exp(0.4 * x[:, 4])
    x[:, [1, 6]] = np.where(rng.random((rows, 2)) < 0.1, np.nan, x[:, [1, 6]])
    table = pd.DataFrame(x.round(2)).add_prefix("x")
    features = {column: {"kind": "number"} for column in table} | {"office": {"kind": "category"}}
    features["x0"]["change"], features["x2"]["change"] = "any", "any"
    return _pool(table.assign(office=[f"office {i}" for i in office]), features, hired)


def changeable_pool(numbers, seed=0, rows=2000):
    """Numbers that all count, and that advice may move either way."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.integers(100, size=(rows, numbers))).add_prefix("x")
    weights = rng.uniform(0.3, 1, numbers) / (10 * numbers**0.5)
    hired = (table - 50) @ weights + rng.logistic(size=rows) > 0
    return _pool(table, {column: {"kind": "integer", "change": "any"} for column in table}, hired)


def _pool(table, features, hired):
    outcome = {"column": "hired", "positive": ["yes"]}
    spec = Spec.parse({"name": "generated", "id": "id", "outcome": outcome, "features": features})
    return conform(table.assign(hired=np.where(hired, "yes", "no")), spec), spec
