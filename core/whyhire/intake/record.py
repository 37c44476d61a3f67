"""One candidate sent as JSON, read by the same rules as a row of a file."""

import difflib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from whyhire.errors import IntakeError
from whyhire.intake.columns import Column, Fault, IdColumn, cell_fault, columns_of
from whyhire.intake.headers import header_key
from whyhire.records import derived
from whyhire.spec import Spec
from whyhire.values import to_text

MAX_LISTED = 20
_OUTCOME_TEXT = Column("outcome", "outcome")
_SECTIONS = {
    "features": ("feature", "context"),
    "context": ("context",),
    "protected": ("protected",),
    "contact": ("contact",),
}


@dataclass(frozen=True)
class Row:
    """`features` holds every feature. The other mappings hold only what was sent."""

    features: dict[str, float | bool | str | None]
    context: dict[str, str | None]
    protected: dict[str, str | float | None]
    contact: dict[str, str | None]
    outcome: bool | None
    outcome_word: str | None  # the outcome as tidy text; None if it was a boolean or blank


def read_id(value: object) -> str:
    """A candidate's outside id, as it would be read from a file."""
    try:
        return IdColumn("id", "id").read(value)
    except ValueError as error:
        raise _error("The candidate's id is not valid:", " ", [cell_fault(value, error)]) from None


def read_record(
    spec: Spec,
    features: Mapping[str, object],
    protected: Mapping[str, object] | None = None,
    contact: Mapping[str, object] | None = None,
    outcome: object = None,
    context: Mapping[str, object] | None = None,
) -> Row:
    """Read a candidate, or raise an IntakeError that names every fault."""
    columns, sections = _columns(spec)
    faults: list[Fault] = []
    values: dict[str, dict[str, Any]] = {column.role: {} for column in columns}

    def read(column: Column, cell: object, *place: str) -> None:
        if column.name in values[column.role]:
            faults.append(Fault.plain(f"{_place(*place)} is given twice. Send it once."))
        try:
            values[column.role][column.name] = column.read(cell)
        except ValueError as error:
            faults.append(Fault(*(f"{_place(*place)}: {text}" for text in cell_fault(cell, error))))

    aliases = {key: name for key, name in spec.contact if name}
    sent = {"features": features, "context": context, "protected": protected, "contact": contact}
    for section, cells in sent.items():
        known = sections[section]
        index = {} if (cells or {}).keys() <= known.keys() else _index(known)
        for key, cell in (cells or {}).items():
            if column := known.get(key) or _find(key, index):
                read(column, cell, section, key)
            elif len(faults) <= MAX_LISTED:
                cause = _misplaced(key, known, columns)
                faults.append(
                    Fault(f"{_place(section, key)} {cause}", f"A key in {section} {cause}")
                )
    if not isinstance(outcome, bool):
        read(columns[-1], outcome, "outcome")
    if faults:
        raise _error("The candidate does not fit the spec:", "\n  ", faults[:MAX_LISTED])
    details = values.get("contact", {})
    return Row(
        features=dict.fromkeys(spec.features) | values.get("feature", {}),
        context=values.get("context", {}),
        protected=values.get("protected", {}),
        contact={key: details[name] for key, name in aliases.items() if name in details},
        outcome=outcome if isinstance(outcome, bool) else values["outcome"][spec.outcome.column],
        outcome_word=None if isinstance(outcome, bool) else _OUTCOME_TEXT.read(outcome),
    )


def _error(title: str, separator: str, faults: list[Fault]) -> IntakeError:
    reasons, redacted = (separator.join([title, *texts]) for texts in zip(*faults, strict=True))
    return IntakeError(reasons, redacted=redacted)


@derived
def _columns(spec: Spec) -> tuple[list[Column], dict[str, dict[str, Column]]]:
    """Every column, and those that each section of a record takes, by name."""
    columns = columns_of(spec)
    sections = {
        section: {column.name: column for column in columns if column.role in roles}
        for section, roles in _SECTIONS.items()
    }
    sections["contact"] |= {key: sections["contact"][name] for key, name in spec.contact if name}
    return columns, sections


def _place(*path: str) -> str:
    return ".".join(f"{to_text(part):.60}" for part in path)


def _find(key: str, known: Mapping[str, list[Column]]) -> Column | None:
    found = known.get(header_key(key), ())
    return found[0] if len(found) == 1 else None


def _index(columns: Mapping[str, Column]) -> dict[str, list[Column]]:
    index: dict[str, list[Column]] = {}
    for name, column in columns.items():
        if column not in (alike := index.setdefault(header_key(name), [])):
            alike.append(column)
    return index


def _misplaced(key: str, known: Mapping[str, Column], columns: list[Column]) -> str:
    match _find(key, _index({column.name: column for column in columns})):
        case Column(role="protected"):
            return 'is a protected attribute, which no model may use. Send it under "protected".'
        case Column(role="id"):
            return "is the id. Leave it out."
        case Column(role=role):
            return f'belongs under "{role.replace("feature", "features")}". Move it there.'
    near = difflib.get_close_matches(key[:200], known, n=1)
    return f"is not in the spec. {f'Did you mean {near[0]!r}?' if near else 'Leave it out.'}"
