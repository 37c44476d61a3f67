"""The pictures of SHAP values. Each function draws on pyplot's current figure."""

import numpy as np
import pandas as pd
import shap
from matplotlib.figure import Figure

from whyhire.errors import RequestError
from whyhire.model.model import Model
from whyhire.reports.plots_parts import code_names, plain, sampled

_SHOWN = 15
_CATEGORIES = 20
_EFFECT = "SHAP value (log-odds)"
_MEAN_EFFECT = "Mean |SHAP value| (log-odds)"


def beeswarm(figure: Figure, model: Model, table: pd.DataFrame) -> None:
    values, note = _explained(model, table, 2000)
    kinds = np.array([feature.kind for feature in model.encoding.features.values()])
    values.data[:, kinds == "category"] = np.nan
    values.display_data = None
    shap.plots.beeswarm(
        values, max_display=_SHOWN, s=10, group_remaining_features=False, show=False
    )
    figure.axes[0].set_xlabel(f"{_EFFECT}. Grey: a category or an unknown value")
    _title(figure, "How the main features move the score", note)


def bar(figure: Figure, model: Model, table: pd.DataFrame) -> None:
    values, note = _explained(model, table, 50_000)
    _bars(figure, np.abs(values.values).mean(axis=0), values.feature_names, _MEAN_EFFECT)
    _title(figure, "Which features matter most", note)


def local_bar(figure: Figure, model: Model, table: pd.DataFrame) -> None:
    values, note = _candidate(model, table)
    # Given the values as data, shap would strip their trailing zeros and show 50 as 5.
    names = map("{} = {}".format, values.display_data, values.feature_names)
    _bars(figure, values.values, list(names), _EFFECT)
    _title(figure, "What counted for and against", note)


def waterfall(figure: Figure, model: Model, table: pd.DataFrame) -> None:
    values, note = _candidate(model, table)
    shap.plots.waterfall(values, max_display=_SHOWN, show=False)
    _title(figure, "From the average to this candidate, in log-odds", note)


def dependence(figure: Figure, model: Model, table: pd.DataFrame, feature: str | None) -> None:
    values, note = _explained(model, table, 2000)
    names = list(model.encoding.features)
    at = names.index(feature) if feature else int(np.abs(values.values).mean(axis=0).argmax())
    x, effects, label = values.data[:, at], values.values[:, at], values.feature_names[at]
    words = code_names(model.encoding, names[at])
    if model.encoding.features[names[at]].kind == "category":
        x, words = _by_effect(x, effects, words or [])
    elif model.encoding.features[names[at]].kind == "tags":
        label += " (how many)"
    if words and np.isnan(x).any():
        x, words = np.nan_to_num(x, nan=len(words)), [*words, "not given"]
    figure.set_size_inches(8, 5)
    axes = figure.subplots()
    if np.isnan(x).all():
        raise RequestError(f"No candidate here has a value for {names[at]!r}. Choose another.")
    points = shap.Explanation(effects, data=x, feature_names=label)
    jitter = 0.6 if words else "auto"
    shap.plots.scatter(points, hist=not words, x_jitter=jitter, alpha=0.5, ax=axes, show=False)
    axes.axhline(0, color="#888888", linewidth=0.6, zorder=0)
    axes.set_ylabel(_EFFECT)
    if words:
        axes.set_xticks(range(len(words)), [plain(word, 24) for word in words])
        if sum(map(len, words)) > 50:
            for tick in axes.get_xticklabels():
                tick.set(rotation=40, ha="right")
        axes.set_xlim(-0.6, len(words) - 0.4)
    if np.isnan(x).any():
        note += ". Ticks at the left edge: value unknown"
    _title(figure, f"How the effect of {values.feature_names[at]} depends on its value", note)


def importance(figure: Figure, model: Model, table: pd.DataFrame) -> None:
    values, note = _explained(model, table, 50_000)
    effects = np.abs(values.values).mean(axis=0)
    panels = [(effects, _MEAN_EFFECT, "%.2f", "#ff0051")]
    if model.kind == "catboost":
        panels.append((model.trees.importance(), "CatBoost's importance (%)", "%.1f", "#008bfb"))
    top = np.argsort(-effects, kind="stable")[:_SHOWN][::-1]
    figure.set_size_inches(4.5 * len(panels), 0.35 * len(top) + 1.2)
    row = figure.subplots(1, len(panels), sharey=True, squeeze=False)[0]
    for axes, (sizes, label, digits, colour) in zip(row, panels, strict=True):
        bars = axes.barh(range(len(top)), sizes[top], color=colour)
        axes.bar_label(bars, fmt=digits, padding=3)
        axes.set_yticks(range(len(top)), [values.feature_names[i] for i in top])
        axes.set_xlabel(label)
        axes.margins(x=0.15)
        axes.spines[["top", "right"]].set_visible(False)
    _title(figure, f"The {len(top)} most important of {len(effects)} features", note)


def _explained(model: Model, table: pd.DataFrame, most: int) -> tuple[shap.Explanation, str]:
    rows, count = sampled(table, most if model.tabular else 200)
    why = model.explain(rows)
    values = why.to_shap()
    values.feature_names = [plain(name) for name in values.feature_names]
    if model.with_categories_of(rows) is not model:  # show the rare categories as one
        for at, columns in enumerate(model.encoding.columns.values()):
            if columns and (words := model.encoding.words.get(columns[0])) is not None:
                values.data[:, at] = np.minimum(values.data[:, at], len(words) - 1)
    return values, f"{'Exact' if why.exact else 'Estimated'} SHAP values of {count}"


def _candidate(model: Model, table: pd.DataFrame) -> tuple[shap.Explanation, str]:
    why = model.explain(table)
    values = why.to_shap()
    one = shap.Explanation(
        values.values[0],
        base_values=why.base_value,
        data=values.data[0],
        display_data=np.array([plain(text, 32) for text in values.display_data[0]], object),
        feature_names=[plain(name) for name in values.feature_names],
    )
    score = f"score {100 * why.scores[0]:.1f}, threshold {100 * model.threshold:.1f}"
    method = "Exact" if why.exact else "Estimated"
    return one, f"Candidate {plain(str(table.index[0]))}: {score}. {method} SHAP values"


def _bars(figure: Figure, sizes: np.ndarray, names: list[str], label: str) -> None:
    shap.plots.bar(shap.Explanation(sizes, feature_names=names), max_display=_SHOWN, show=False)
    figure.axes[0].set_xlabel(label)


def _by_effect(
    codes: np.ndarray, effects: np.ndarray, words: list[str]
) -> tuple[np.ndarray, list[str]]:
    """The commonest categories in order of their mean effect, and the rest as the last word."""
    rest = len(words) - 1
    common = pd.Series(codes).value_counts().index[:_CATEGORIES]
    codes = np.where(np.isin(codes, common), codes, rest).astype(int)
    order = pd.Series(effects).groupby(codes).mean().sort_values().index
    return order.get_indexer(codes).astype(float), [words[code] for code in order]


def _title(figure: Figure, title: str, note: str) -> None:
    figure.axes[0].set_title(f"{title}\n{note}", loc="left", fontsize=11, pad=14)
