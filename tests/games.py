"""Small pools with every kind of feature, and Shapley values by brute force."""

from functools import cache
from itertools import combinations
from math import comb

import numpy as np
import pandas as pd

from whyhire import Spec
from whyhire_training import train

SPEC = Spec.loads("""
name = "mixed"
outcome = { column = "hired", positive = ["yes"] }
protected.sex = { kind = "sex", labels = { 0 = "Male", 1 = "Female" } }

[features]
test = { kind = "number", label = "Test score", change = "up" }
years = { kind = "integer" }
degree = { kind = "ordinal", levels = ["School", "Bachelor", "Master"] }
referred = { kind = "boolean" }
city = { kind = "category", about = "employer" }
shift = { kind = "category" }
skills = { kind = "tags" }
""")


def raw_pool(rows=600, seed=0):
    """Cells as a file would hold them, with blanks and interacting features."""
    random = np.random.default_rng(seed)
    test, years = random.normal(50, 10, rows).round(2), random.integers(0, 12, rows)
    degree, city, sex = (random.integers(n, size=rows) for n in (3, 7, 2))
    referred, night = random.random((2, rows)) < 0.4
    skills = random.random((rows, 3)) < 0.5
    merit = (test - 50) / 8 * (1 + referred) + (city % 3 - 1) * (years - 4) / 3 + degree - 2
    merit += 1.5 * skills[:, 0] * skills[:, 1] + night + sex - 1 + random.logistic(size=rows)
    return pd.DataFrame(
        {
            "test": np.where(random.random(rows) < 0.1, np.nan, test),
            "years": years,
            "degree": np.array(["School", "Bachelor", "Master"])[degree],
            "referred": np.where(referred, "Yes", "No"),
            "city": np.array(["Oslo", "Lima", "Pune", "Kyiv", "Baku", "Suva", None])[city],
            "shift": np.where(night, "night", "day"),
            "skills": [",".join(np.array(["SQL", "Go", "R"])[held]) for held in skills],
            "sex": sex,
            "hired": np.where(merit > 0, "yes", "no"),
        }
    )


@cache
def trained(depth=6, iterations=43):
    return train(raw_pool(), SPEC, depth=depth, iterations=iterations, durable=False)


def awkward_rows():
    """Ordinary rows, an unseen category and tag, extreme numbers and a row of blanks."""
    rows = raw_pool(6, seed=1).astype(object)
    rows.loc[1, ["city", "shift", "skills"]] = ["Atlantis", "never", "Go,COBOL"]
    rows.loc[2, ["test", "years"]] = [1e300, -5]
    rows.loc[3] = None
    return rows


def worths(log_odds, rows, background, players):
    """Every coalition's worth for each row, shape (rows, 2 ** players), by mixing raw cells."""
    coalitions = np.arange(2 ** len(players))
    row, coalition, other = np.indices((len(rows), len(coalitions), len(background))).reshape(3, -1)
    both = pd.concat([rows, background], ignore_index=True)
    mixed = {
        name: both[name].array[np.where(coalition >> bit & 1, row, len(rows) + other)]
        for bit, name in enumerate(players)
    }
    return log_odds(pd.DataFrame(mixed)).reshape(len(rows), len(coalitions), -1).mean(axis=2)


def shapley(worth):
    players = worth.shape[1].bit_length() - 1
    values = np.zeros((len(worth), players))
    for i, s in np.ndindex(players, 2**players):
        if not s >> i & 1:
            gain = worth[:, s | 1 << i] - worth[:, s]
            values[:, i] += gain / (players * comb(players - 1, s.bit_count()))
    return values


def shapley_interactions(worth):
    players = worth.shape[1].bit_length() - 1
    values = np.zeros((len(worth), players, players))
    for i, j in combinations(range(players), 2):
        a, b = 1 << i, 1 << j
        for s in (s for s in range(2**players) if not s & (a | b)):
            gain = worth[:, s | a | b] - worth[:, s | a] - worth[:, s | b] + worth[:, s]
            values[:, i, j] += gain / (2 * (players - 1) * comb(players - 2, s.bit_count()))
    values += values.transpose(0, 2, 1)
    values[:, range(players), range(players)] = shapley(worth) - values.sum(axis=2)
    return values


def catboost_log_odds(model):
    return lambda rows: model.catboost.predict(model.encode(rows), "RawFormulaVal")
