"""Pictures of a model's explanations and data, as SVG or PNG.

Importing this module is cheap: matplotlib and shap load with the first picture.
"""

import io
import threading
import warnings
from importlib import import_module
from typing import TYPE_CHECKING

from whyhire.errors import RequestError

if TYPE_CHECKING:
    import pandas as pd

    from whyhire.model.model import Model

KINDS = ("beeswarm", "bar", "local_bar", "dependence", "waterfall", "importance", "overview")
LOCAL_KINDS = ("local_bar", "waterfall")
MEDIA_TYPES = {"svg": "image/svg+xml", "png": "image/png"}

# The salt fixes the SVG's ids. Text stays text, so a browser can show any script.
_STYLE = {"svg.hashsalt": "whyhire", "svg.fonttype": "none"}
_drawing = threading.Lock()  # shap draws through pyplot and numpy's global generator


def check_plot(kind: str, format: str) -> None:
    if kind not in KINDS:
        raise RequestError(f"{kind!r} is not a kind of plot. Use {', '.join(KINDS)}.")
    if format not in MEDIA_TYPES:
        raise RequestError(f"{format!r} is not a picture format. Use svg or png.")


def draw(
    kind: str,
    model: "Model",
    table: "pd.DataFrame",
    *,
    row: str | int | None = None,
    feature: str | None = None,
    format: str = "svg",
) -> bytes:
    """One picture. The same arguments give the same bytes.

    `local_bar` and `waterfall` show one `row`: an id as text, or a position as an int. `dependence`
    shows one `feature`, by default the most important.
    """
    check_plot(kind, format)
    if table.empty:
        raise RequestError("There are no candidates to plot.")
    if feature is not None and feature not in model.encoding.features:
        known = ", ".join(model.encoding.features)
        raise RequestError(f"The model has no feature {feature!r}. Use one of {known}.")
    if kind in LOCAL_KINDS:
        table = _one_row(table, row)
    np, plt = import_module("numpy"), import_module("matplotlib.pyplot")
    module = import_module(f"whyhire.reports.plots_{'data' if kind == 'overview' else 'shap'}")
    options = {"feature": feature} if kind == "dependence" else {}
    picture = io.BytesIO()
    with _drawing, plt.ioff(), plt.style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|The NumPy global RNG|All-NaN")
        state, figure = np.random.get_state(), plt.figure()
        try:
            np.random.seed(0)
            getattr(module, kind)(figure, model, table, **options)
            metadata = {"Date": None} if format == "svg" else None
            figure.savefig(picture, format=format, dpi=130, bbox_inches="tight", metadata=metadata)
        finally:
            np.random.set_state(state)
            plt.close(figure)
    return picture.getvalue()


def _one_row(table: "pd.DataFrame", row: str | int | None) -> "pd.DataFrame":
    if row is None and len(table) > 1:
        raise RequestError("This plot shows one candidate. Give that candidate's id.")
    if isinstance(row, str):
        found = table[table.index.astype("str") == row]
    else:
        found = table.iloc[row or 0 :]
    if found.empty:
        raise RequestError(
            f"There is no candidate {row!r} in the data.",
            redacted="The candidate to plot is not in the data.",
        )
    return found.iloc[:1]
