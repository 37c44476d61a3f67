"""The denoising autoencoder that measures realism, and CSGP's prototypes in its code."""

import numpy as np

from whyhire.neural.layers import decode, encode
from whyhire.neural.runtime import Tensor, Tensors, tensor
from whyhire_training.neural.optimiser import Learner, batch, new_layers

STEPS = 1000
NOISE = 0.3  # in standard deviations
MAX_PROTOTYPES = 16
MIN_PER_PROTOTYPE = 10


def fit_autoencoder(rng: np.random.Generator, points: Tensor) -> Tensors:
    """Its code is at most half as wide as a point."""
    width = points.shape[1]
    learner = Learner(new_layers(rng, width, 64, min(-(-width // 2), 32), 64, width), 0.01, STEPS)
    for _ in range(STEPS):
        clean = points[batch(rng, len(points), 128)]
        noisy = clean + NOISE * tensor(rng.standard_normal(clean.shape, np.float32))
        rebuilt = decode(learner.weights, encode(learner.weights, noisy))
        learner.step((rebuilt - clean).square().sum(1).mean())
    return learner.frozen


def fit_prototypes(rng: np.random.Generator, codes: np.ndarray) -> np.ndarray:
    """The k-means centres of ten or more codes, less any with so few members as to show them."""
    centres = rng.permutation(codes)[: min(MAX_PROTOTYPES, len(codes) // MIN_PER_PROTOTYPE)]
    for _ in range(20):
        nearest = (np.square(centres).sum(1) - 2 * codes @ centres.T).argmin(1)
        large = np.flatnonzero(np.bincount(nearest) >= MIN_PER_PROTOTYPE)
        centres = np.array([codes[nearest == cluster].mean(0) for cluster in large])
    return centres
