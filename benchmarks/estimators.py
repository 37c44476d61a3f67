"""Kernel and sampling SHAP against the exact values, and against `shap.KernelExplainer`.

All methods explain the same rows of the 33-feature sample, with the same model and the same 100
background rows, on one thread. The error is the root mean square difference from the exact values,
in log-odds. shap runs with its default number of coalitions, both with its default choice of ten
features and with all of them, which is more accurate. It is timed with CatBoost's `predict` and
with whyhire's faster scorer, to tell the gain of the design from that of the scorer.

The second table gives the error with no background given, when the estimators use the model's
stand-in rows and the exact values use the whole training population.
"""

import os
from functools import partial

import numpy as np
import shap
from threadpoolctl import threadpool_limits

from benchmarks.harness import load_pool, print_table, timed
from whyhire_training import train

ROWS = 20


def rms(values):
    return f"{np.sqrt(np.mean(values**2)):.4f}"


def kernel_explainer(model, rows, background, score, **options):
    """shap's values, with one column for each feature, so that the tags are one player."""
    both = np.vstack([model.encoding.matrix(rows), model.encoding.matrix(background)])
    (tags,) = (columns for columns in model.encoding.columns.values() if len(columns) > 1)
    bits, at = 1 << np.arange(len(tags)), tags[0]
    packed = np.hstack([both[:, :at], both[:, tags] @ bits[:, None], both[:, tags[-1] + 1 :]])

    def predict(cells):
        flags = (cells[:, [at]].astype(np.int32) & bits.astype(np.int32)) > 0
        return score(np.hstack([cells[:, :at], flags, cells[:, at + 1 :]]))

    packed = packed.astype(np.float32)
    np.random.seed(0)
    explainer = shap.KernelExplainer(predict, packed[len(rows) :])
    return explainer.shap_values(packed[: len(rows)], silent=True, **options)


def against_shap(model, table):
    rows, background = table[:ROWS], table[ROWS:].sample(100, random_state=0)
    exact = model.explain(rows, background=background).values
    peer = partial(kernel_explainer, model, rows, background)
    catboost, forest = model.trees.log_odds, model.trees.forest.log_odds
    calls = {
        "shap, defaults": partial(peer, catboost),
        "shap, all features": partial(peer, catboost, l1_reg=False),
        "shap, all features, whyhire's scorer": partial(peer, forest, l1_reg=False),
        "whyhire kernel": partial(model.explain, rows, "kernel", background),
        "whyhire sampling": partial(model.explain, rows, "sampling", background),
    }
    lines = []
    for name, call in calls.items():
        seconds, found = timed(call)
        ours = not isinstance(found, np.ndarray)
        lines.append(
            {
                "Method": name,
                "ms a row": f"{1e3 * seconds / ROWS:.1f}",
                "Error": rms((found.values if ours else found) - exact),
                "Its own estimate": rms(found.error) if ours and found.error is not None else "-",
            }
        )
    print_table(f"Estimators at 33 features (the values' own size is {rms(exact)})", lines)


def with_stand_ins(name, model, table):
    rows = table.sample(200, random_state=0)
    exact = model.explain(rows).values
    random_rows = table.sample(100, random_state=1)
    return {
        "Data": name,
        "Values' own size": rms(exact),
        "Kernel": rms(model.explain(rows, "kernel").values - exact),
        "Sampling": rms(model.explain(rows, "sampling").values - exact),
        "Exact, 100 random rows": rms(model.explain(rows, background=random_rows).values - exact),
    }


def main():
    lines = []
    os.environ["OMP_NUM_THREADS"] = "1"
    for name in ("sample", "recruitment", "promotion"):
        if pool := load_pool(name):
            model = train(*pool, iterations=300, depth=6, durable=False)
            if name == "sample":
                with threadpool_limits(1):
                    against_shap(model, pool[0])
            lines.append(with_stand_ins(name, model, pool[0]))
    print_table("Error against the training population's exact values", lines)


if __name__ == "__main__":
    main()
