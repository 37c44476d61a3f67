"""Trained models beside their peers: accuracy, training time, blanks and pure noise.

Accuracy is the AUC on the held-out fifth, averaged over splits, and for a generated pool on 8,000
new rows. The peers train on the same rows. The logistic regression is scikit-learn's, on scaled
numbers, indicators of blanks and one-hot categories. LightGBM runs with its defaults, and with 200
trees of 8 leaves at a rate of 0.05, both free and under the spec's monotone constraints.

Time is CPU seconds, the least of up to three runs: all of `train`, against a default
`CatBoostClassifier().fit` on the same training rows, with the categories declared.
"""

import time
import warnings

import numpy as np
import pandas as pd
from catboost import CatBoostClassifier
from lightgbm import LGBMClassifier
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_breast_cancer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from benchmarks.explain import load
from benchmarks.harness import DATA, load_pool, print_table
from benchmarks.model_pools import TRUTHS, changeable_pool, generated_pool
from whyhire import read_table
from whyhire.intake.draft import draft_spec
from whyhire_training import train
from whyhire_training.fitting.split import split
from whyhire_training.gate import judge

SPLITS = {
    "sample": 10,
    "recruitment": 20,
    "utrecht": 20,
    "callbacks": 20,
    "heloc": 5,
    "promotion": 3,
}
DRAFTED = {"placement.csv": "status", "as-saved/semicolons.csv": "status_rekrut"}
FIRST_SEED = 100
NEW_ROWS = 8000
SMALL_TREES = {"num_leaves": 8, "learning_rate": 0.05, "n_estimators": 200}


def resplit(table, spec, seed):
    """The pool under other ids, which hold out another fifth."""
    ids = pd.Index([f"{seed}-{row}" for row in range(len(table))], name="split id")
    return table.set_axis(ids), spec.model_copy(update={"id": ids.name})


def drafted(source, outcome):
    spec = draft_spec(source, outcome).spec
    return read_table(source, spec), spec


def real_pools():
    for name, splits in SPLITS.items():
        if pool := load_pool(name):
            yield name, pool, splits
    for file, outcome in DRAFTED.items():
        if (DATA / file).exists():
            yield (DATA / file).stem, drafted(DATA / file, outcome), 20 if "place" in file else 5
        else:
            print(f"Skipped {file}: it is absent. Set WHYHIRE_DATA to its folder.")
    cancer = load_breast_cancer(as_frame=True).frame.to_csv(index=False).encode()
    yield "breast cancer", drafted(cancer, "target"), 20


def aucs(table, spec, new=None):
    model, rows = train(table, spec, durable=False), split(table, spec)
    test = rows.test if new is None else new
    labels, encoding = test[spec.outcome.column].to_numpy(bool), model.encoding
    known, unseen, words = encoding.matrix(rows.train), encoding.matrix(test), list(encoding.words)
    numbers = make_pipeline(SimpleImputer(strategy="median", add_indicator=True), StandardScaler())
    columns = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore"), words), remainder=numbers
    )
    linear = make_pipeline(columns, LogisticRegression(max_iter=2000)).fit(known, rows.train_labels)
    directions = [spec.features[item.feature].direction for item in encoding.inputs]
    boosted = (
        LGBMClassifier(verbose=-1, n_jobs=1, **options).fit(
            known, rows.train_labels, categorical_feature=words
        )
        for options in ({}, SMALL_TREES, SMALL_TREES | {"monotone_constraints": directions})
    )
    scores = [model.score(test), *(peer.predict_proba(unseen)[:, 1] for peer in (linear, *boosted))]
    return [roc_auc_score(labels, own) for own in scores]


def accuracy_line(name, runs):
    ours, *peers = means = np.mean(runs, axis=0)
    gaps = np.array(runs)[:, 0] - np.array(runs)[:, 1 + np.argmax(peers)]
    titles = ("whyhire", "Logistic", "LightGBM", "8 leaves", "8 leaves, monotone")
    return (
        {"Data": name, "Splits": len(runs)}
        | {title: f"{mean:.3f}" for title, mean in zip(titles, means, strict=True)}
        | {"Less the best": f"{ours - max(peers):+.4f} ± {gaps.std(ddof=1) / len(gaps) ** 0.5:.4f}"}
    )


def accuracy():
    for name, pool, splits in real_pools():
        yield accuracy_line(name, [aucs(*resplit(*pool, seed)) for seed in range(splits)])
    for name, (_, rows, *_) in TRUTHS.items():
        pools = (generated_pool(name, FIRST_SEED + seed, rows + NEW_ROWS) for seed in range(8))
        yield accuracy_line(name, [aucs(t[:rows], spec, t[rows:]) for t, spec in pools])


def cpu_seconds(call):
    times = []
    while len(times) < 3 and sum(times) < 5:
        start = time.process_time()
        call()
        times.append(time.process_time() - start)
    return min(times)


def cost_line(name, table, spec):
    model, rows = train(table, spec), split(table, spec)
    frame, words = model.encode(rows.train), list(model.encoding.words)
    peer = CatBoostClassifier(verbose=False, allow_writing_files=False, cat_features=words)
    ours = cpu_seconds(lambda: train(table, spec))
    theirs = cpu_seconds(lambda: peer.fit(frame, rows.train_labels.astype(int)))
    before = model.explain(table).log_odds
    shifts = [
        abs((model.explain(table.assign(**{column: None})).log_odds - before).mean())
        for column in spec.features
        if table[column].notna().all()
    ]
    return {
        "Data": name,
        "Chosen": f"{model.recipe.iterations} trees of depth {model.recipe.depth}",
        "Regression": model.recipe.linear,
        "`train`, s": f"{ours:.2f}",
        "CatBoost, s": f"{theirs:.2f}",
        "Ratio": f"{ours / theirs:.2f}",
        "Largest move from a blank": f"{max(shifts):.3f}" if shifts else "-",
    }


def costs():
    for name in (*SPLITS, "recruitment, numbers only"):
        if pool := load(name):
            yield cost_line(name, *pool)
    for name in ("linear, small", "offices differ"):
        yield cost_line(name, *generated_pool(name, FIRST_SEED))
    yield cost_line("30 numbers that may change", *changeable_pool(30, FIRST_SEED))


def goes_live(table, spec):
    return judge(train(table, spec, durable=False), None, [], table).promote


def shuffled(table, spec, seed):
    outcomes = table[spec.outcome.column].array
    order = np.random.default_rng(seed).permutation(len(table))
    return table.assign(**{spec.outcome.column: outcomes[order]}), spec


def noise():
    trials = (("recruitment", shuffled, 100), ("callbacks", resplit, 20))
    pools = [(name, load_pool(name), vary, count) for name, vary, count in trials]
    pools.append(("linear, small", generated_pool("linear, small"), shuffled, 100))
    for name, pool, vary, count in pools:
        if pool:
            live = sum(goes_live(*vary(*pool, seed)) for seed in range(count))
            outcomes = "shuffled" if vary is shuffled else "real"
            yield {"Data": name, "Outcomes": outcomes, "Pools": count, "Went live": live}


def main():
    warnings.filterwarnings("ignore", "X does not have valid feature names")
    print_table("Held-out AUC, with the gap's standard error", list(accuracy()))
    print_table("Training time, and blanking a feature that training always had", list(costs()))
    print_table("First models at the gate", list(noise()))


if __name__ == "__main__":
    main()
