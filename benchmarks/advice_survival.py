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


def retrain(table, spec, seed):
    draw = table.sample(frac=1, replace=True, random_state=seed)
    return train(draw.reset_index(drop=True), spec, seed, durable=False)


def measure(name, table, spec):
    model = train(table, spec)
    retrains = [retrain(table, spec, 1000 + count) for count in range(RETRAINS[name])]
    asked = table[model.score(table) < model.threshold]
    rows, costs = [], []
    for durable in (False, True):
        advice = model.advise(asked, durable=durable)
        answers = [item for item in advice if item.changes]
        after = apply_advice(asked, advice)[[bool(item.changes) for item in advice]]
        shares = [np.mean(other.score(after) >= other.threshold) for other in retrains]
        error = 1.96 * np.std(shares, ddof=1) / np.sqrt(len(shares))
        costs.append(sum(item.cost for item in answers))
        rows.append(
            {
                "Pool": name,
                "Advice": "default" if durable else "durable=False",
                "Candidates": f"{len(answers):,}",
                "Durable": f"{np.mean([item.durable for item in answers]):.0%}",
                "Survives": f"{np.mean(shares):.1%} ± {100 * error:.1f}",
                "Estimated": f"{model.durability.survival:.1%}" if durable else "",
                "Total cost ÷ cheapest": f"{costs[-1] / costs[0]:.2f}",
            }
        )
    return rows


def main():
    pools = {name: pool for name in RETRAINS if (pool := load_pool(name))}
    rows = [row for name, pool in pools.items() for row in measure(name, *pool)]
    print_table("Advice after retraining", rows)


if __name__ == "__main__":
    main()
