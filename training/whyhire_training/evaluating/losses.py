"""Log loss, row by row, for paired comparisons."""

import numpy as np


def row_losses(scores: np.ndarray, labels: np.ndarray) -> np.ndarray:
    return -np.log(np.maximum(np.where(labels, scores, 1 - scores), 1e-15))
