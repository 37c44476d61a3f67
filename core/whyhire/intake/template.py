"""A drafted spec as TOML, with the reasons for it in comments."""

import textwrap
from collections.abc import Sequence

import tomlkit
from tomlkit.items import Table

from whyhire.intake.roles import DraftColumn
from whyhire.spec import Spec
from whyhire.values import to_text

_INTRODUCTION = """\
A draft. Read it before you rely on it, above all the lines that say UNSURE.

Advice changes only the features that have change = "up", "down" or "any". Check any that are
proposed below, and mark whatever else a candidate can change, with limits where they help:

  Salary = { kind = "number", change = "down", max_change = 20000, step = 5000, min = 30000 }

Add about = "employer" to what is outside a candidate's control, and label = "..." for a better
name. Remove any feature that is recorded only after the decision.
"""


_TITLES = {
    "contact": "Shown to recruiters, and never used by the model.",
    "protected": "Audited, and never used by the model.",
}


def render(spec: Spec, columns: Sequence[DraftColumn], other_sheets: Sequence[str]) -> str:
    doubts = {column.name: column.why for column in columns if column.unsure}
    data = spec.model_dump(mode="json", exclude_defaults=True)
    document = tomlkit.document()
    document.add(tomlkit.comment(_INTRODUCTION.rstrip())).add(tomlkit.nl())
    document["name"] = spec.name
    if spec.id:
        document["id"] = spec.id
    else:
        _comment(document, "No id column was found: rows are numbered.")

    sheets = f"these sheets have the outcome column too: {', '.join(other_sheets)}."
    notes = {"outcome": doubts.get(spec.outcome.column), "file": sheets if other_sheets else None}
    for name in ("outcome", "file", "contact"):
        if name in data:
            document[name] = table = _table(name, notes.get(name))
            table.update(data[name])
    for name in ("protected", "features"):
        none = None if name in data else "none was found. Add any that the file has."
        document[name] = table = _table(name, none)
        for column, keys in data.get(name, {}).items():
            if column in doubts:
                _comment(table, f"UNSURE: {doubts[column]}")
            line = tomlkit.inline_table()
            line.update(keys)
            table[column] = line

    if left_out := [column for column in columns if column.role == "ignored"]:
        document.add(tomlkit.nl())
        _comment(document, "Left out, and so neither used nor stored:")
        for item in left_out:
            _comment(document, f"{'UNSURE: ' * item.unsure}{item.name}: {item.why}")
    return tomlkit.dumps(document)


def _table(name: str, doubt: str | None) -> Table:
    table = tomlkit.table(is_super_table=False)
    if name in _TITLES:
        table.comment(_TITLES[name])
    if doubt:
        _comment(table, f"UNSURE: {doubt}")
    return table


def _comment(section: tomlkit.TOMLDocument | Table, text: str) -> None:
    section.add(tomlkit.comment(textwrap.fill(to_text(text), 98, subsequent_indent="  ")))
