"""Exact interventional SHAP values and interactions for CatBoost models, by table look-up."""

from weakref import WeakKeyDictionary

import numpy as np

from whyhire.errors import RequestError
from whyhire.explain.explanation import Attribution
from whyhire.explain.tables import Tables
from whyhire.scoring.cells import Table
from whyhire.scoring.scorer import Scorer
from whyhire.scoring.walk import Panels, walk
from whyhire.threads import in_chunks

MAX_INTERACTIONS = 2**28  # cells, which take 2 GiB

_population_tables: WeakKeyDictionary[Scorer, Tables] = WeakKeyDictionary()


def explain(model: Scorer, table: Table, background: np.ndarray | None, seed: int) -> Attribution:
    tables = _tables(model, background)
    values, log_odds = _look_up(model, table, tables.values)
    return Attribution(values, tables.base_value, log_odds, exact=True)


def interactions(model: Scorer, table: Table, background: np.ndarray | None) -> np.ndarray:
    """Shape (rows, features, features). Summing over the last axis gives the SHAP values."""
    rows, features = model.encoding.read(table).rows, len(model.encoding.features)
    if rows * features**2 > MAX_INTERACTIONS:
        most = MAX_INTERACTIONS // features**2
        raise RequestError(f"Too many interactions to hold. Ask for at most {most:,} rows at once.")
    tables = _tables(model, background)
    matrices = _look_up(model, table, tables.pairs)[0].reshape(rows, features, features)
    for feature in range(features):
        matrices[:, feature, :feature] = matrices[:, :feature, feature]
    diagonal = np.arange(features)
    matrices[:, diagonal, diagonal] = _look_up(model, table, tables.values)[0] - matrices.sum(2)
    return matrices


def _tables(model: Scorer, background: np.ndarray | None) -> Tables:
    if background is None and model in _population_tables:
        return _population_tables[model]
    forest = model.trees.forest
    counts = model.background.leaf_counts if background is None else forest.count_leaves(background)
    assert counts is not None
    tables = Tables(forest, model.encoding.owners, len(model.encoding.features), counts)
    if background is None:
        _population_tables[model] = tables
    return tables


def _look_up(model: Scorer, table: Table, panels: Panels) -> tuple[np.ndarray, np.ndarray]:
    """Each row's sum of the panels, and its log-odds, in one pass."""
    forest, cells = model.trees.forest, model.encoding.read(table)
    planes, leaves = forest.planes, forest.padded_leaves
    sums, log_odds = np.empty((cells.rows, len(panels.slots))), np.empty(cells.rows)

    def work(rows: slice) -> None:
        matrix = model.encoding.fill(cells.take(rows))
        log_odds[rows] = walk(matrix, planes, leaves, panels, sums[rows]) + forest.bias

    in_chunks(work, cells.rows)
    return sums, log_odds
