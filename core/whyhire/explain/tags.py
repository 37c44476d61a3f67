"""How much each tag counts, in a form that words a reason with no model loaded."""

import numpy as np

from whyhire.explain.reasons import ReasonGuide
from whyhire.peers import PeerGroup, Peers
from whyhire.scoring.scorer import Scorer


def reason_guide(model: Scorer) -> ReasonGuide:
    """A model without peers, as an imported one is, has its tags measured on its stand-in rows."""
    encoding, rows = model.encoding, model.background.rows
    noise, tags = [], {}
    for name, columns in encoding.columns.items():
        clear = [column for column in columns if not encoding.inputs[column].noise]
        if not clear:
            noise.append(name)
        elif encoding.features[name].kind == "tags":
            tags[name] = model.peers.get(name) or Peers(
                others=tag_effects(model, clear, rows, rows.mean(axis=0))
            )
    return ReasonGuide(noise=tuple(noise), tags=tags)


def tag_effects(
    model: Scorer, columns: list[int], rows: np.ndarray, shares: np.ndarray
) -> PeerGroup:
    """Some tag inputs' parts in their feature's SHAP value, on average over some rows.

    A tag that adds `effect` and that a share of the population holds is worth
    `effect * (1 - share)` when held and `-effect * share` when missing. `shares` is by input.
    """
    held, missing, trials = {}, {}, np.asfortranarray(np.vstack([rows, rows]), np.float32)
    for column in columns:
        tag, before = str(model.encoding.inputs[column].tag), trials[:, column].copy()
        trials[:, column] = np.repeat([0, 1], len(rows))
        without, with_it = model.log_odds(trials).reshape(2, -1).mean(axis=1)
        trials[:, column] = before
        held[tag] = round(float((with_it - without) * (1 - shares[column])), 4)
        missing[tag] = round(float((without - with_it) * shares[column]), 4)
    return PeerGroup(held=held, missing=missing)
