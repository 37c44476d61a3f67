"""Words whose meaning in a hiring export is not in doubt. All are folded."""

import re
from collections.abc import Collection, Sequence
from contextlib import suppress

from whyhire.errors import IntakeError
from whyhire.spec import Outcome
from whyhire.values import fold, yes_or_no


def _listed(text: str) -> frozenset[str]:
    return frozenset(map(fold, text.split(",")))


ERROR_CELLS = _listed(
    "#N/A, #DIV/0!, #VALUE!, #REF!, #NAME?, #NUM!, #NULL!, #SPILL!, #CALC!, #ERROR!, #NV, #WERT!,"
    "#N/D, #N/B, #VALEUR!, #¡VALOR!, #¡DIV/0!, \\N"
)
# These mean unknown only where they cannot be a value. "None" is not here: it may mean zero.
UNKNOWN = ERROR_CELLS | _listed(
    ", na, n/a, n.a., <na>, nan, null, unknown, missing, not available, not applicable, tbd, "
    "?, ., -, --, \u2013, \u2014"
)
UNDISCLOSED = re.compile(
    r"unknown|undisclosed|unspecified|n/a|null|nan|[-?]+|declined?|"
    r"not (specified|disclosed|provided|stated|declared|reported|answered)|"
    r"(i )?(declined?|prefers? not|choose not|chose not|(do not|don't) (wish|want)) to .*"
)

_SUCCESS = _listed(
    "hired, hire, accepted, accept, selected, select, placed, approved, approve, offer, offered, "
    "offer made, offer extended, offer accepted, pass, passed, successful, success, shortlisted, "
    "promoted, qualified, recommended, admitted, employed, recruited, eligible, suitable, good, "
    "positive, eingestellt, zusage, angenommen, aangenomen, embauché, accepté, retenu, "
    "contratado, aceptado, aprobado, aprovado, seleccionado, assunto, diterima, lulus"
)
_FAILURE = _listed(
    "rejected, reject, rejection, fail, failed, denied, deny, disqualified, bad, negative, "
    "regret, regretted, turned down, abgelehnt, absage, afgewezen, refusé, rejeté, rechazado, "
    "descartado, reprovado, rejeitado, respinto, ditolak, gagal"
)
_NEGATION = re.compile(r"(?:not|no|non|did not|do not|nicht|niet|não|pas|tidak|un|in)[ _-]?(.+)")
_OPEN = re.compile(
    r"pending|pendiente|pendente|withdr|progress|process|review|hold|wait|open|active|new|applied|screen|interview|"
    r"tbd|unknown|undecided|maybe|yet|declined|cancel|no.?show|no decision|defer|offen|attente"
)

_SEXES = {
    word: sex
    for sex, words in {
        "female": "female, f, woman, women, w, weiblich, femme, vrouw, mujer, femenino, feminino, "
        "perempuan, wanita",
        "male": "male, m, man, men, männlich, homme, hombre, masculino, laki laki, pria",
        "nonbinary": "non binary, nonbinary, nb",
    }.items()
    for word in _listed(words)
}
_JOINER = re.compile(r"(?<=\w)(?: ?[_/-] ?| or )(?=\w)")


def plain_outcome(word: str) -> bool | None:
    """True if the word plainly says accepted, False if rejected, and otherwise None."""
    if word in _SUCCESS or word in _FAILURE:
        return word in _SUCCESS
    if (negated := _NEGATION.fullmatch(word)) and negated[1] in _SUCCESS:
        return False
    return _plain_answer(word)


def may_be_open(word: str) -> bool:
    """Whether the word could mean that nobody has decided yet."""
    return word in UNKNOWN or bool(_OPEN.search(word))


def decide(word: str, outcome: Outcome) -> bool | None:
    """The decision that a word records, with None for undecided. KeyError if it is in doubt.

    A word that the spec does not list counts only if it is another spelling of a listed yes or no,
    or if the spec lists no negatives and it is plainly the opposite of the positives.
    """
    lists = ((outcome.positive, True), (outcome.negative, False), (outcome.undecided, None))
    listed = {fold(known): meaning for words, meaning in lists for known in words}
    if word in listed or not word or word in ERROR_CELLS:
        return listed.get(word)
    if (answer := _plain_answer(word)) is not None:
        alike = {meaning for known, meaning in listed.items() if _plain_answer(known) is answer}
        if len(alike) == 1:
            return alike.pop()
    if not outcome.negative:
        positives = [known for known, meaning in listed.items() if meaning]
        # A spec may count rejections as its positive class, and then acceptance is the opposite.
        opposite = all(plain_outcome(known) is False for known in positives)
        negated = _NEGATION.fullmatch(word)
        if plain_outcome(word) is opposite or (negated and negated[1] in positives):
            return False
    raise KeyError(word)


def sort_outcomes(
    column: str, values: Sequence[str], positive: Collection[str]
) -> tuple[Outcome, str | None]:
    """A column's values, commonest first, sorted into outcomes, and what is in doubt about them."""
    spelled = {fold(value): value for value in reversed(values)}
    found = [key for key in dict.fromkeys(map(fold, values)) if key and key not in ERROR_CELLS]
    listed = ", ".join(repr(spelled[key][:40]) for key in found) or "all blank"
    for value in positive:
        answer = _plain_answer(fold(value))
        if not any(k == fold(value) or answer is _plain_answer(k) is not None for k in found):
            cause = f"{column!r} never holds {value!r}."
            raise IntakeError(f"{cause} Its values are {listed}.", redacted=cause)
    if not (positive := positive or [spelled[key] for key in found if plain_outcome(key)]):
        cause = f"It is not clear which values of {column!r} are positive."
        fix = "Name each positive value (--positive)."
        raise IntakeError(f"{cause} They are {listed}. {fix}", redacted=f"{cause} {fix}")
    given = Outcome(column=column, positive=tuple(positive))
    meanings: dict[str, bool | None] = dict.fromkeys(found)
    for key in found:
        with suppress(KeyError):
            meanings[key] = decide(key, given)
    unclear = [k for k in found if meanings[k] is None and not may_be_open(k)]
    doubt = None
    if False not in meanings.values() and len(unclear) == 1:
        meanings[unclear[0]] = False
        doubt = f"{spelled[unclear[0]]!r} is taken to mean a rejection."
    elif None in meanings.values():
        doubt = "Undecided values train no model. Move any that is a decision to its own list."
    positive, negative, undecided = (
        tuple(spelled[key] for key in found if meanings[key] is side)
        for side in (True, False, None)
    )
    return Outcome(column=column, positive=positive, negative=negative, undecided=undecided), doubt


def _plain_answer(word: str) -> bool | None:
    # A cross ticks a box, but as a decision it may as well mean rejected.
    return None if word == "x" else yes_or_no(word)


def group_key(kind: str, label: str) -> str:
    """The key under which two spellings of one protected group are the same."""
    key = _JOINER.sub(" ", fold(label))
    return _SEXES.get(key, key) if kind == "sex" else key


def names_a_sex(word: str) -> bool:
    return word in _SEXES
