"""Proposing what a candidate can change: skills, tests, certificates and the salary asked."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from whyhire.intake import names
from whyhire.intake.columns import name_words
from whyhire.intake.roles import DraftColumn
from whyhire.spec import Feature

MOST_TAGS = 2
SALARY_CUT = 0.15  # of the median salary asked
_CLEAR = 2.0  # standard errors


def propose_change(column: DraftColumn, values: pd.Series, outcomes: pd.Series) -> DraftColumn:
    """The feature marked as changeable and UNSURE, if its name says that it can be changed."""
    feature = column.feature
    if feature is None or feature.about == "employer":
        return column
    if not (proposal := _proposal(" ".join(name_words(column.name)), feature, values)):
        return column
    what, keys = proposal
    if feature.kind != "tags" and _opposes(values, outcomes, keys["change"]):
        keys["monotone"] = False  # A guess from a name must not overrule the data.
    doubts = [column.why] * column.unsure + [f"Advice may ask for {what}. Remove change if not."]
    return replace(
        column, feature=feature.model_copy(update=keys), why=" ".join(doubts), unsure=True
    )


def _proposal(title: str, feature: Feature, values: pd.Series) -> tuple[str, dict[str, Any]] | None:
    if feature.kind == "tags":
        if names.SKILLS.search(title) or names.CERTIFICATE.search(title):
            return f"up to {MOST_TAGS} more", {"change": "up", "max_change": MOST_TAGS}
        return None
    if names.NOT_A_RESULT.search(title) or not (feature.is_numeric or feature.kind == "boolean"):
        return None
    if names.TEST.search(title):
        return "a better result", {"change": "up"}
    if names.CERTIFICATE.search(title):
        one_more = {"max_change": 1} if feature.kind == "integer" else {}
        return "a certificate", {"change": "up", **one_more}
    if feature.is_numeric and names.SALARY_ASKED.match(title) and values.median() > 0:
        cut = SALARY_CUT * float(values.median())
        step = max(1, 10 ** math.floor(math.log10(cut / 4)))
        keys = {"change": "down", "max_change": max(step, cut // step * step), "step": step}
        return "a lower salary", keys
    return None


def _opposes(values: pd.Series, outcomes: pd.Series, change: str) -> bool:
    """Whether outcomes are clearly worse in the proposed direction."""
    pairs = pd.DataFrame({"value": values, "outcome": outcomes}).astype(float).dropna()
    correlation = pairs.corr().iloc[0, 1] * (1 if change == "up" else -1)
    return bool(correlation * np.sqrt(len(pairs)) < -_CLEAR)
