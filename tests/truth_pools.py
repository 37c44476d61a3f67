"""Generated pools in which the true effect of every change is known."""

import itertools
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from tests.advice_pools import pool
from whyhire import Spec
from whyhire.values import to_tags

DEPARTMENTS = ["Design", "Legal", "Plant", "Retail"]
SKILLS = [f"skill {number:02}" for number in range(24)]
MOST_SKILLS, MOST_POINTS, MOST_CUT = 2, 10, 8000
FEATURES = {
    "department": {"kind": "category", "about": "employer"},
    "office": {"kind": "category", "about": "employer"},
    "years": {"kind": "integer"},
    "skills": {"kind": "tags", "change": "up", "max_change": MOST_SKILLS},
    "test": {"kind": "integer", "change": "up", "max_change": MOST_POINTS, "max": 100},
    "salary": {"kind": "integer", "change": "down", "max_change": MOST_CUT, "step": 1000},
    "quiz": {"kind": "integer", "change": "up"},
    "badge": {"kind": "boolean", "change": "up"},
}
IDLE = ("quiz", "badge")  # changeable, with no effect
SPARE = 0.5  # log-odds, about a model's own error on such a pool


@dataclass(frozen=True)
class Truth:
    table: pd.DataFrame
    spec: Spec
    worth: pd.DataFrame  # each skill's log-odds, by department
    log_odds: np.ndarray
    best: np.ndarray  # after the best changes that the spec allows

    def is_idle(self, department, skills, changes):
        """Whether advice names any change that has no true effect."""
        added = {*to_tags(changes.get("skills"), ",")} - {*to_tags(skills, ",")}
        return not changes.keys().isdisjoint(IDLE) or not added <= self.counting[department]

    @cached_property
    def counting(self):
        return {department: {*row.index[row > 0]} for department, row in self.worth.iterrows()}


def truth_pool(shape, rows=3000, seed=0):
    """Four of the 24 skills count in each department.

    In shape "own" they are the department's own, and candidates mostly hold their department's.
    In "mixed" they are its own too, but everyone holds every skill alike. In "shared" the same four
    count everywhere.
    """
    rng = np.random.default_rng(seed)
    department, home = rng.integers(4, size=rows), np.arange(24) // 6 == np.arange(4)[:, None]
    counts = (np.arange(24) < 4) if shape == "shared" else home & (np.arange(24) % 6 < 4)
    worth = np.broadcast_to(counts * rng.uniform(0.5, 1.1, 24), (4, 24))
    held = rng.random((rows, 24)) < (
        np.where(home, 0.45, 0.05)[department] if shape == "own" else 0.3
    )
    band = 50_000 + 20_000 * department
    salary = (band + 8000 * rng.normal(size=rows)).round(-3)
    test, years = rng.normal(60, 12, rows).round().clip(0, 100), rng.integers(15, size=rows)
    log_odds = (worth[department] * held).sum(axis=1) + 0.05 * (test - 60) + 0.08 * years
    log_odds += (band - salary) / 16_000 - 2.8
    wanted = np.sort(worth[department] * ~held, axis=1)[:, -MOST_SKILLS:].sum(axis=1)
    gain = wanted + 0.05 * np.minimum(MOST_POINTS, 100 - test) + MOST_CUT / 16_000
    columns = {
        "department": np.array(DEPARTMENTS)[department],
        "office": rng.choice(["North", "South", "West"], rows),
        "years": years,
        "skills": [",".join(itertools.compress(SKILLS, row)) for row in held],
        "test": test,
        "salary": salary,
        "quiz": rng.integers(100, size=rows),
        "badge": rng.random(rows) < 0.4,
    }
    table, spec = pool(columns, FEATURES, log_odds, seed + 1)
    return Truth(table, spec, pd.DataFrame(worth, DEPARTMENTS, SKILLS), log_odds, log_odds + gain)


def judge_advice(truth, model, rows=slice(None)):
    """The share of advice that names an idle change, and two shares of candidates who get advice.

    The first is of those who truly could pass: the best allowed changes lift their true log-odds
    into the share that the model recommends. The second is of those who clear it by `SPARE`.
    """
    passed = model.score(truth.table) >= model.threshold
    bar = np.quantile(truth.log_odds, 1 - passed.mean())
    asked = np.flatnonzero(~passed)[rows]
    advice = model.advise(truth.table.iloc[asked])
    profiles = truth.table[["department", "skills"]].to_numpy()
    answers = [
        truth.is_idle(*cells, option.changes)
        for cells, item in zip(profiles[asked], advice, strict=True)
        for option in (item, item.least)
        if option and option.changes
    ]
    advised = np.array([bool(item.changes) for item in advice])
    return np.mean(answers), *(
        advised[truth.best[asked] >= bar + spare].mean() for spare in (0, SPARE)
    )
