"""Exact advice beside dice-ml and treecf: validity, cost and candidates per second, on one thread.

Every method gets the same default model, the same rejected held-out candidates, the same range for
each feature and, where it takes one, the same cost. treecf cannot read CatBoost's native
categories, so the first comparison one-hot encodes them for all. It runs with and without its warm
start. DiCE runs with its defaults, and does not have to keep `max_changes`. An answer is valid if
it is within its ranges and passes on CatBoost. Shares are of the candidates who have any answer,
and cost is over the valid answers. Our times are those of `model.advise`, from a DataFrame to
checked and worded advice, after a first call. The peers' times leave out their set-up.

The last table times our search alone, with generated pools of 16 to 200 changeable features.
"""

import os
from functools import partial

import numpy as np
import pandas as pd
from scipy.special import expit

from benchmarks.advice_peers import dice_random, treecf_exact
from benchmarks.harness import load_pool, print_table, timed
from tests.advice_pools import rejected, unlimited, wide_pool
from whyhire import Spec
from whyhire.advice.apply import apply_advice
from whyhire.advice.region import FeasibleRegion
from whyhire.model.holdout import held_out
from whyhire_training import train

CANDIDATES = 100


def one_hot(table, spec):
    features = spec.model_dump()["features"]
    for name in [name for name, feature in spec.features.items() if feature.kind == "category"]:
        flags = pd.get_dummies(table[name], prefix=name)
        table = table.drop(columns=name).join(flags)
        del features[name]
        features |= {column: {"kind": "boolean"} for column in flags}
    return table, Spec.parse(spec.model_dump() | {"features": features})


def proved(advice):
    return f"{np.mean([item.status in ('optimal', 'none_exists') for item in advice]):.1%}"


def compare(title, table, spec, with_treecf):
    model = train(table, spec)
    asked = rejected(model, table[held_out(table, spec)]).head(CANDIDATES)
    room = FeasibleRegion.measure(model, asked)
    records = [
        {name: asked[name].iloc[[row]].to_numpy() for name in spec.features}
        for row in range(len(asked))
    ]
    ours = {
        "whyhire, durable=False": lambda: model.advise(asked, durable=False),
        "whyhire, durable=False, one call each": lambda: [
            model.advise(record, durable=False)[0] for record in records
        ],
        "whyhire, default": lambda: model.advise(asked),
    }
    results = {}
    for name, call in ours.items():
        seconds, advice = timed(call, repeats=5)
        matrix = model.encoding.matrix(apply_advice(asked, advice), np.float64)
        results[name] = (matrix, seconds, proved(advice))
    results["dice-ml, random"] = (*dice_random(model, table, room), "")
    if with_treecf:
        results["treecf, exact"] = (*treecf_exact(model, room, warm_start=True), "")
        results["treecf, exact, no warm start"] = (*treecf_exact(model, room, warm_start=False), "")

    best, fastest, _ = results["whyhire, durable=False"]
    answered, rows = room.moved(best), []
    for name, (matrix, seconds, proofs) in results.items():
        inside = np.isclose(room.snap(matrix), matrix, equal_nan=True).all(axis=1)
        scores = expit(model.classifier.log_odds(matrix.astype(np.float32)))  # CatBoost's own
        valid = answered & inside & (scores >= model.threshold)
        ratio = room.cost(matrix)[valid].sum() / room.cost(best)[valid].sum()
        rows.append(
            {
                "Method": name,
                "Valid": f"{valid.sum() / answered.sum():.1%}",
                "Proved": proofs,
                "Cost ÷ cheapest": f"{ratio:.2f}",
                "Candidates a second": f"{len(asked) / seconds:,.1f}",
                "Time ÷ ours": f"{seconds / fastest:,.1f}",
            }
        )
    print_table(f"{title}: {len(asked)} candidates, {answered.sum()} with an answer", rows)


def scale(name, table, spec, most):
    model = unlimited(train(table, spec, durable=False))  # so that the search meets every feature
    asked = rejected(model, table).head(most)
    model.advise(asked.head(1))
    seconds, advice = timed(partial(model.advise, asked))
    return {
        "Pool": name,
        "max_changes": spec.max_changes,
        "Candidates": f"{len(asked):,}",
        "Proved": proved(advice),
        "Gave up": sum(item.status == "not_found" for item in advice),
        "ms each": f"{1000 * seconds / len(asked):.2f}",
    }


def main():
    os.environ["OMP_NUM_THREADS"] = "1"
    if pool := load_pool("recruitment"):
        compare("Advice on recruitment.csv, one-hot", *one_hot(*pool), with_treecf=True)
    if pool := load_pool("heloc"):
        compare("Advice on heloc.csv, 16 changeable features", *pool, with_treecf=False)
    names = ("recruitment", "sample", "heloc", "promotion")
    rows = [scale(name, *pool, most=50_000) for name in names if (pool := load_pool(name))]
    for width, change, most in ((16, "any", 4), (200, "up", 4), (200, "any", 20)):
        pool = wide_pool(width, change, max_changes=most)
        rows.append(scale(f"{width} features, change = {change}", *pool, most=30))
    print_table("The cheapest advice at scale", rows)


if __name__ == "__main__":
    main()
