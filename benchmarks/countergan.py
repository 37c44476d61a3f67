"""CounteRGAN beside RGD, CSGP and exact search, and beside the paper's own table.

Each pool trains a default CatBoost model and its advisers, with seed 0. `compare` then measures
each method's raw proposals, with no repair, for the rejected held-out candidates who have an
answer according to exact search. Realism is judged by an autoencoder that no method has seen, and
survival by five new bootstrap refits. Latency is from a table to checked, worded advice, on one
thread. The paper's figures are Table 1 of Nemirovsky et al., "Providing Actionable Feedback in
Hiring Marketplaces using Generative Adversarial Networks", on Hired's private data and a Tesla T4.
"""

from dataclasses import replace
from functools import partial

from benchmarks.harness import load_pool, print_table, timed
from whyhire.neural.tables import NAMES, metrics_table
from whyhire_training import train
from whyhire_training.compare_advice import compare
from whyhire_training.fitting.split import split
from whyhire_training.neural import fit_advisers

PAPER = {
    "↓ Realism": ("1.08 ± 0.02", "0.69 ± 0.02", "0.68 ± 0.02"),
    "↑ Prediction gain": ("0.42 ± 0.02", "0.07 ± 0.01", "0.08 ± 0.01"),
    "↓ Actionability": ("1.31 ± 0.03", "0.16 ± 0.02", "0.45 ± 0.02"),
    "↓ Latency (ms)": ("1,696.65 ± 2.54", "7,713.98 ± 9.82", "1.57 ± 0.02"),
    "↓ Batch latency (s)": ("1,028.17", "4,674.67", "0.03"),
}
PAPER_COLUMNS = ("Paper: RGD", "Paper: CSGP", "Paper: CounteRGAN")


def beside_paper(comparison):
    return [
        row | dict(zip(PAPER_COLUMNS, PAPER.get(row["Metric"], "---"), strict=True))
        for row in metrics_table(comparison)
    ]


def speedups(source, alone, batch):
    """How many times as long RGD and CSGP take, from the latencies of those two and CounteRGAN."""
    return {"Source": source} | {
        f"{method} ÷ CounteRGAN, {how}": f"{times[place] / times[2]:,.0f}"
        for how, times in (("one candidate", alone), ("batch", batch))
        for place, method in enumerate(("RGD", "CSGP"))
    }


def summary(pool, setting, seconds, comparison):
    gan, csgp, exact = (comparison.methods[name] for name in ("countergan", "csgp", "exact"))
    return {
        "Pool": pool,
        "Setting": setting,
        "Training (s)": f"{seconds:.0f}",
        "Valid": f"{gan.validity.mean:.1%}",
        "Cost ÷ cheapest": f"{gan.cost_ratio:.2f}" if gan.cost_ratio else "-",
        "Exact search's cost": f"{exact.cost_ratio:.2f}",
        "Realism": f"{gan.realism.mean:.2f}",
        "CSGP's realism": f"{csgp.realism.mean:.2f}",
        "Survival": f"{gan.survival.mean:.0%}" if gan.survival else "-",
    }


def main():
    alone, batch = (
        [float(cell.split()[0].replace(",", "")) for cell in PAPER[metric]]
        for metric in ("↓ Latency (ms)", "↓ Batch latency (s)")
    )
    summaries, ratios = [], [speedups("the paper", alone, batch)]
    for name in ("sample", "recruitment"):
        if not (pool := load_pool(name)):
            continue
        table, spec = pool
        plain, rows = train(table, spec), split(table, spec).train
        for loss, aims in (("white", (False, True)), ("black", (False,))):
            seconds, advisers = timed(partial(fit_advisers, plain, rows, 0, loss))
            for durable in aims:
                found = compare(replace(plain, advisers=advisers), table, durable=durable)
                setting = f"{loss}-box loss, {'durable' if durable else 'threshold'}"
                summaries.append(summary(name, setting, seconds, found))
                if loss == "white" and not durable:
                    title = f"{name}: {found.candidates} candidates, on {found.device}"
                    print_table(title, beside_paper(found))
                    ours = [found.methods[method] for method in list(NAMES)[:3]]
                    alone = [measures.latency_ms.mean for measures in ours]
                    ratios.append(speedups(name, alone, [m.batch_latency_s for m in ours]))
    print_table("CounteRGAN's raw proposals", summaries)
    print_table("Latency ratios", ratios)


if __name__ == "__main__":
    main()
