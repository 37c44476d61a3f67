"""Exact SHAP against its fastest peers, and against the price of a prediction.

Every contender gets the same model, rows and cores; set OMP_NUM_THREADS to use fewer. The model is
the one that validation chooses, or has 300 trees of a given depth, before the levels for blanks.
whyhire starts from the table as `read_table` gives it, so its time includes encoding. CatBoost's
`predict` gets the encoded DataFrame and its `UsePreCalc` SHAP a ready Pool, so theirs do not. The
public tables are resampled to size, and the sample is generated afresh. woodelf refuses categorical
splits, so it runs on the recruitment data with the strategy read as a number.

The peers build their tables in every call, and whyhire once for each model. "First call" therefore
times a model just read from its bundle, with the numba kernels already loaded.
"""

import contextlib
import io
from functools import partial

import numpy as np
from catboost import Pool

from benchmarks.harness import load_pool, print_table, timed
from whyhire import Spec
from whyhire.model import bundle
from whyhire.sample import sample_table
from whyhire.threads import thread_count
from whyhire_training import train

ROWS = 100_000
CASES = [
    ("recruitment", None),
    ("promotion", None),
    ("sample", None),
    ("recruitment", 6),
    ("promotion", 6),
    ("sample", 6),
    ("recruitment, numbers only", 6),
    ("recruitment", 4),
    ("sample", 4),
    ("recruitment", 8),
    ("sample", 8),
]


def load(name):
    pool = load_pool(name.partition(",")[0])
    if pool and name.endswith("numbers only"):
        table, data = pool[0], pool[1].model_dump()
        data["features"]["RecruitmentStrategy"] = {"kind": "integer"}
        return table.astype({"RecruitmentStrategy": float}), Spec.parse(data)
    return pool


def many(name, table, rows):
    if name == "sample":
        return sample_table(rows, seed=1)
    return table.sample(rows, replace=True, random_state=0)


def pre_calc(model, pool):
    return model.catboost.get_feature_importance(
        pool, type="ShapValues", shap_mode="UsePreCalc", thread_count=thread_count()
    )


def woodelf_seconds(model, table, frame):
    if model.encoding.words:
        return None
    try:
        from woodelf import WoodelfExplainer
    except ImportError:
        print("Skipped woodelf: install whyhire[bench].")
        return None
    background = model.encode(table).reset_index(drop=True)
    frame = frame.reset_index(drop=True)
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        WoodelfExplainer(model.catboost, background).shap_values(frame[:10])
        return timed(lambda: WoodelfExplainer(model.catboost, background).shap_values(frame))[0]


def batch(name, model, table):
    rows = many(name, table, ROWS)
    frame = model.encode(rows)
    model.explain(rows[:1])
    first, _ = timed(partial(bundle.from_bytes(bundle.to_bytes(model)).explain, rows))
    ours, why = timed(lambda: model.explain(rows), 9)
    predict = partial(model.catboost.predict, frame, "RawFormulaVal", thread_count=thread_count())
    floor, raw = timed(predict, 9)
    assert np.abs(why.base_value + why.values.sum(axis=1) - raw).max() < 1e-5
    peer, _ = timed(partial(pre_calc, model, Pool(frame, cat_features=list(model.encoding.words))))
    woodelf = woodelf_seconds(model, table, frame)
    fastest = min(peer, woodelf or peer)
    return {
        "whyhire": f"{ROWS / ours:,.0f}",
        "UsePreCalc": f"{ROWS / peer:,.0f}",
        "woodelf": f"{ROWS / woodelf:,.0f}" if woodelf else "-",
        "predict": f"{ROWS / floor:,.0f}",
        "Times the faster peer": f"{fastest / ours:.0f}",
        "On the first call": f"{fastest / first:.0f}",
        "Time over predict's": f"{ours / floor:.2f}",
    }


def single(model, table):
    row = table[:1]
    frame = model.encode(row)
    arrays = {
        name: row[name].to_numpy(object if row[name].dtype == "str" else float, na_value=np.nan)
        for name in model.spec.features
    }
    pool = Pool(frame, cat_features=list(model.encoding.words))
    calls = {
        "whyhire, DataFrame": (lambda: model.explain(row), 200),
        "whyhire, dict of arrays": (lambda: model.explain(arrays), 200),
        "predict": (lambda: model.catboost.predict(frame, thread_count=1), 200),
        "CatBoost SHAP": (lambda: model.catboost.get_feature_importance(pool, "ShapValues"), 3),
    }
    return {name: f"{1e3 * timed(*call)[0]:.3f}" for name, call in calls.items()}


def growth(name, model, table):
    """Each size's median, taken in turn so that both meet the same cache and the same load."""
    large = many(name, table, 10 * ROWS)
    parts = [large[start : start + ROWS] for start in range(0, len(large), ROWS)]
    rounds = [
        [timed(partial(model.explain, rows))[0] for rows in (part, large)] for part in parts[:7]
    ]
    small, big = np.median(rounds, axis=0)
    return {
        "100,000 rows": f"{1e3 * small:.1f}",
        "1,000,000 rows": f"{1e3 * big:.1f}",
        "Ratio": f"{big / small:.1f}",
    }


def main(cases=CASES):
    batches, singles, growths = [], [], []
    for name, depth in cases:
        if pool := load(name):
            table, case = pool[0], {"Data": name, "Depth": depth or "chosen"}
            model = train(*pool, depth=depth, iterations=depth and 300, durable=False)
            batches.append(case | batch(name, model, table))
            singles.append(case | single(model, table))
            if depth == 6 and "," not in name:
                growths.append(case | growth(name, model, table))
    print_table(f"Exact SHAP, rows a second on {ROWS:,} rows, {thread_count()} threads", batches)
    print_table("One row, milliseconds", singles)
    print_table("Ten times the rows, milliseconds", growths)


if __name__ == "__main__":
    main()
