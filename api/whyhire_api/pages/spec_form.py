"""A drafted spec as a person has edited it in the review form."""

from typing import Any

from whyhire.errors import RequestError
from whyhire.intake.draft import Draft
from whyhire.intake.roles import DraftColumn
from whyhire.spec import Spec
from whyhire_api.pages.forms import lines, number, out_of_100, typed

ROLES = {
    "feature": "A feature of the model",
    "id": "The candidate's id",
    "name": "Contact: name",
    "email": "Contact: email",
    "sex": "Protected: sex",
    "race": "Protected: race or ethnicity",
    "age": "Protected: age in years",
    "other": "Protected: other",
    "audit_by": "Audit within each value",
    "ignored": "Leave out",
}
_LIMITS = {"min": "lowest", "max": "highest", "max_change": "largest change", "step": "step"}
_SIDES = ("positive", "negative", "undecided")


def drafted_role(column: DraftColumn) -> str:
    return column.kind or "" if column.role in ("contact", "protected") else column.role


def outcome_values(spec: Spec) -> list[tuple[str, str]]:
    return [(value, side) for side in _SIDES for value in getattr(spec.outcome, side)]


def edited_spec(draft: Draft, name: str) -> Spec:
    """The form numbers its fields by the column's place in the draft."""
    single: dict[str, str] = {}
    spec: dict[str, Any] = {"features": {}, "protected": {}, "audit_by": []}
    for at, column in enumerate(draft.columns):
        match role := typed(f"role{at}"):
            case "feature":
                spec["features"][column.name] = _feature(at, column)
            case "sex" | "race" | "age" | "other":
                spec["protected"][column.name] = _protected(at, column, role, draft.spec)
            case "audit_by":
                spec["audit_by"].append(column.name)
            case "id" | "name" | "email" if single.setdefault(role, column.name) != column.name:
                raise RequestError(
                    f"Both {single[role]!r} and {column.name!r} are the {role}. Choose one."
                )
    if not spec["features"]:
        raise RequestError("No column is a feature. Choose at least one for the model to use.")
    sides = [(v, typed(f"outcome{at}")) for at, (v, _) in enumerate(outcome_values(draft.spec))]
    outcome = {side: [value for value, chosen in sides if chosen == side] for side in _SIDES}
    if not outcome["positive"]:
        raise RequestError("No value of the decision means yes. Choose at least one.")
    spec |= {"name": name, "id": single.pop("id", None), "contact": single, "file": draft.spec.file}
    spec |= {"outcome": outcome | {"column": draft.spec.outcome.column}}
    return Spec.parse(spec | {"threshold": out_of_100("threshold", "The threshold")})


def _feature(at: int, column: DraftColumn) -> dict[str, Any]:
    kind = typed(f"kind{at}")
    kept = {"missing", "separator", *(["unit"] if kind in ("number", "integer") else [])}
    feature = column.feature.model_dump(include=kept) if column.feature else {}
    feature |= {key: number(f"{key}{at}", f"{column.name}: the {n}") for key, n in _LIMITS.items()}
    change = typed(f"change{at}")
    return feature | {
        "kind": kind,
        "monotone": not typed(f"either_way{at}"),
        "label": " ".join(typed(f"label{at}", 200).split()) or None,
        "levels": lines(f"levels{at}") if kind == "ordinal" else None,
        **({"about": "employer"} if change == "employer" else {"change": change}),
    }


def _protected(at: int, column: DraftColumn, kind: str, drafted: Spec) -> dict[str, Any]:
    labels = {}
    for line in lines(f"labels{at}") if kind != "age" else ():
        code, _, label = map(str.strip, line.partition("="))
        if not (code and label):
            raise RequestError(f"{column.name}: write each group as code = name, not {line!r}.")
        labels[code] = label
    before = drafted.protected.get(column.name)
    return {"kind": kind, "labels": labels, "missing": before.missing if before else ()}
