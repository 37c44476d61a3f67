"""A candidate's letter in words. A template is text with placeholders, and is never evaluated."""

import re
from collections.abc import Iterable
from string import Template

from whyhire.advice.records import Advice
from whyhire.errors import RequestError
from whyhire.explain.reasons import TOP, Factor
from whyhire.spec import Spec
from whyhire_service.candidates.review import Scored
from whyhire_service.records import Outcome, Result

MAX_LENGTH = 20_000
PLACEHOLDERS = {
    "name": "the candidate's name, or the word “candidate”",
    "pool": "the name in the pool's spec",
    "result": "what the tool recommended, and what was decided",
    "reasons": "the main factors for and against, with the employer's own set apart",
    "changes": "what would change the recommendation, and that this promises no job",
}
_REQUIRED = ("result", "reasons", "changes")
DEFAULT_TEMPLATE = """\
Dear $name,

Thank you for the time you put into your application. We use a scoring tool to help us read \
applications, and we think you should know what it made of yours.

$result

$reasons

$changes

The tool sees only the details in your application. It does not measure your worth, or all that \
you can do. If any detail above is wrong, or you would like a person to look at your application, \
you can ask us to.

With best wishes,
The hiring team"""
_NO_PROMISE = "This is not an offer or a promise of a job."


def check_template(text: str) -> None:
    used = Template(text).get_identifiers()
    if unknown := [name for name in used if name not in PLACEHOLDERS]:
        known = ", ".join(f"${name}" for name in PLACEHOLDERS)
        raise RequestError(f"${unknown[0]} is not a placeholder. Use {known}, or $$ for a dollar.")
    if missing := [name for name in _REQUIRED if name not in used]:
        raise RequestError(f"The template needs ${missing[0]}: {PLACEHOLDERS[missing[0]]}.")


def compose(template: str, name: str | None, decision: Outcome | None, scored: Scored) -> str:
    return Template(template).safe_substitute(
        name=name or "candidate",
        pool=scored.model.card.spec.name,
        result=_result(decision, scored.result),
        reasons=_reasons(scored.why.factors) + _blanks(scored),
        changes=_changes(scored.result.recommended, scored.advice),
    )


def cited(text: str, spec: Spec, features: Iterable[str]) -> list[str]:
    """Those of the features that the text names, as it was finally edited."""

    def names(words: str) -> bool:
        pattern = r"\s+".join(map(re.escape, words.split()))
        return re.search(rf"(?<!\w){pattern}(?!\w)", text, re.IGNORECASE) is not None

    return [name for name in features if names(spec.label(name)) or names(name)]


def _result(decision: Outcome | None, result: Result) -> str:
    """Says that a person decided, or that the score played a part, only where that is recorded."""
    recommended = result.recommended
    tool = f"The tool {'recommended' if recommended else 'did not recommend'} your application."
    if decision is None:
        return f"{tool} That is a recommendation only, and no decision has been made yet."
    if decision.positive:
        text = "We are glad to say that we have decided to take your application further."
    else:
        text = "We are sorry to say that we have decided not to take your application further."
    if decision.automatic:
        text += " That decision was made automatically."
    apart = "so what follows explains the tool's view, and not our decision"
    if decision.version != result.profile:
        return f"{text} Your details have changed since then, {apart}. {tool}"
    if not decision.score_shown:
        return f"{text} We decided without the tool's score, {apart}. {tool}"
    if decision.shown_model is None:
        return f"{text} We have no record of which score we saw then, {apart}. {tool}"
    if (decision.shown_model, decision.shown_profile) != (result.model, result.profile):
        return f"{text} The tool has scored your application again since then, {apart}. {tool}"
    if decision.positive != recommended:
        return f"{text} {tool} We decided otherwise, {apart}."
    return f"{text} {tool}" + ("" if decision.automatic else " A person made the decision.")


def _reasons(factors: tuple[Factor, ...]) -> str:
    unclear = any(factor.noise and abs(factor.points) >= 1 for factor in factors)
    factors = tuple(factor for factor in factors if not factor.noise)
    own = [factor for factor in factors if not factor.employer]
    parts = []
    for heading, sign in (("in your favour", 1), ("against you", -1)):
        if chosen := [factor for factor in own if sign * factor.points > 0][:TOP]:
            lines = (f"- {f.label[0].upper()}{f.label[1:]}: {f.detail}" for f in chosen)
            parts.append("\n".join([f"The main reasons {heading}:", *lines]))
    # Their values stay out: some, such as the number of competitors, are about other people.
    ours = [factor for factor in factors if factor.employer and abs(factor.points) >= 1][:TOP]
    if ours:
        lines = (f"- {f.label}, which {'raised' if f.points > 0 else 'lowered'} it" for f in ours)
        heading = "Part of the score came from our own circumstances, which you cannot control:"
        parts.append("\n".join([heading, *lines]))
    if parts and unclear:
        parts.append(
            "Other details moved the score too. We do not give them as reasons, because their "
            "effect cannot be told from chance."
        )
    return "\n\n".join(parts) or "No single detail had a clear effect on the score."


def _blanks(scored: Scored) -> str:
    """A paragraph on missing values that matter, unless the advice asks for them all."""
    asked = scored.advice.provide if scored.advice else ()
    unsaid = set(scored.result.decisive_blanks or ()).difference(asked)
    return f"\n\n{scored.blanks_warning}" if unsaid else ""


def _changes(recommended: bool, advice: Advice | None) -> str:
    if recommended or advice is None:
        return f"Nothing needed to change for the tool to recommend you. {_NO_PROMISE}"
    if not advice.changes:
        return _no_change(advice)
    parts: list[str] = []
    for option in advice.options:
        start = "Or" if parts else "The tool would recommend you"
        these = "this change" if len(option.sentences) == 1 else "these changes together"
        heading = f"{start} with {these} ({option.title.lower()}):"
        parts.append("\n".join([heading, *(f"- {sentence}" for sentence in option.sentences)]))
    caution = (
        "The tool changes when it is retrained, so a later version may ask for more, and its "
        "recommendation is only one part of a decision."
    )
    lasting = advice.why_larger
    if lasting is None and advice.survival is not None:
        which = "the first option" if advice.alternatives else "this"
        lasting = f"We estimate the chance that {which} still passes after retraining at "
        lasting += f"{advice.survival:.0%}."
    closing = (*advice.notes, lasting, f"{_NO_PROMISE} {caution}")
    return "\n\n".join([*parts, *filter(None, closing)])


def _no_change(advice: Advice) -> str:
    passing = "would have led the tool to recommend you"
    if advice.status == "needs_information":
        found = f"With the details that we have, we found no change that {passing}."
        return " ".join([found, *advice.sentences, *advice.notes, _NO_PROMISE])
    if advice.notes:
        return " ".join(["We have no change to suggest.", *advice.notes])
    if advice.status == "none_exists":
        return (
            "Among the changes that we think it reasonable to suggest, going by our limits and "
            f"what comparable accepted candidates have, there is none that {passing}."
        )
    return f"We looked for a reasonable change, and did not find one that {passing}."
