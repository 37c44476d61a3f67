"""Narrowing each row's moves to what comparable accepted candidates have."""

from collections.abc import Iterator

import numpy as np

from whyhire.advice.rules import Rules
from whyhire.peers import PeerGroup, Peers
from whyhire.scoring.cells import Cells, distinct
from whyhire.scoring.scorer import Scorer
from whyhire.values import fold


def apply_offers(
    model: Scorer, rules: Rules, cells: Cells, low: np.ndarray, high: np.ndarray
) -> dict[int, np.ndarray]:
    """Narrow `low` and `high` (rows, inputs) in place.

    Returns, for each changeable category input, a mask (rows, codes) of the codes on offer.
    """
    encoding = model.encoding
    offered = {}
    for column, words in rules.words.items():
        offered[column] = np.zeros((cells.rows, len(encoding.words[column])), bool)
        offered[column][:, list(words)] = True
    for name, peers in model.peers.items():
        if encoding.features[name].change == "fixed":
            continue
        for group, rows in _members(model, peers, cells):
            add, remove = set(map(fold, group.add)), set(map(fold, group.remove))
            for column in encoding.columns[name]:
                if (tag := encoding.inputs[column].tag) is not None:
                    if fold(tag) not in add:
                        high[rows, column] = 0
                    if fold(tag) not in remove:
                        low[rows, column] = 1
                elif column in offered:
                    absent = [c for c, word in rules.words[column].items() if fold(word) not in add]
                    offered[column][rows[:, None], absent] = False
                elif group.span is not None:
                    low[rows, column] = np.maximum(low[rows, column], group.span[0])
                    if encoding.features[name].change == "any":
                        high[rows, column] = np.minimum(high[rows, column], group.span[1])
    return offered


def _members(model: Scorer, peers: Peers, cells: Cells) -> Iterator[tuple[PeerGroup, np.ndarray]]:
    if peers.by is None:
        yield peers.others, np.arange(cells.rows)
        return
    codes, values = distinct(cells.columns[peers.by], model.encoding.features[peers.by])
    for code in np.unique(codes).tolist():
        yield peers.group(values[code]), np.flatnonzero(codes == code)
