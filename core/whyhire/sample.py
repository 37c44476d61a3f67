"""A synthetic hiring marketplace, for the demo, the tests and the benchmarks.

No row describes a person. The shape follows the marketplace of Nemirovsky et al., "Providing
Actionable Feedback in Hiring Marketplaces using Generative Adversarial Networks" (2021): 33
features, 6 of them changeable, salaries in steps of 5,000 and about 43% of candidates accepted.

One bias is planted. Past decisions punished a career break, which women here take far more often
than men. Nothing else depends on sex, race or age, so a model without `PROXY` treats groups alike.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from whyhire.spec import Spec

PROXY = "career_break_months"

_DEGREES = ("High school", "Associate", "Bachelor", "Master", "PhD")
_SENIORITY = ("Junior", "Mid-level", "Senior", "Lead")
_ROLES = ("Backend", "Frontend", "Full stack", "Data", "Mobile", "DevOps", "Security", "QA")
_MARKETS = ("San Francisco", "New York", "Seattle", "Austin", "Remote")
_RACES = ("White", "Asian", "Hispanic or Latino", "Black or African American")
_SKILLS = ("AWS", "Docker", "Go", "Java", "Kubernetes", "Python", "React", "SQL")
_SKILL_WORTH = np.array([0.25, 0.1, 0.3, 0.05, 0.45, 0.35, 0.15, 0.1])

_SPEC = f"""\
# Synthetic data from whyhire's own generator. No row describes a person.
name = "synthetic-marketplace"
id = "candidate_id"

[outcome]
column = "accepted"
positive = ["yes"]
negative = ["no"]

[protected]
sex = {{ kind = "sex" }}
race_ethnicity = {{ kind = "race" }}
age = {{ kind = "age" }}

[features]
years_experience = {{ kind = "integer", label = "Years of experience" }}
years_in_role = {{ kind = "integer", label = "Years in current role" }}
previous_employers = {{ kind = "integer", label = "Previous employers" }}
average_tenure = {{ kind = "number", label = "Average tenure (years)" }}
{PROXY} = {{ kind = "integer", label = "Career break (months)" }}
degree = {{ kind = "ordinal", label = "Degree", levels = {list(_DEGREES)} }}
grade_average = {{ kind = "number", label = "Grade average" }}
computing_degree = {{ kind = "boolean", label = "Computing degree" }}
bootcamp = {{ kind = "boolean", label = "Bootcamp graduate" }}
seniority = {{ kind = "ordinal", label = "Seniority", levels = {list(_SENIORITY)} }}
primary_role = {{ kind = "category", label = "Primary role" }}
last_industry = {{ kind = "category", label = "Last industry" }}
last_employer_size = {{ kind = "category", label = "Size of last employer" }}
people_managed = {{ kind = "integer", label = "People managed" }}
coding_score = {{ kind = "integer", label = "Coding test score", min = 0, max = 100 }}
open_source_projects = {{ kind = "integer", label = "Open-source projects" }}
certifications = {{ kind = "integer", label = "Certifications" }}
startup_experience = {{ kind = "boolean", label = "Start-up experience" }}
employed = {{ kind = "boolean", label = "Currently employed" }}
notice_weeks = {{ kind = "integer", label = "Notice period (weeks)" }}
work_preference = {{ kind = "category", label = "Work preference" }}
referred = {{ kind = "boolean", label = "Referred" }}
market = {{ kind = "category", label = "Market", about = "employer" }}
source = {{ kind = "category", label = "Sourcing channel", about = "employer" }}
open_positions = {{ kind = "integer", label = "Open positions", about = "employer" }}
competing_candidates = {{ kind = "integer", label = "Competing candidates", about = "employer" }}
role_demand = {{ kind = "number", label = "Demand for the role", about = "employer" }}

[features.expected_salary]
kind = "integer"
label = "Expected salary"
min = 50000
max = 300000
change = "down"
max_change = 30000
step = 5000
scale = 20000

[features.headline_words]
kind = "integer"
label = "Words in headline"
min = 0
max = 30
change = "up"
max_change = 10

[features.experience_relevance]
kind = "number"
label = "Relevance of listed experience"
min = 0
max = 1
change = "up"
max_change = 0.25
step = 0.01

[features.verified_years]
kind = "number"
label = "Verified years of experience"
min = 0
change = "up"
max_change = 2
step = 0.5

[features.skills]
kind = "tags"
label = "Skills"
separator = ","
change = "up"
max_change = 2

[features.portfolio]
kind = "boolean"
label = "Portfolio linked"
change = "up"
"""


def sample_spec() -> Spec:
    return Spec.loads(_SPEC)


def sample_table(rows: int = 3000, seed: int = 0) -> pd.DataFrame:
    """The sample as `read_table` would give it."""
    spec, rng = sample_spec(), np.random.default_rng(seed)
    sex = rng.integers(2, size=rows)
    cells = _profiles(rng, rows)
    took_break = rng.random(rows) < np.where(sex == 0, 0.6, 0.08)
    cells[PROXY] = took_break * rng.integers(6, 37, rows)
    accepted = _merit(cells) - 1.9 * took_break + rng.logistic(size=rows) > 0
    for name, share in (("grade_average", 0.2), ("coding_score", 0.08), ("last_industry", 0.05)):
        cells[name] = np.where(rng.random(rows) < share, np.nan, cells[name])

    words = {
        "primary_role": _ROLES,
        "last_industry": ("Software", "Finance", "Retail", "Health", "Media", "Government"),
        "last_employer_size": ("Small", "Medium", "Large"),
        "work_preference": ("On site", "Hybrid", "Remote"),
        "market": _MARKETS,
        "source": ("Direct", "Job board", "Outreach", "Event"),
        "degree": _DEGREES,
        "seniority": _SENIORITY,
        "skills": [
            ",".join(skill for bit, skill in enumerate(_SKILLS) if held >> bit & 1) or None
            for held in range(2 ** len(_SKILLS))
        ],
    }
    columns: dict[str, Any] = {}
    for name, feature in spec.features.items():
        if name in words:
            columns[name] = _spell(cells.pop(name), words[name])
        else:
            dtype = "boolean" if feature.kind == "boolean" else "float64"
            columns[name] = pd.Series(cells.pop(name), dtype=dtype).array
    columns["sex"] = _spell(sex, ("Female", "Male"))
    columns["race_ethnicity"] = _spell(rng.choice(4, rows, p=[0.4, 0.26, 0.18, 0.16]), _RACES)
    columns["age"] = rng.integers(24, 56, rows).astype(float)
    columns["accepted"] = pd.array(accepted, dtype="boolean")
    ids = "S" + pd.RangeIndex(1, rows + 1).astype("str").str.zfill(5)
    return pd.DataFrame(columns, index=ids.rename(spec.id))


def write_sample(folder: str | Path, rows: int = 3000, seed: int = 0) -> tuple[Path, Path]:
    """Write the sample and its spec into a folder, and return their paths."""
    data, spec = Path(folder, "synthetic-candidates.csv"), Path(folder, "synthetic-candidates.toml")
    data.parent.mkdir(parents=True, exist_ok=True)
    table = sample_table(rows, seed)
    for name in table.select_dtypes("boolean"):
        table[name] = _spell(table[name].to_numpy(int), ("no", "yes"))
    for name, feature in sample_spec().features.items():
        if feature.kind == "integer":
            table[name] = table[name].astype("Int64")
    table.astype({"age": int}).to_csv(data, lineterminator="\n")
    spec.write_text(_SPEC, encoding="utf-8")
    return data, spec


def _spell(codes: np.ndarray, words: Sequence[str | None]) -> Any:
    return pd.array(words, dtype="str").take(
        np.nan_to_num(codes, nan=-1).astype(int), allow_fill=True
    )


def _profiles(rng: np.random.Generator, rows: int) -> dict[str, np.ndarray]:
    """Every feature but the proxy, with words as positions and skills as bits."""

    def normal(mean: Any, spread: float, low: float, high: float, step: float = 1) -> np.ndarray:
        values = np.clip(mean + spread * rng.standard_normal(rows), low, high)
        return np.round(np.round(values / step) * step, 2) + 0.0

    def chance(share: Any) -> np.ndarray:
        return rng.random(rows) < share

    talent = rng.standard_normal(rows)
    years = np.minimum(rng.gamma(2.5, 2.6, rows), 25).round()
    employers = 1 + rng.poisson(years / 3.5)
    seniority = normal(years / 4.5, 0.5, 0, 3)
    market = rng.choice(5, rows, p=[0.3, 0.25, 0.15, 0.1, 0.2])
    computing = chance(0.6)
    return {
        "years_experience": years,
        "years_in_role": (years * rng.beta(2, 3, rows)).round(),
        "previous_employers": employers,
        "average_tenure": (years / employers).round(1),
        "degree": rng.choice(5, rows, p=[0.07, 0.08, 0.53, 0.26, 0.06]),
        "grade_average": normal(3.2 + 0.15 * talent, 0.35, 2, 4, 0.01),
        "computing_degree": computing,
        "bootcamp": chance(np.where(computing, 0.04, 0.35)),
        "seniority": seniority,
        "primary_role": rng.choice(8, rows, p=[0.24, 0.15, 0.2, 0.14, 0.08, 0.09, 0.04, 0.06]),
        "last_industry": rng.choice(6, rows, p=[0.45, 0.17, 0.12, 0.11, 0.09, 0.06]),
        "last_employer_size": rng.integers(3, size=rows),
        "people_managed": rng.poisson(np.maximum(seniority - 1, 0) ** 2 * 1.5),
        "coding_score": normal(64 + 10 * talent, 10, 0, 100),
        "open_source_projects": rng.poisson(np.exp(0.4 * talent)),
        "certifications": rng.poisson(0.7, rows),
        "startup_experience": chance(0.35),
        "employed": chance(0.75),
        "notice_weeks": rng.choice([0, 2, 4, 8], rows, p=[0.2, 0.45, 0.27, 0.08]),
        "work_preference": rng.integers(3, size=rows),
        "referred": chance(0.15),
        "market": market,
        "source": rng.choice(4, rows, p=[0.4, 0.3, 0.2, 0.1]),
        "open_positions": rng.poisson(60 - 8 * market),
        "competing_candidates": rng.poisson(200 - 15 * market),
        "role_demand": normal(1, 0.25, 0.2, 2, 0.01),
        "expected_salary": normal(105_000 + 5000 * years, 22_000, 50_000, 300_000, 5000),
        "headline_words": normal(9, 4.5, 0, 30),
        "experience_relevance": normal(0.55 + 0.05 * talent, 0.17, 0, 1, 0.01),
        "verified_years": (2 * years * rng.beta(3, 2, rows)).round() / 2,
        "skills": sum(chance(0.35 + 0.04 * talent) << bit for bit in range(len(_SKILLS))),
        "portfolio": chance(0.4),
    }


def _merit(cells: dict[str, np.ndarray]) -> np.ndarray:
    """The log-odds of acceptance, before the bias and the noise."""
    held = np.arange(2 ** len(_SKILLS))[:, None] >> np.arange(len(_SKILLS)) & 1
    role = np.array([0.15, -0.1, 0.1, 0.3, 0, 0.25, 0.4, -0.6])[cells["primary_role"]]
    return (
        -2.26
        - (cells["expected_salary"] - 105_000 - 5000 * cells["years_experience"]) / 32_000
        + 3.4 * (cells["experience_relevance"] - 0.55)
        + 0.08 * np.minimum(cells["headline_words"], 14)
        + 0.5 * np.sqrt(cells["verified_years"])
        + (held @ _SKILL_WORTH)[cells["skills"]]
        + 0.5 * cells["portfolio"]
        + (cells["coding_score"] - 64) * np.where(cells["computing_degree"], 0.04, 0.06)
        + 0.2 * (cells["degree"] - 2)
        + 0.5 * cells["referred"]
        + 1.1 * (cells["role_demand"] - 1)
        + 0.012 * (cells["open_positions"] - 60)
        + role
    )
