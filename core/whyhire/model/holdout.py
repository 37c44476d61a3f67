"""Which rows no model ever trains on, so that any two models can be compared fairly."""

from hashlib import blake2b

import numpy as np
import pandas as pd

from whyhire.spec import Spec
from whyhire.values import fold

ONE_IN = 5


def held_out(table: pd.DataFrame, spec: Spec) -> np.ndarray:
    """A mask of about a fifth of the rows, by a hash of the id or, without ids, of the features."""
    if spec.id is not None:
        keys = map(str, table.index.tolist())
    else:
        keys = map(
            "\x1f".join, zip(*(_words(table[n]) for n in sorted(spec.features)), strict=True)
        )
    digests = b"".join(blake2b(key.encode(), digest_size=8).digest() for key in keys)
    return np.frombuffer(digests, "<u8") % ONE_IN == 0


def _words(cells: pd.Series) -> np.ndarray:
    codes, values = pd.factorize(cells)
    return np.array([*map(fold, values.tolist()), ""], object)[codes]
