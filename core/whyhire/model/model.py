"""A trained model, and everything that can be asked of it."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy.special import expit

from whyhire.advice.records import Advice, Durability, Limit
from whyhire.errors import ModelError
from whyhire.explain.exact import interactions
from whyhire.explain.explanation import Explanation
from whyhire.explain.methods import background_rows, explain
from whyhire.explain.reasons import ReasonGuide
from whyhire.explain.tags import reason_guide
from whyhire.model import manifest
from whyhire.model.advice_methods import advise
from whyhire.model.evaluation import Evaluation
from whyhire.model.recipe import Recipe
from whyhire.model.reference import Reference
from whyhire.model.unknowns import decisive_blanks
from whyhire.neural.weights import Advisers
from whyhire.peers import Peers
from whyhire.scoring.background import Background
from whyhire.scoring.encoding import Encoding, Table
from whyhire.scoring.scorer import Classifier
from whyhire.scoring.trees import Trees
from whyhire.scoring.widening import new_words, widen
from whyhire.spec import Spec

if TYPE_CHECKING:
    from catboost import CatBoostClassifier

_MOST_KEPT_WORDS = 10_000


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    spec: Spec
    encoding: Encoding
    classifier: Classifier
    threshold: float
    background: Background
    evaluation: Evaluation | None = None
    reference: Reference | None = None
    durability: Durability | None = None
    advisers: Advisers | None = None
    peers: dict[str, Peers] = field(default_factory=dict)  # by feature
    recipe: Recipe | None = None  # None for a network, an import or a bundle of version 1

    @property
    def kind(self) -> str:
        return self.classifier.kind

    @property
    def trees(self) -> Trees:
        if not isinstance(self.classifier, Trees):
            raise ModelError(f"This needs a CatBoost model, and this one is a {self.kind}.")
        return self.classifier

    @property
    def catboost(self) -> "CatBoostClassifier":
        return self.trees.catboost

    @property
    def tabular(self) -> bool:
        """Whether exact SHAP and exact advice apply."""
        return isinstance(self.classifier, Trees) and self.classifier.tabular

    def log_odds(self, matrix: np.ndarray) -> np.ndarray:
        """The classifier's raw score for each row of the matrix, by the quickest way."""
        return (self.trees.forest if self.tabular else self.classifier).log_odds(matrix)

    @property
    def protected_inputs(self) -> list[str]:
        """The protected columns that the model takes. Only an imported model can have any."""
        return [name for name in self.encoding.features if name in self.spec.protected]

    @cached_property
    def reason_guide(self) -> ReasonGuide:
        """What `reasons` needs of this model, small enough to store beside its spec."""
        return reason_guide(self)

    @cached_property
    def _wider(self) -> list["Model"]:
        return []

    def with_categories_of(self, *tables: Table | None) -> "Model":
        """This model, with a code for each category in the tables if it was trained elsewhere."""
        model = self._wider[0] if self._wider else self
        for table in tables:
            if table is not None and (words := new_words(model.encoding, table)):
                encoding, background = widen(model.encoding, model.background, words)
                trees = Trees(self.catboost, encoding)
                model = replace(
                    self, encoding=encoding, classifier=trees, background=background, advisers=None
                )
                kept = sum(map(len, encoding.words.values())) <= _MOST_KEPT_WORDS
                self._wider[:] = [model] if kept else []
        return model

    def encode(self, table: Table) -> pd.DataFrame:
        """The frame that `catboost` takes."""
        encoding = self.with_categories_of(table).encoding
        frame = encoding.frame(encoding.matrix(table))
        return frame.set_axis(table.index) if isinstance(table, pd.DataFrame) else frame

    def score(self, table: Table) -> np.ndarray:
        """Each row's probability of a positive outcome. Shape (rows,)."""
        model = self.with_categories_of(table)
        return expit(model.classifier.log_odds(model.encoding.matrix(table)))

    def explain(
        self,
        table: Table,
        method: str | None = None,
        background: Table | None = None,
        seed: int = 0,
    ) -> Explanation:
        """SHAP values in log-odds, against the training population or the given rows."""
        if isinstance(table, pd.DataFrame):
            table = table.copy(deep=False)  # so that later edits do not reach the explanation
        return explain(self.with_categories_of(table, background), table, method, background, seed)

    def interactions(self, table: Table, background: Table | None = None) -> np.ndarray:
        """Exact SHAP interaction values in log-odds. Shape (rows, features, features).

        Each pair's effect is split between its two cells and the diagonal holds the main effects,
        so a sum over the last axis gives the SHAP values.
        """
        model = self.with_categories_of(table, background)
        return interactions(model, table, background_rows(model, background))

    def advise(
        self,
        table: Table,
        method: str | None = None,
        *,
        durable: bool = True,
        alternatives: int = 0,
        limits: Mapping[str, Limit] | None = None,
    ) -> list[Advice]:
        """For each row, the changes that would get the candidate recommended."""
        return advise(
            self.with_categories_of(table), table, method, durable, alternatives, limits or {}
        )

    def decisive_blanks(self, table: Table) -> list[tuple[str, ...]]:
        """For each row, the blank features whose values could reverse its recommendation."""
        return decisive_blanks(self.with_categories_of(table), table)

    def save(self, path: str | Path) -> None:
        """Write the whole model as a bundle, which holds no candidate's row and no pickle."""
        Path(path).write_bytes(manifest.pack(vars(self)))

    def export(self, path: str | Path) -> None:
        """Write the trees as a CatBoost `.cbm` file, which takes what `encode` gives."""
        Path(path).write_bytes(self.trees.to_bytes())

    @staticmethod
    def load(path: str | Path) -> "Model":
        return Model(**manifest.unpack(manifest.read_file(path)))
