"""A drafted spec as TOML, with the reasons for it in comments."""

import textwrap
from collections.abc import Iterator, Sequence
from typing import Any

import tomli_w
from pydantic import BaseModel

from whyhire.intake.roles import DraftColumn
from whyhire.spec import Spec
from whyhire.values import to_text

_INTRODUCTION = """\
# A draft. Read it before you rely on it, above all the lines that say UNSURE.
#
# Nothing is changeable yet, so no candidate would get advice. Mark what a candidate can change by
# adding change = "up", "down" or "any" to a feature, with limits where they help:
#
#   Salary = { kind = "number", change = "down", max_change = 20000, step = 5000, min = 30000 }
#
# Add about = "employer" to what is outside a candidate's control, and label = "..." for a better
# name. Remove any feature that is recorded only after the decision.
"""


def render(spec: Spec, columns: Sequence[DraftColumn], rivals: Sequence[str]) -> str:
    doubts = {column.name: column.why for column in columns if column.unsure}

    def noted(name: str) -> list[str]:
        return _comment(f"UNSURE: {doubts[name]}") if name in doubts else []

    lines = [_INTRODUCTION, _pair("name", spec.name)]
    lines += [_pair("id", spec.id) if spec.id else "# No id column was found: rows are numbered."]
    lines += ["", "[outcome]", *noted(spec.outcome.column), *_pairs(spec.outcome)]
    if hints := list(_pairs(spec.file)):
        others = f"UNSURE: these sheets have the outcome column too: {', '.join(rivals)}."
        lines += ["", "[file]", *(_comment(others) if rivals else []), *hints]
    if contact := list(_pairs(spec.contact)):
        lines += ["", "[contact] # Shown to recruiters, and never used by the model.", *contact]
    for title, items in (
        ("[protected] # Audited, and never used by the model.", spec.protected),
        ("[features]", spec.features),
    ):
        lines += ["", title]
        if not items:
            lines += ["# UNSURE: none was found. Add any that the file has."]
        for name, item in items.items():
            lines += [*noted(name), _pair(name, item)]
    if left_out := [column for column in columns if column.role == "ignored"]:
        lines += ["", "# Left out, and so neither used nor stored:"]
        for column in left_out:
            lines += _comment(f"{'UNSURE: ' * column.unsure}{column.name}: {column.why}")
    return "\n".join(lines) + "\n"


def _comment(text: str) -> list[str]:
    return textwrap.wrap(to_text(text), 100, initial_indent="# ", subsequent_indent="#   ")


def _pairs(section: BaseModel) -> Iterator[str]:
    return (_pair(key, value) for key, value in section.model_dump(exclude_defaults=True).items())


def _pair(key: str, value: Any) -> str:
    return f"{tomli_w.dumps({key: 0}).removesuffix(' = 0' + chr(10))} = {_inline(value)}"


def _inline(value: Any) -> str:
    """A value on one line, where tomli_w would give a table or list several."""
    if isinstance(value, BaseModel):
        return f"{{ {', '.join(_pairs(value))} }}"
    if isinstance(value, tuple):
        return f"[{', '.join(map(_inline, value))}]"
    return tomli_w.dumps({"v": value}).removeprefix("v = ").rstrip("\n")
