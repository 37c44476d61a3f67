"""An audit as one HTML page that needs no script, font or other file."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache
from importlib.metadata import version
from operator import attrgetter

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from whyhire.audit import wording
from whyhire.audit.records import Audit
from whyhire.audit.sections import Gap, GroupRate, RateTable, Within
from whyhire.model.evaluation import Evaluation

MOST_VALUES_IN_FULL = 12
MOST_GAPS = 3
_DASH = "\N{EN DASH}"


@dataclass
class Comparison:
    """The tables of one grouping, with people's decisions beside the model's."""

    attributes: tuple[str, ...]
    within: Within | None
    tables: list[RateTable] = field(default_factory=list)

    @property
    def sides(self) -> list[RateTable]:
        has_model = any(table.basis == "recommendation" for table in self.tables)
        return [table for table in self.tables if not (has_model and table.basis == "score")]

    @property
    def rows(self) -> list[tuple[tuple[str, ...], list[GroupRate | None]]]:
        sides = [{row.group: row for row in table.groups} for table in self.sides]
        groups = dict.fromkeys(group for side in reversed(sides) for group in side)
        return [(group, [side.get(group) for side in sides]) for group in groups]

    @property
    def significant(self) -> bool:
        return any(row.significant for table in self.tables for row in table.groups)


def render(template: str, audit: Audit) -> bytes:
    overall: list[Comparison] = []
    within: dict[str, dict[str, list[Comparison]]] = {}
    for item in _comparisons(audit.tables):
        if item.within is None:
            overall.append(item)
        else:
            within.setdefault(item.within.column, {}).setdefault(item.within.value, []).append(item)
    page = _environment().get_template(template)
    return page.render(audit=audit, overall=overall, within=within, gaps=_gaps(audit)).encode()


def evaluation_plots(evaluation: Evaluation) -> dict[str, Markup]:
    """`roc`, `calibration` and `thresholds` as SVG, to put inline in a page or save as a file.

    It is empty for an evaluation from a bundle of version 1, which has no curves.
    """
    macros = _environment().get_template("evaluation_plots.html").module
    names = ("roc", "calibration", "thresholds") if evaluation.roc_curve else ()
    return {name: getattr(macros, name)(evaluation) for name in names}


def _comparisons(tables: Iterable[RateTable]) -> Iterable[Comparison]:
    found: dict[object, Comparison] = {}
    for table in tables:
        key = (table.attributes, table.within)
        found.setdefault(key, Comparison(*key)).tables.append(table)
    return found.values()


def _gaps(audit: Audit) -> list[Gap]:
    """For each attribute, the widest gap, and for a single one any other that is significant."""
    shown = []
    for table in audit.overall():
        gaps = sorted(
            (g for g in audit.gaps if g.attributes == table.attributes), key=lambda g: g.gap
        )
        behind = {row.group for row in table.groups if row.significant and len(row.group) == 1}
        shown += [gap for gap in gaps[:MOST_GAPS] if gap is gaps[0] or gap.group in behind]
    return shown


def _number(value: float | None, pattern: str = ".2f") -> str:
    return _DASH if value is None else format(value, pattern).replace("-", "\N{MINUS SIGN}")


def _p_value(value: float | None) -> str:
    if value is None or value >= 0.001:
        return _number(value, ".3f")
    return f"{value:.2e}" if value >= 1e-12 else "< 1e-12"


def _place(value: float, low: float, high: float) -> str:
    """Where a value lies along a chart, inside its edges."""
    return f"{3 + 94 * min(max((value - low) / ((high - low) or 1), 0), 1):.1f}%"


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "whole": lambda value: _number(value, ","),
        "group": wording.group_name,
        "number": _number,
        "p_value": _p_value,
        "percent": lambda value: _number(value, ".1%"),
        "place": _place,
        "points": lambda rows, across, up: map(attrgetter(across, up), rows),
        "ratio": lambda value, digits=2: _DASH if value is None else wording.ratio(value, digits),
        "scope": wording.scope,
    }
    environment.globals |= {
        "release": version("whyhire"),
        "most_in_full": MOST_VALUES_IN_FULL,
        "evaluation_plots": evaluation_plots,
    }
    return environment
