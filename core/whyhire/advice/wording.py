"""One feature's change as the value to put in the table, and as a sentence."""

from collections.abc import Mapping
from typing import Any

from whyhire.advice.records import Advice, Value
from whyhire.spec import Feature, Spec
from whyhire.values import fold, listed, to_tags


def word_amount(feature: Feature, label: str, old: float, new: float) -> tuple[Value, str]:
    """A number, ordinal or boolean. Only a monotone feature is safe to overshoot."""
    if feature.kind == "boolean":
        return bool(new), f"Change {label} from {'no to yes' if new else 'yes to no'}."
    value: Value
    if feature.levels:
        before = feature.levels[int(old)]
        value = after = feature.levels[int(new)]
        ends: tuple[float | None, float | None] = (0, len(feature.levels) - 1)
    else:
        before, after = _present(old), _number(new, 15)
        value, ends = int(new) if feature.kind == "integer" else new, (feature.min, feature.max)
    verb, bound, end = ("Raise", "least", ends[1]) if new > old else ("Lower", "most", ends[0])
    if feature.direction and new != end:
        after = f"at {bound} {after}"
    return value, f"{verb} {label} from {before} to {after}."


def word_tags(
    feature: Feature, label: str, cell: object, added: list[str], removed: list[str]
) -> tuple[Value, str]:
    """The whole new cell, which keeps the tags that the model does not know."""
    gone = set(map(fold, removed))
    kept = [tag for tag in to_tags(cell, feature.separator) if fold(tag) not in gone]
    if added and removed:
        sentence = f"In {label}, add {listed(added)}, and remove {listed(removed)}."
    elif added:
        sentence = f"Add {listed(added)} to {label}."
    else:
        sentence = f"Remove {listed(removed)} from {label}."
    return feature.separator.join([*kept, *added]), sentence


def starting_from(advice: Advice, spec: Spec, values: Mapping[str, tuple[Any, Any]]) -> Advice:
    """Name the candidate's own values. Each pair is what the model took one for, and what it is."""
    sentences = advice.sentences
    for name, pair in values.items():
        read, own = (f" {spec.label(name)} from {_present(value)} to " for value in pair)
        sentences = tuple(sentence.replace(read, own) for sentence in sentences)
    others = tuple(starting_from(other, spec, values) for other in advice.alternatives)
    least = advice.least and starting_from(advice.least, spec, values)
    reworded = {"sentences": sentences, "alternatives": others, "least": least}
    return advice.model_copy(update=reworded)


def _present(value: float | str) -> str:
    """A present value is rounded for reading, though an advised one is shown in full."""
    return value if isinstance(value, str) else _number(value, 4 + len(str(int(value))))


def word_provide(labels: list[str], instead: bool, alone: bool) -> str:
    """A request for blank values. It promises nothing, since the true values may be poor."""
    it_is = "It is" if len(labels) == 1 else "They are"
    start = "Or provide" if instead else "Provide"
    how = "" if alone else ", though only together with other changes"
    return f"{start} {listed(labels)}. {it_is} missing, and could change the result{how}."


def _number(value: float, digits: int) -> str:
    # Four digits go without a comma, because they may be a year.
    return f"{value:{',' if abs(value) >= 10_000 else ''}.{digits}g}"
