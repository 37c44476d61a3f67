"""Training the network model kind and the neural advisers for a pool."""

import numpy as np
import pandas as pd

from whyhire.advice.room import Room
from whyhire.errors import RequestError
from whyhire.model.encoding import Encoding
from whyhire.model.model import Model
from whyhire.neural.advise import goals, reach_of
from whyhire.neural.network import Network
from whyhire.neural.runtime import arrays, tensors
from whyhire.neural.space import Space
from whyhire.neural.weights import Advisers
from whyhire_training.advisers import fit_parts
from whyhire_training.countergan import Loss
from whyhire_training.scorer import fit_scorer

# Outcomes are few and noisy, while a surrogate has as many exact answers as it likes.
CLASSIFIER_RAMPS = 8
SURROGATE_RAMPS = 16
MAX_ROWS = 20_000


def fit_network(matrix: np.ndarray, labels: np.ndarray, encoding: Encoding, seed: int) -> Network:
    space = _space(matrix, encoding, CLASSIFIER_RAMPS)
    directions = np.array([encoding.features[item.feature].direction for item in encoding.inputs])
    weights = fit_scorer(np.random.default_rng(seed), space, matrix, labels, directions)
    return Network(space, arrays(weights))


def fit_advisers(model: Model, rows: pd.DataFrame, seed: int, loss: Loss = "white") -> Advisers:
    """What `countergan`, `rgd` and `csgp` advice need, from the rows that trained the model."""
    if loss not in ("white", "black"):
        raise RequestError(f"{loss!r} is not a CounteRGAN loss. Use white or black.")
    rng, classifier = np.random.default_rng(seed), model.classifier
    room = Room.measure(model, rows.iloc[rng.permutation(len(rows))[:MAX_ROWS]])
    if isinstance(classifier, Network):
        space, surrogate = classifier.space, tensors(classifier.weights)
    else:
        space, surrogate = _space(room.start, model.encoding, SURROGATE_RAMPS), None

    def oracle(matrix: np.ndarray) -> np.ndarray:
        return classifier.log_odds(matrix.astype(np.float32))

    reach = reach_of(model, space, room)
    return Advisers(**fit_parts(rng, space, reach, oracle, goals(model, True), loss, surrogate))


def _space(matrix: np.ndarray, encoding: Encoding, ramps: int) -> Space:
    features = [encoding.features[item.feature] for item in encoding.inputs]
    graded = [feature.is_numeric or feature.kind == "ordinal" for feature in features]
    sizes = [0 if i.categories is None else len(i.categories) + 1 for i in encoding.inputs]
    return Space.fit(matrix, np.array(graded), np.array(sizes), ramps)
