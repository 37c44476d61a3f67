"""From a table, and a model if there is one, to an audit."""

from datetime import date, datetime
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from whyhire.audit.drift import group_counts, ratio_shifts, shifts
from whyhire.audit.findings import add_findings
from whyhire.audit.model_checks import ModelChecks
from whyhire.audit.proxies import find_proxies
from whyhire.audit.records import Audit, Section
from whyhire.audit.rows import outcomes, score_all
from whyhire.audit.sampling import sample
from whyhire.audit.sections import Basis, Drift
from whyhire.audit.tables import Selection, rate_tables
from whyhire.errors import RequestError
from whyhire.grouping import MIN_GROUP, groupings, strata
from whyhire.model.reference import Reference
from whyhire.spec import Spec

if TYPE_CHECKING:
    from whyhire.model.model import Model

PROFILED = 100_000


def run_audit(
    table: pd.DataFrame,
    spec: Spec,
    model: "Model | None" = None,
    *,
    scores: np.ndarray | None = None,
    previous: Audit | None = None,
    recent: np.ndarray | None = None,
    when: date,
    source: str,
    first_used: date | None = None,
    seed: int = 0,
) -> Audit:
    """Audit a table from `read_table`, which has each candidate once.

    `scores` are the model's, if they are at hand, or with no model another tool's, where NaN means
    not scored. `recent` is a mask of the candidates added or changed since the last audit: drift is
    measured on them, where there are enough, so that a long history does not hide it.
    """
    decided, accepted = outcomes(table, spec)
    scores = score_all(model, table) if model and scores is None else _checked(scores, table)
    selections, median = _selections(decided, accepted, scores, model)
    if not selections:
        raise RequestError(
            f"There is nothing to audit: no candidate has a decision in {spec.outcome.column!r} "
            "or a score. Record some decisions, or name a column of scores."
        )
    groups, within = groupings(table, spec), strata(table, spec)
    # The audit's false-alarm rate is divided equally between the families of tables that it has.
    share = 1 / (1 + bool(within) + bool(model))
    tables = rate_tables(selections, groups, (), share)
    tables += rate_tables(selections, groups, within, share) if within else []

    profiled = sample(len(table), PROFILED, seed)
    rows = table.iloc[profiled]
    features = {name: feature for name, feature in spec.features.items() if name in table}
    single = [by.take(profiled) for by in groups if len(by.attributes) == 1]
    audit = Audit(
        pool=spec.name,
        when=_day(when),
        source=source,
        first_used=first_used and _day(first_used),
        seed=seed,
        candidates=len(table),
        decided=int(decided.sum()),
        median_score=median,
        labels={name: spec.label(name) for name in spec.features},
        kinds={name: attribute.kind for name, attribute in spec.protected.items()},
        tables=tuple(tables),
        proxies=tuple(find_proxies(rows, features, single, seed)) if single else (),
        population=Reference.measure(rows, spec, _take(scores, profiled), None),
    )
    notes = _notes(spec, table, bool(model))
    sections: dict[str, Any] = {}
    if model and scores is not None:
        checks = ModelChecks(model, table, groups, scores, seed, notes)
        sections = {"model": checks.summary(), "swaps": tuple(checks.swaps())}
        if groups:
            sections["errors"] = tuple(checks.errors(decided, accepted, share / 2))
            sections["gaps"] = tuple(checks.gaps(audit.overall()))
            sections["recourse"] = tuple(checks.recourse(share / 2))
    if recent is not None and np.count_nonzero(recent) >= MIN_GROUP:
        positions = np.flatnonzero(recent)
        profiled = positions[sample(len(positions), PROFILED, seed)]
        rows = table.iloc[profiled]
        notes["drift"] = f"Features and scores are those of {len(rows):,} recent candidates."
    sections["drift"] = tuple(_drift(audit, model, previous, rows, _take(scores, profiled)))
    return add_findings(audit.model_copy(update=sections | {"notes": notes}))


def _checked(scores: np.ndarray | None, table: pd.DataFrame) -> np.ndarray | None:
    if scores is not None and np.shape(scores) != (len(table),):
        raise RequestError(f"Give one score for each of the {len(table):,} candidates.")
    return None if scores is None else np.asarray(scores, np.float64)


def _selections(
    decided: np.ndarray, accepted: np.ndarray, scores: np.ndarray | None, model: "Model | None"
) -> tuple[dict[Basis, Selection], float | None]:
    selections: dict[Basis, Selection] = {}
    if decided.any():
        selections["outcome"] = Selection.of(accepted, decided)
    if scores is None or not (scored := np.isfinite(scores)).any():
        return selections, None
    if model:
        selections["recommendation"] = Selection.of(scores >= model.threshold, scored)
    median = float(np.median(scores[scored]))
    return selections | {"score": Selection.of(scores > median, scored)}, median


def _notes(spec: Spec, table: pd.DataFrame, has_model: bool) -> dict[Section, str]:
    notes: dict[Section, str] = {}
    of_model: tuple[Section, ...] = ("errors", "gaps", "recourse")
    if not has_model:
        notes |= dict.fromkeys(of_model, "Not measured: this audit has no model.")
    if len(table) > PROFILED:
        drawn = f"Features are measured on {PROFILED:,} candidates drawn at random."
        notes["proxies"] = notes["drift"] = drawn
    if absent := [name for name in (*spec.protected, *spec.audit_by) if name not in table]:
        notes["impact"] = f"The data has no column {', '.join(map(repr, absent))} to audit by."
    if not spec.protected:
        notes["impact"] = "The spec names no protected attribute. Add one under [protected]."
    if not any(name in table for name in spec.protected):
        notes |= dict.fromkeys((*of_model, "proxies"), "Not measured: there are no groups.")
    return notes


def _drift(
    audit: Audit,
    model: "Model | None",
    previous: Audit | None,
    rows: pd.DataFrame,
    scores: np.ndarray | None,
) -> list[Drift]:
    tables, drift = audit.overall(), []
    if model and model.reference:
        moved = shifts(model.reference, rows, scores)
        ratios = ratio_shifts(model.reference.groups, tables)
        drift.append(Drift(since="training", shifts=tuple(moved), ratios=tuple(ratios)))
    if previous and previous.population:
        moved = shifts(previous.population, rows, scores)
        before = previous.overall(tables[0].basis) if tables else []
        ratios = ratio_shifts(group_counts(before), tables)
        drift.append(Drift(since="last audit", shifts=tuple(moved), ratios=tuple(ratios)))
    return drift


def _take(scores: np.ndarray | None, rows: np.ndarray) -> np.ndarray | None:
    return None if scores is None else scores[rows]


def _day(moment: date) -> date:
    return moment.date() if isinstance(moment, datetime) else moment
