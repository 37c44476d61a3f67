"""Adding a table's new categories to an imported model's encoding.

A .cbm file keeps only hashes of its categories, so nobody can list them. A word that is new to the
encoding may still be known to the model, and so it gets a code of its own.
"""

import numpy as np

from whyhire.scoring.background import Background
from whyhire.scoring.cells import Table, column, distinct
from whyhire.scoring.encoding import Encoding


def new_words(encoding: Encoding, table: Table) -> dict[int, list[str]]:
    """For each of an imported model's category inputs, the table's words that have no code."""
    found = {}
    for position, known in encoding.words.items():
        item = encoding.inputs[position]
        if item.spellings is not None:
            values = distinct(column(table, item.feature), encoding.features[item.feature])[1]
            if words := set(map(item.spell, values)).difference(known):
                found[position] = sorted(words)
    return found


def widen(
    encoding: Encoding, background: Background, words: dict[int, list[str]]
) -> tuple[Encoding, Background]:
    inputs, features, rows = list(encoding.inputs), dict(encoding.features), background.rows.copy()
    for position, added in words.items():
        item = inputs[position]
        known = item.categories or ()
        inputs[position] = item.model_copy(update={"categories": (*known, *added)})
        rows[:, position] += np.where(rows[:, position] == len(known), len(added), 0)
        # One candidate's advice must not depend on the words that others brought.
        if features[item.feature].choices is None:
            features[item.feature] = features[item.feature].model_copy(update={"choices": known})
    wider = Encoding(features=features, inputs=tuple(inputs))
    return wider, background.model_copy(update={"rows": rows})
