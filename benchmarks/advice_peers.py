"""dice-ml and treecf on one of our models, with the same limits and costs as our own search.

Each function returns one row of inputs for each row of the room, unchanged where the peer found
nothing, and the seconds that the peer's own calls took. Setting a peer up is not timed.
"""

import contextlib
import io
import warnings

import numpy as np
import pandas as pd
from scipy.special import expit

from benchmarks.harness import timed

UNKNOWN = -999  # DiCE takes no NaN


def _ranges(room, row, names):
    low, high = np.fmin(room.start, room.low)[row], np.fmax(room.start, room.high)[row]
    return {names[i]: [low[i], high[i]] for i in np.flatnonzero(room.free[row])}


class _Classifier:
    def __init__(self, model):
        self.model = model

    def predict_proba(self, frame):
        matrix = np.asarray(frame, np.float32)
        scores = expit(self.model.classifier.log_odds(np.where(matrix == UNKNOWN, np.nan, matrix)))
        return np.column_stack([1 - scores, scores])


def dice_random(model, table, room):
    import dice_ml
    from raiutils.exceptions import UserConfigValidationException

    names = [item.name for item in model.encoding.inputs]
    history = pd.DataFrame(model.encoding.matrix(table, np.float64), columns=names).fillna(UNKNOWN)
    history = history.astype({name: int for name in names if not (history[name] % 1).any()})
    queries = pd.DataFrame(room.start, columns=names).fillna(UNKNOWN).astype(history.dtypes)
    history["outcome"] = (model.score(table) >= model.threshold).astype(int)
    data = dice_ml.Data(dataframe=history, continuous_features=names, outcome_name="outcome")
    dice = dice_ml.Dice(data, dice_ml.Model(_Classifier(model), backend="sklearn"), "random")
    matrix = room.start.copy()

    def solve(row, ranges):
        with contextlib.suppress(UserConfigValidationException):  # its word for "none found"
            result = dice.generate_counterfactuals(
                queries.iloc[[row]],
                total_CFs=1,
                desired_class=1,
                features_to_vary=list(ranges),
                permitted_range=ranges,
                stopping_threshold=model.threshold,
                random_seed=0,
            ).cf_examples_list[0]
            found = result.final_cfs_df_sparse[names].to_numpy(float)[0]
            matrix[row] = np.where(room.free[row], found, room.start[row])

    calls = [(row, _ranges(room, row, names)) for row in range(len(matrix))]
    chatter = io.StringIO()
    with contextlib.redirect_stdout(chatter), contextlib.redirect_stderr(chatter):
        seconds, _ = timed(lambda: [solve(*call) for call in calls])
    return matrix, seconds


def treecf_exact(model, room, warm_start):
    import treecf

    names = [item.name for item in model.encoding.inputs]
    target = treecf.Target.probability(op=">=", value=model.threshold)
    matrix, seconds, parsed = room.start.copy(), 0.0, model.catboost
    for row, start in enumerate(room.start):
        ranges = _ranges(room, row, names)
        explainer = treecf.Explainer(
            parsed,
            constraints=[
                treecf.Range(name, *ranges[name]) if name in ranges else treecf.Freeze(name)
                for name in names
            ],
            normalizers=1 / room.rules.weight,
            value_policy=dict.fromkeys(ranges, "integer"),
        )
        parsed = explainer.ir
        with warnings.catch_warnings(action="ignore"):
            took, result = timed(
                lambda e=explainer, x=start: e.explain(
                    x, target, backend="exact", seed=0, warm_start=warm_start
                )
            )
        seconds += took
        matrix[row] = getattr(result, "x_cf", start)
    return matrix, seconds
