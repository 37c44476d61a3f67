"""The files that an audit is published as. None holds a candidate's id or row."""

from collections.abc import Callable, Iterable

import pandas as pd

from whyhire.audit.records import Audit
from whyhire.audit.sections import RateTable
from whyhire.audit.wording import group_name
from whyhire.reports.page import render
from whyhire.reports.spreadsheet import to_csv

_COLUMNS = [
    *("basis", "attributes", "within_column", "within_value", "group"),
    *("applicants", "selected", "rate", "impact_ratio", "ratio_low", "ratio_high"),
    *("p_value", "adjusted_p_value", "small", "under_two_percent", "unknown"),
]
_ASKED_BY_LAW = [
    *("basis", "attributes", "group", "applicants", "selected", "rate", "impact_ratio"),
    *("under_two_percent", "unknown"),
]


def _rows(tables: Iterable[RateTable]) -> pd.DataFrame:
    rows = [
        dict(row)
        | dict(zip(("ratio_low", "ratio_high"), row.ratio_interval or (), strict=False))
        | {
            "basis": table.basis,
            "attributes": group_name(table.attributes),
            "within_column": table.within and table.within.column,
            "within_value": table.within and table.within.value,
            "group": group_name(row.group),
            "unknown": table.unknown,
        }
        for table in tables
        for row in table.groups
    ]
    return pd.DataFrame(rows, columns=_COLUMNS)


def _local_law_144(audit: Audit) -> bytes:
    rows = _rows(
        table
        for table in audit.tables
        if table.within is None and all(audit.kinds[a] in ("sex", "race") for a in table.attributes)
    )
    asked = rows[_ASKED_BY_LAW]
    first_used = audit.first_used
    return to_csv(asked.assign(audit_date=audit.when, source=audit.source, first_used=first_used))


FILES: dict[str, Callable[[Audit], bytes]] = {
    "report.html": lambda audit: render("report.html", audit),
    "audit.json": lambda audit: audit.model_dump_json(indent=1).encode(),
    "local-law-144.csv": _local_law_144,
    "tables.csv": lambda audit: to_csv(_rows(audit.tables)),
    "model-card.html": lambda audit: render("card.html", audit),
}


def file_names(audit: Audit) -> list[str]:
    """The keys of `FILES` that this audit has."""
    return [name for name in FILES if audit.model or name != "model-card.html"]


def audit_files(audit: Audit) -> dict[str, bytes]:
    return {name: FILES[name](audit) for name in file_names(audit)}
