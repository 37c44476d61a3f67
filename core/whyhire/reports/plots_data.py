"""The data overview: each feature's distribution, and its correlation with the outcome."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import EngFormatter

from whyhire.model.model import Model
from whyhire.reports.plots_parts import code_names, plain, sampled
from whyhire.scoring.encoding import Encoding

_PANELS = 36
_ACROSS = 4
_BARS = 8
_BINS = 24
_OUTCOMES = {"Positive outcome": "#00796b", "Negative outcome": "#f4a259", "Undecided": "#b0b0b0"}


def overview(figure: Figure, model: Model, table: pd.DataFrame) -> None:
    rows, count = sampled(table, 100_000)
    encoding, matrix = model.encoding, model.encoding.matrix(rows, np.float64)
    outcomes = rows.get(model.spec.outcome.column, pd.Series(np.nan, rows.index))
    hired = outcomes.to_numpy(float, na_value=np.nan)
    groups = [hired == 1, hired == 0, np.isnan(hired)]
    links = {
        name: correlation(matrix[:, columns].sum(axis=1), hired, columns[0] in encoding.words)
        for name, columns in encoding.columns.items()
        if columns
    }
    shown = sorted(links, key=lambda name: -abs(np.nan_to_num(links[name])))[:_PANELS]
    down = -(-len(shown) // _ACROSS)
    figure.set_size_inches(13, 2.1 * down + 1)
    figure.set_layout_engine("constrained")
    for place, name in enumerate(shown, 1):
        axes, values = figure.add_subplot(down, _ACROSS, place), matrix[:, encoding.columns[name]]
        _distribution(axes, encoding, name, values, groups)
        symbol = {"category": "V", "tags": "r (how many)"}.get(encoding.features[name].kind, "r")
        notes = [] if np.isnan(links[name]) else [f"{symbol} = {links[name]:z.2f}"]
        if unknown := np.isnan(values).mean():
            notes.append(f"{unknown:.1%} unknown")
        title = f"{plain(model.spec.label(name), 32)}\n{', '.join(notes)}"
        axes.set_title(title, loc="left", fontsize=10)
        axes.tick_params(labelsize=8)
        axes.spines[["top", "right"]].set_visible(False)
    present = zip(_OUTCOMES.items(), groups, strict=True)
    keys = [Patch(color=colour, label=label) for (label, colour), rows in present if rows.any()]
    figure.legend(handles=keys, loc="outside lower center", ncols=3, frameon=False)
    figure.suptitle(
        f"{len(shown)} of {len(encoding.features)} features over {count}, "
        "by strength of correlation with the outcome\n"
        "r: Pearson's correlation. V: Cramér's V, for categories. Bars count candidates."
    )


def correlation(values: np.ndarray, outcomes: np.ndarray, is_category: bool) -> float:
    """Pearson's r, or Cramér's V for a category. NaN where either side does not vary."""
    known = np.isfinite(values) & np.isfinite(outcomes)
    values, outcomes = values[known], outcomes[known]
    if not known.any() or not np.ptp(values) or not np.ptp(outcomes):
        return np.nan
    if is_category:
        # With two outcomes, V is the spread of the categories' rates over the outcomes' spread.
        rates = pd.Series(outcomes).groupby(values).transform("mean")
        return float(rates.std(ddof=0) / outcomes.std())
    return float(np.corrcoef(values, outcomes)[0, 1])


def _distribution(
    axes: Axes, encoding: Encoding, name: str, values: np.ndarray, groups: list[np.ndarray]
) -> None:
    kind, words = encoding.features[name].kind, code_names(encoding, name)
    if kind == "tags":
        words = [str(encoding.inputs[column].tag) for column in encoding.columns[name]]
        counts = np.array([values[rows].sum(axis=0) for rows in groups])
    elif words:
        edges = np.arange(len(words) + 1) - 0.5
        counts = np.array([np.histogram(values[rows], edges)[0] for rows in groups])
    else:
        _histogram(axes, values[:, 0], groups)
        return
    order = np.arange(len(words))
    if kind in ("category", "tags"):
        totals = counts.sum(axis=0)
        order = np.argsort(-totals, kind="stable")[: min(_BARS, np.count_nonzero(totals))]
        if hidden := np.count_nonzero(totals) - len(order):
            axes.set_xlabel(f"{hidden} more not shown", fontsize=8)
    lefts = counts.cumsum(axis=0) - counts
    for sizes, left, colour in zip(counts, lefts, _OUTCOMES.values(), strict=True):
        axes.barh(range(len(order)), sizes[order], left=left[order], color=colour)
    axes.set_yticks(range(len(order)), [plain(words[code], 16) for code in order])
    axes.invert_yaxis()


def _histogram(axes: Axes, values: np.ndarray, groups: list[np.ndarray]) -> None:
    known = np.isfinite(values)
    levels = np.unique(values[known])
    if not len(levels):
        return
    # Bins span a whole number of the data's steps, or stepped values would draw a comb.
    span, step = np.ptp(levels), np.diff(levels).min() if len(levels) > 1 else 1.0
    width = step * np.ceil((span + step) / step / _BINS)
    edges = levels[0] - step / 2 + width * np.arange((span + step / 2) // width + 2)
    parts = [values[known & rows] for rows in groups]
    axes.hist(parts, edges.tolist(), stacked=True, color=list(_OUTCOMES.values()))
    axes.locator_params(axis="x", nbins=5, integer=step >= 1)
    if np.abs(levels).max() >= 10_000:
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
