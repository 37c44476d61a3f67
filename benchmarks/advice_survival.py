"""How often advice still passes after retraining, and what that costs.

Every rejected candidate who has any answer follows their advice. Each fresh retrain is a whole
`train` on a bootstrap sample of the pool, with its own seed and threshold; none was used to
calibrate the model. The interval is 95%, over the retrains. "Estimated" is the model's own figure.
"""

import numpy as np

from benchmarks.harness import load_pool, print_table
from whyhire.advice.apply import apply_advice
from whyhire_training import train

RETRAINS = {"recruitment": 60, "sample": 20, "promotion": 6}
SEEDS = {"recruitment": 5}  # models whose figures are averaged


def retrain(table, spec, seed):
    draw = table.sample(frac=1, replace=True, random_state=seed)
    return train(draw.reset_index(drop=True), spec, seed, durable=False)


def follow(model, table, retrains, durable):
    """How many are advised, the share durable, the total cost, and each retrain's passing share."""
    asked = table[model.score(table) < model.threshold]
    advice = model.advise(asked, durable=durable)
    answers = [item for item in advice if item.changes]
    after = apply_advice(asked, advice)[[bool(item.changes) for item in advice]]
    return (
        len(answers),
        np.mean([item.durable for item in answers]),
        sum(item.cost for item in answers),
        *(np.mean(other.score(after) >= other.threshold) for other in retrains),
    )


def measure(name, table, spec):
    models = [train(table, spec, seed) for seed in range(SEEDS.get(name, 1))]
    retrains = [retrain(table, spec, 1000 + count) for count in range(RETRAINS[name])]
    estimated = np.mean([model.durability.survival for model in models])
    rows, costs = [], []
    for durable in (False, True):
        found = np.array([follow(model, table, retrains, durable) for model in models])
        count, lasting, _, *shares = found.mean(axis=0)
        error = 1.96 * np.std(shares, ddof=1) / np.sqrt(len(shares))
        costs.append(found[:, 2])
        rows.append(
            {
                "Pool": name,
                "Advice": "default" if durable else "durable=False",
                "Candidates": f"{count:,.0f}",
                "Durable": f"{lasting:.0%}",
                "Survives": f"{np.mean(shares):.1%} ± {100 * error:.1f}",
                "Estimated": f"{estimated:.1%}" if durable else "",
                "Total cost ÷ cheapest": f"{np.mean(costs[-1] / costs[0]):.2f}",
            }
        )
    return rows


def main():
    pools = {name: pool for name in RETRAINS if (pool := load_pool(name))}
    rows = [row for name, pool in pools.items() for row in measure(name, *pool)]
    print_table("Advice after retraining", rows)


if __name__ == "__main__":
    main()
