"""A comparison as the paper's two tables, in words that a terminal or a page can show."""

from collections.abc import Callable

from whyhire.neural.comparison import Comparison, Estimate, Measures

NAMES = {"rgd": "RGD", "csgp": "CSGP", "countergan": "CounteRGAN", "exact": "Exact"}


def _interval(estimate: Estimate | None, form: str = ".2f") -> str:
    if estimate is None:
        return "-"
    margin = "" if estimate.margin is None else f" ± {estimate.margin:{form}}"
    return f"{estimate.mean:{form}}{margin}"


_METRICS: dict[str, Callable[[Measures], str]] = {
    "↓ Realism": lambda m: _interval(m.realism),
    "↑ Prediction gain": lambda m: _interval(m.prediction_gain),
    "↓ Actionability": lambda m: _interval(m.actionability),
    "↓ Latency (ms)": lambda m: _interval(m.latency_ms, ",.1f"),
    "↓ Batch latency (s)": lambda m: f"{m.batch_latency_s:.3f}",
    "↑ Validity": lambda m: _interval(m.validity, ".1%"),
    "↓ Sparsity": lambda m: _interval(m.sparsity),
    "↑ Survival": lambda m: _interval(m.survival, ".0%"),
    "↓ Cost ÷ cheapest": lambda m: "-" if m.cost_ratio is None else f"{m.cost_ratio:.2f}",
}


def metrics_table(comparison: Comparison) -> list[dict[str, str]]:
    """A row for each metric, keyed by column heading."""
    return [
        {"Metric": title} | {NAMES[name]: show(m) for name, m in comparison.methods.items()}
        for title, show in _METRICS.items()
    ]


def example_table(comparison: Comparison) -> list[dict[str, str]]:
    """A row for each feature that advice may change, then the score and the cost."""
    example = comparison.example
    rows = [
        {"Feature": label, "Now": example.values[name]}
        | {NAMES[method]: new.get(name, "") for method, new in example.changes.items()}
        for name, label in example.labels.items()
    ]
    score, cost = (
        {"Feature": "Score", "Now": f"{example.score:.3f}"},
        {"Feature": "Cost", "Now": ""},
    )
    for method, advice in example.advice.items():
        found = advice.cost is not None
        score[NAMES[method]] = f"{advice.score:.3f}" if found else advice.status.replace("_", " ")
        cost[NAMES[method]] = f"{advice.cost:.2f}" if found else ""
    return [*rows, score, cost]
