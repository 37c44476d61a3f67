"""A trained model, and everything that can be asked of it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar, Protocol

import numpy as np
import pandas as pd
from scipy.special import expit

from whyhire.advice.methods import advise
from whyhire.advice.records import Advice, Durability, Limit
from whyhire.audit.reference import Reference
from whyhire.errors import ModelError
from whyhire.explain.background import Background
from whyhire.explain.explanation import Explanation
from whyhire.explain.methods import explain
from whyhire.model.encoding import Encoding, Table
from whyhire.model.evaluation import Evaluation
from whyhire.model.trees import Trees
from whyhire.neural.weights import Advisers
from whyhire.spec import Spec

if TYPE_CHECKING:
    from catboost import CatBoostClassifier


class Classifier(Protocol):
    kind: ClassVar[str]

    def log_odds(self, matrix: np.ndarray) -> np.ndarray: ...

    def to_bytes(self) -> bytes: ...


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

    def encode(self, table: Table) -> pd.DataFrame:
        """The frame that `catboost` takes."""
        frame = self.encoding.frame(self.encoding.matrix(table))
        return frame.set_axis(table.index) if isinstance(table, pd.DataFrame) else frame

    def score(self, table: Table) -> np.ndarray:
        """Each row's probability of a positive outcome. Shape (rows,)."""
        return expit(self.classifier.log_odds(self.encoding.matrix(table)))

    def explain(
        self,
        table: Table,
        method: str | None = None,
        background: Table | None = None,
        seed: int = 0,
    ) -> Explanation:
        """SHAP values in log-odds, against the training population or the given rows."""
        return explain(self, table, method, background, seed)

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
        return advise(self, table, method, durable, alternatives, limits or {})
