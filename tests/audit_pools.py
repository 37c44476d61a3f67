"""Pools built to order for the audit's tests."""

from datetime import date
from functools import cache

import numpy as np
import pandas as pd

from whyhire import Spec
from whyhire.audit.run import run_audit
from whyhire.sample import PROXY, sample_spec, sample_table

RACES = {"a": 0.31, "b": 0.24, "c": 0.16, "d": 0.15, "e": 0.08, "f": 0.045, "g": 0.015}


def spec_of(*protected, **more):
    kinds = {
        name: {"kind": name if name in ("sex", "race", "age") else "other"} for name in protected
    }
    outcome = {"column": "hired", "positive": ["yes"]}
    return Spec.parse({"name": "pool", "outcome": outcome, "protected": kinds} | more)


def from_counts(counts, *columns):
    """A table from {labels: (selected, applicants)}."""
    rows = [
        (*(labels if isinstance(labels, tuple) else (labels,)), i < selected)
        for labels, (selected, applicants, *_) in counts.items()
        for i in range(applicants)
    ]
    return pd.DataFrame(rows, columns=[*columns, "hired"]).astype({"hired": "boolean"})


def fourteen_groups(rng, rows, rate=0.4):
    """A pool in which no group differs."""
    return pd.DataFrame(
        {
            "sex": pd.Categorical.from_codes(rng.integers(2, size=rows), ["F", "M"]),
            "race": pd.Categorical.from_codes(rng.choice(7, rows, p=[*RACES.values()]), [*RACES]),
            "hired": pd.array(rng.random(rows) < rate, "boolean"),
        }
    )


def sample_of_fourteen(rows, seed):
    races = np.random.default_rng(seed).choice([*RACES], rows, p=[*RACES.values()])
    return sample_table(rows, seed).assign(race_ethnicity=races)


def without_proxy(spec):
    return spec.model_copy(
        update={"features": {k: v for k, v in spec.features.items() if k != PROXY}}
    )


def audit_of(table, spec, model=None, **options):
    return run_audit(table, spec, model, when=date(2030, 1, 2), source="test", **options)


def rows_of(audit, *attributes, basis="outcome", within=None):
    """One table's rows by group."""
    (table,) = (
        t
        for t in audit.tables
        if (t.basis, t.attributes, t.within and t.within.value) == (basis, attributes, within)
    )
    return {row.group if len(row.group) > 1 else row.group[0]: row for row in table.groups}


@cache
def audited_sample():
    """The sample's table, a model of it and that model's audit."""
    from whyhire_training import train

    table = sample_table()
    model = train(table, sample_spec(), iterations=60, depth=4, durable=False)
    return table, model, audit_of(table, model.spec, model)
