"""The CatBoost model kind."""

import tempfile
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import ClassVar, Self

import numpy as np
from catboost import CatBoostClassifier

from whyhire.model.encoding import Encoding
from whyhire.model.forest import Forest


@dataclass(frozen=True)
class Trees:
    kind: ClassVar[str] = "catboost"

    catboost: CatBoostClassifier
    encoding: Encoding

    @cached_property
    def forest(self) -> Forest:
        return Forest.read(self.catboost, self.encoding)

    def log_odds(self, matrix: np.ndarray) -> np.ndarray:
        """CatBoost's own raw score for each row of the matrix."""
        if not len(matrix):
            return np.empty(0)
        return self.catboost.predict(self.encoding.frame(matrix), prediction_type="RawFormulaVal")

    def to_bytes(self) -> bytes:
        """The model in CatBoost's `.cbm` format."""
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "model.cbm")
            self.catboost.save_model(str(path))
            return path.read_bytes()

    @classmethod
    def from_bytes(cls, data: bytes, encoding: Encoding) -> Self:
        return cls(CatBoostClassifier().load_model(blob=data), encoding)
