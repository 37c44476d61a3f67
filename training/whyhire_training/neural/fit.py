"""Training the network model kind and the neural advisers for a pool."""

from dataclasses import replace

import numpy as np
import pandas as pd

from whyhire.advice.region import FeasibleRegion
from whyhire.errors import ModelError, RequestError
from whyhire.model.model import Model
from whyhire.neural.advise import goals, move_bounds
from whyhire.neural.layers import GRAIN
from whyhire.neural.network import Network
from whyhire.neural.runtime import arrays, tensors
from whyhire.neural.space import Space
from whyhire.neural.weights import Advisers
from whyhire.scoring.encoding import MANY_BLANKS, Encoding
from whyhire_training.fitting.blanks import blank_splits, neutral_shifts, probe_rows
from whyhire_training.fitting.ensemble import KNOWN
from whyhire_training.neural.advisers import fit_parts
from whyhire_training.neural.countergan import Loss
from whyhire_training.neural.scorer import fit_scorer

RAMPS = 8  # for each number
# A surrogate must find a tree model's steps in the numbers that advice moves, so those share more.
MOVING_RAMPS = 400
MAX_ROWS = 20_000


def fit_network(matrix: np.ndarray, labels: np.ndarray, encoding: Encoding, seed: int) -> Network:
    space = _space(matrix, encoding, RAMPS)
    directions = np.array([item.direction for item in encoding.inputs])
    weights = fit_scorer(np.random.default_rng(seed), space, matrix, labels, directions)
    network = Network(space, arrays(weights))
    return replace(network, blanks=_neutral_blanks(network, matrix, encoding))


def _neutral_blanks(network: Network, matrix: np.ndarray, encoding: Encoding) -> np.ndarray:
    """`Network.blanks`, so that a blank that training seldom had counts for nothing."""
    blanks, seen = np.zeros((2, matrix.shape[1])), np.isnan(matrix).sum(axis=0)
    blanks[0] = np.nan
    splits = [s for s in blank_splits(encoding, matrix).values() if seen[s.input] < MANY_BLANKS]
    shifts = neutral_shifts(network.rough_log_odds, probe_rows(matrix), splits)
    for (position, value), shift in zip(splits, shifts, strict=True):
        # Whole grains add up exactly, so a row's score stays the same in any batch.
        blanks[:, position] = np.nan if value == KNOWN else value, round(shift / GRAIN) * GRAIN
    return blanks


def fit_advisers(model: Model, rows: pd.DataFrame, seed: int, loss: Loss = "white") -> Advisers:
    """What `countergan`, `rgd` and `csgp` advice need, from the rows that trained the model."""
    if loss not in ("white", "black"):
        raise RequestError(f"{loss!r} is not a CounteRGAN loss. Use white or black.")
    if model.with_categories_of(rows) is not model:
        raise ModelError(
            "Neural advice needs a model's whole list of categories, and an imported model "
            "does not give it. Use the exact method, or train the model here."
        )
    rng, classifier = np.random.default_rng(seed), model.classifier
    room = FeasibleRegion.measure(model, rows.iloc[rng.permutation(len(rows))[:MAX_ROWS]])
    if isinstance(classifier, Network):
        space, surrogate = classifier.space, tensors(classifier.weights)
    else:
        moving = room.free.any(axis=0) & _graded(model.encoding)
        ramps = np.where(moving, np.clip(MOVING_RAMPS // max(moving.sum(), 1), RAMPS, 100), RAMPS)
        space, surrogate = _space(room.start, model.encoding, ramps), None

    def oracle(matrix: np.ndarray) -> np.ndarray:
        return classifier.log_odds(matrix.astype(np.float32))

    reach = move_bounds(model, space, room)
    return Advisers(**fit_parts(rng, space, reach, oracle, goals(model, True), loss, surrogate))


def _space(matrix: np.ndarray, encoding: Encoding, ramps: np.ndarray | int) -> Space:
    sizes = [0 if i.categories is None else len(i.categories) + 1 for i in encoding.inputs]
    return Space.fit(matrix, _graded(encoding) * ramps, np.array(sizes))


def _graded(encoding: Encoding) -> np.ndarray:
    kinds = [encoding.features[item.feature].kind for item in encoding.inputs]
    return np.isin(kinds, ("number", "integer", "ordinal"))
