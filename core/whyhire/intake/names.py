"""What a column's name suggests. Each pattern is matched against the name's folded words."""

import re
from collections.abc import Sequence


def _phrases(choices: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![^ ])(?:{choices})(?![^ ])")


_PROTECTED = {
    "sex": _phrases("sex|gender|female|male|geschlecht|geslacht|sexe|sexo|g[eéê]nero|kelamin|płeć"),
    "race": _phrases(r"race|racial|ethnic\w*|hispanic|latin[oax]|minority|raza|raça|etnia"),
    "age": _phrases("age|aged|ages|alter|leeftijd|âge|edad|idade|età|umur|usia|wiek"),
    "other": _phrases(
        r"national(ity|ität|ité|iteit)|nacionalidade?|citizen\w*|(national|country of) origin|"
        r"(birth ?(place|country))|(place|country) of birth|religio\w*|faith|agama|caste|"
        r"disab\w*|handicap\w*|veteran|military|marital|married|civil status|familienstand|"
        r"pregnan\w*|maternity|children|kids|depende?a?nts|sexual\w*|lgbt\w*|transgender|pronouns?|"
        r"indigenous|(native|first) language|mother tongue|union member\w*|political|genetic|"
        r"(health|medical) (status|conditions?|history)"
    ),
}
_NOT_A_PERSONS_AGE = _phrases("account|company|job|posting|req|requisition|application|days")

ID = _phrases(
    r"id|ids|uuid|guid|rownames?|(candidate|applicant|employee|application|emp)id|identifier|"
    r"^(index|row|key|ref|reference|no|nr|#|sno|srno|unnamed|candidate|applicant)$|"
    r"(candidate|applicant|employee|emp|application|serial|sl|sr|s|row|record|ref|reference|roll) "
    r"(no|nr|num|number|code|ref|key|#)$"
)
CANDIDATE = _phrases(r"candidate\w*|applicant\w*|employee\w*|application\w*|person|^id$")
FULL_NAME = re.compile(
    r"((candidate|applicant|employee|full|legal|display|person)s? ?)*name( of \w+)?|"
    r"candidate|applicant|nama( lengkap)?|nombre( completo)?|nome?|naam"
)
PERSON = _phrases(
    r"(first|last|given|family|middle|sur|fore|nick|user|preferred|maiden|vor|nach|f|l) ?name|"
    r"prénom|apellidos?|(recruiter|interviewer|referrer|manager|father|mother|spouse)( s)? name|"
    r"^(recruiter|interviewer|hiring manager|referred by|salutation|honorific)$"
)
STAFF = _phrases("recruiter|interviewer|manager|referrer|referee|reference|owner|coordinator")
CONTACT = _phrases(
    r"e ?mail|(tele|cell)?phone|tel|telefon\w*|mobile|fax|contact|linked ?in|url|website|photo|"
    r"ssn|social security|passport|iban"
)
# "Phone screen score" measures something, although it begins like a contact detail.
MEASURE = _phrases(r"score|rating|screen\w*|interview|years|count|skills?|experience|connections")
ADDRESS = _phrases(
    r"zip ?(code)?|post(al)? ?code|postal|pin ?code|plz|postleitzahl|cep|kode pos|address|street|"
    r"adresse|latitude|longitude|lat|lon|lng"
)
PLACE = _phrases("city|town|neighbou?rhood|district|county|country|hometown")
TELLS_AGE = _phrases(r"birth\w*|dob|born|yob|geburts\w*|graduation year|grad year|year of grad\w*")
DATE = _phrases(
    "date|joined|timestamp|datetime|datum|fecha|tanggal|(created|updated|applied) (at|on)"
)
FREE_TEXT = _phrases(r"notes?|comments?|remarks?|feedback|summary|description|bio|letter|text")
AFTER_DECISION = _phrases(
    r"rejection|rejected|reject|disposition|onboarding|decision|offered|"
    r"offer (\w+ )?(salary|amount|status|accepted|made)|(starting|final|agreed|accepted) salary|"
    r"(time|days) to (hire|fill|offer)"
)
EMPLOYER = _phrases(
    r"strategy|channel|(?<!open )source|sourcing|openings|vacancies|"
    r"^(company|department|office|team|market|requisition)$"
)
SKILLS = _phrases(r"skills?|skillset|technolog\w+|tech stack|tools|competenc\w+")
CERTIFICATE = _phrases(r"certs?|certif\w+|licen[cs]es?")
TEST = _phrases(r"tests?|assessment|exam|aptitude|(skills?|coding|technical) (score|challenge)")
SALARY_ASKED = re.compile(
    r"(?=.*\b(desired|expect\w+|ask\w*|request\w*|requirements?)\b).*\b(salary|pay|compensation|wage|ctc)\b"
)
# "Days since test" and "Test attempts" are not results.
NOT_A_RESULT = _phrases(r"time|duration|minutes|seconds|days|year|attempts?|errors?|number|version")


def protected_kind(words: Sequence[str]) -> str | None:
    """sex, race, age or other, if a column's name speaks of a protected attribute."""
    name = " ".join(words)
    for kind, pattern in _PROTECTED.items():
        if pattern.search(name) and not (kind == "age" and _NOT_A_PERSONS_AGE.search(name)):
            return kind
    return None
