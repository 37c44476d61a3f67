"""CatBoost's oblivious trees as plain arrays, for the kernels that explain and advise."""

import json
import tempfile
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from whyhire.errors import ModelError
from whyhire.scoring.encoding import Encoding
from whyhire.scoring.planes import MAX_DEPTH, Planes, quantise
from whyhire.scoring.walk import GROUP, walk

if TYPE_CHECKING:
    from catboost import CatBoostClassifier


@dataclass(frozen=True)
class Forest:
    """Log-odds = bias + the sum of one leaf of each tree.

    Each level of a tree asks one question, and level `d` gives bit `d` of the leaf's number. On a
    numeric input the bit is `float32(value) > border`, or `nan_bit` for an unknown value. On a
    category it is `category_bits[category_row, code]`. A shallower tree is padded with levels whose
    input is -1 and whose bit is always 0.
    """

    inputs: np.ndarray  # (trees, depth) int32
    borders: np.ndarray  # (trees, depth) float32; +inf on category and padding levels
    nan_bits: np.ndarray  # (trees, depth) bool
    category_rows: np.ndarray  # (trees, depth) int32; -1 on other levels
    category_bits: np.ndarray  # (category levels, most codes) bool
    leaves: np.ndarray  # (trees, 2 ** depth) float64
    bias: float

    @classmethod
    def read(cls, catboost: "CatBoostClassifier", encoding: Encoding) -> Self:
        """Convert a model, or raise ModelError if it does not have this shape."""
        dump = describe(catboost)
        if reason := _unsupported_reason(dump):
            raise ModelError(
                f"Exact SHAP and exact advice cannot be used, because this model's {reason}. "
                "Explain it with the kernel method, or train it again with max_ctr_complexity=1, "
                f"grow_policy='SymmetricTree' and a depth of {MAX_DEPTH} or less."
            )
        trees = dump["oblivious_trees"]
        floats = {f["feature_index"]: f for f in dump["features_info"].get("float_features", ())}
        scale, (bias,) = dump["scale_and_bias"]
        shape = (len(trees), max(1, *(len(tree["splits"] or ()) for tree in trees)))
        inputs = np.full(shape, -1, np.int32)
        borders = np.full(shape, np.inf, np.float32)
        nan_bits = np.zeros(shape, bool)
        category_rows = np.full(shape, -1, np.int32)
        leaves = np.zeros((shape[0], 2 ** shape[1]))
        probes = _probe_categories(catboost, encoding)
        width = max((len(found) for found in probes.values()), default=1)
        category_bits: list[np.ndarray] = []
        for t, tree in enumerate(trees):
            leaves[t, : len(tree["leaf_values"])] = np.multiply(tree["leaf_values"], scale)
            for level, split in enumerate(tree["splits"] or ()):
                if split["split_type"] == "FloatFeature":
                    column = floats[split["float_feature_index"]]
                    inputs[t, level] = column["flat_feature_index"]
                    borders[t, level] = split["border"]
                    nan_bits[t, level] = column["nan_value_treatment"] == "AsTrue"
                    continue
                # The level belongs to the category that moves it. If none does, any will serve.
                for position, found in probes.items():
                    bits = (found[:, t] >> level & 1).astype(bool)
                    inputs[t, level] = position
                    if bits.any() != bits.all():
                        break
                category_rows[t, level] = len(category_bits)
                category_bits.append(np.pad(bits, (0, width - len(bits))))
        bit_table = np.array(category_bits, bool).reshape(-1, width)
        return cls(inputs, borders, nan_bits, category_rows, bit_table, leaves, float(bias))

    @cached_property
    def planes(self) -> Planes:
        return quantise(self)

    @cached_property
    def padded_leaves(self) -> np.ndarray:
        return np.pad(self.leaves, ((0, -len(self.leaves) % GROUP), (0, 0)))

    def log_odds(self, matrix: np.ndarray) -> np.ndarray:
        """CatBoost's raw score, computed by the faster kernel."""
        return walk(matrix, self.planes, self.padded_leaves) + self.bias

    def boundary_rows(self, encoding: Encoding, count: int) -> np.ndarray:
        """A matrix of values on the borders, just over them and unknown, and of any categories."""
        random = np.random.default_rng(0)
        rows = np.empty((count, len(encoding.inputs)), np.float32)
        for position, item in enumerate(encoding.inputs):
            if item.categories is None:
                borders = np.unique(self.borders[self.inputs == position])
                values = np.r_[borders, np.nextafter(borders, np.finfo(np.float32).max), np.nan]
            else:
                values = np.arange(len(item.categories) + 1)
            rows[:, position] = random.choice(values, count)
        return rows

    def count_leaves(self, matrix: np.ndarray) -> np.ndarray:
        """How many rows reach each leaf. Shape (trees, leaves)."""
        counts = np.zeros(self.leaves.shape, np.int64)
        walk(matrix, self.planes, self.padded_leaves, counts=counts)
        return counts


def describe(catboost: "CatBoostClassifier") -> dict[str, Any]:
    """The model in CatBoost's JSON format."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.json")
        catboost.save_model(str(path), format="json")
        return json.loads(path.read_bytes())


def _unsupported_reason(dump: dict[str, Any]) -> str | None:
    if "oblivious_trees" not in dump:
        return "trees are not symmetric"
    if any(len(tree["splits"] or ()) > MAX_DEPTH for tree in dump["oblivious_trees"]):
        return "trees are too deep"
    if any(len(ctr["elements"]) > 1 for ctr in dump["features_info"].get("ctrs", ())):
        return "splits combine several columns"
    return None


def _probe_categories(catboost: "CatBoostClassifier", encoding: Encoding) -> dict[int, np.ndarray]:
    """For each category input, the leaf that each code reaches in each tree: (codes, trees).

    Asking CatBoost avoids rewriting its hashing and its target statistics.
    """
    probes = {}
    for position, item in enumerate(encoding.inputs):
        if item.categories is not None:
            rows = np.zeros((len(item.categories) + 1, len(encoding.inputs)), np.float32)
            rows[:, position] = np.arange(len(rows))
            probes[position] = catboost.calc_leaf_indexes(encoding.frame(rows), thread_count=1)
    return probes
