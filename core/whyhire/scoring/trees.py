"""The CatBoost model kind."""

import io
import tempfile
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import ClassVar, Self

import numpy as np
from catboost import CatBoostClassifier, CatBoostError

from whyhire.errors import ModelError
from whyhire.scoring.encoding import Encoding
from whyhire.scoring.forest import Forest
from whyhire.threads import thread_count

ENCODING_KEY = "whyhire_encoding"  # in a .cbm file's metadata, so that an export can be imported
_FEW_ROWS = 400  # below this, building a DataFrame costs more than it saves


@dataclass(frozen=True)
class Trees:
    kind: ClassVar[str] = "catboost"

    catboost: CatBoostClassifier
    encoding: Encoding

    @cached_property
    def _reading(self) -> Forest | str:
        try:
            forest = Forest.read(self.catboost, self.encoding)
        except ModelError as error:
            return str(error)
        # Results and advice are scored from these arrays, so they are checked against CatBoost.
        rows = forest.boundary_rows(self.encoding, _FEW_ROWS)
        if not np.allclose(forest.log_odds(rows), self.log_odds(rows), 0, 1e-10):
            return (
                "Exact SHAP and exact advice cannot be used, because this model's trees do not "
                "give the scores that CatBoost does. Explain it with the kernel method."
            )
        return forest

    @property
    def tabular(self) -> bool:
        """Whether the trees suit exact SHAP and exact advice, as all that are trained here do."""
        return isinstance(self._reading, Forest)

    @property
    def forest(self) -> Forest:
        if isinstance(self._reading, str):
            raise ModelError(self._reading)
        return self._reading

    def log_odds(self, matrix: np.ndarray) -> np.ndarray:
        """CatBoost's own raw score for each row of the matrix."""
        if not len(matrix):
            return np.empty(0)
        if len(matrix) > _FEW_ROWS:
            data, threads = self.encoding.frame(matrix), thread_count()
        else:
            data, threads = matrix.astype(np.float32, copy=False).astype(object), 1
            for position, words in self.encoding.words.items():
                data[:, position] = words[matrix[:, position].astype(np.intp)]
        return self.catboost.predict(data, "RawFormulaVal", thread_count=threads)

    def importance(self) -> np.ndarray:
        """CatBoost's built-in importance of each feature, in per cent. Shape (features,)."""
        shares = self.catboost.get_feature_importance(type="PredictionValuesChange")
        return np.bincount(self.encoding.owners, shares, len(self.encoding.features))

    def to_bytes(self) -> bytes:
        """The model in CatBoost's `.cbm` format."""
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "model.cbm")
            self.catboost.save_model(str(path))
            return path.read_bytes()

    @classmethod
    def from_bytes(cls, data: bytes, encoding: Encoding) -> Self:
        return cls(read_cbm(data), encoding)


def read_cbm(data: bytes) -> CatBoostClassifier:
    try:
        # Loading a blob skips the length checks, and a file that was cut short crashes the process.
        return CatBoostClassifier().load_model(stream=io.BytesIO(data))
    except CatBoostError as error:
        cause = "This is not a CatBoost classifier in .cbm format"
        raise ModelError(f"{cause}: {error}", redacted=f"{cause}.") from None
