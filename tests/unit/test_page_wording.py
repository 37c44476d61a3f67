import random
from types import SimpleNamespace

import pytest

from whyhire import Spec
from whyhire.advice.records import Advice
from whyhire.explain.reasons import ReasonGuide, reasons
from whyhire_api.pages import charts
from whyhire_api.pages.wording import points
from whyhire_service.letters import text as letter_text

SPEC = Spec.parse(
    {
        "name": "a",
        "outcome": {"column": "hired", "positive": ["yes"]},
        "features": {f"f{n}": {"kind": "number"} for n in range(30)},
    }
)
OWN_VIEW = "explains the tool's view, and not our decision"
ASK = {"sentences": ("Provide f2.",), "provide": ("f2",)}


def larger(survival):
    change = {"changes": {"f1": 1}, "sentences": ("Raise f1.",), "survival": 0.4}
    least = Advice(status="optimal", method="exact", score=0.5, target=0.5, **change)
    return {"durable": True, "survival": survival, "least": least}


def letter(recommended=False, status="optimal", advice=(), why=None, blanks=(), **decided):
    decision = {"automatic": False, "score_shown": True, "version": 2}
    decision = SimpleNamespace(**decision | {"shown_model": 3, "shown_profile": 2} | decided)
    change = {"changes": {"f0": 2}, "sentences": ("Raise f0.",)} if status == "optimal" else {}
    scored = SimpleNamespace(
        model=SimpleNamespace(card=SimpleNamespace(spec=SPEC)),
        result=SimpleNamespace(recommended=recommended, profile=2, model=3, decisive_blanks=blanks),
        blanks_warning="f2 is missing, and its value could change the recommendation.",
        why=why or reasons(SPEC, {"f0": 1.0}, {"f0": -1.0, "f1": 0.5}, 0.0),
        advice=Advice(
            status=status, method="exact", score=0.6, target=0.5, **change | dict(advice)
        ),
    )
    return letter_text.compose(
        letter_text.DEFAULT_TEMPLATE, None, decision if decided else None, scored
    )


@pytest.mark.parametrize(
    ("case", "says", "never"),
    [
        ({}, "no decision has been made yet", "decided"),
        ({"positive": False}, "A person made the decision", OWN_VIEW),
        ({"positive": False, "automatic": True}, "made automatically", "A person made"),
        ({"positive": False, "recommended": True}, OWN_VIEW, "would recommend you with"),
        ({"positive": False, "score_shown": False}, "without the tool's score", "A person made"),
        ({"positive": False, "version": 1}, "have changed since then", "A person made"),
        ({"positive": False, "shown_model": 1}, "scored your application again", "A person made"),
        ({"positive": True, "shown_model": 1}, "scored your application again", "otherwise"),
        ({"positive": True, "shown_profile": 1}, "scored your application again", "otherwise"),
        ({"positive": True, "shown_model": None}, "no record of which score", "otherwise"),
        ({"positive": True}, "We decided otherwise", "since then"),
        ({"positive": True, "recommended": True}, "not an offer or a promise", "sorry"),
        (
            {"status": "optimal"},
            "- Raise f0.\n\nThis is not an offer or a promise",
            "there is none",
        ),
        ({"status": "optimal"}, "a later version may ask for more", "decided"),
        ({"status": "none_exists"}, "there is none", "did not find"),
        ({"status": "not_found"}, "did not find one", "there is none"),
        ({"status": "none_exists"}, "what comparable accepted candidates have", "no change to"),
        ({"status": "none_exists", "advice": {"notes": ("All fixed.",)}}, "All fixed.", "is none"),
        ({"status": "needs_information", "advice": ASK}, "Provide f2.", "would recommend you"),
        ({"status": "needs_information", "advice": ASK, "blanks": ["f2"]}, "f2.", "is missing"),
        ({"recommended": True, "blanks": ["f2"]}, "f2 is missing, and its value could", "Provide"),
        ({"advice": {"notes": ("Or provide f2.",)}}, "- Raise f0.\n\nOr provide f2.", "is missing"),
        ({"status": "optimal"}, "(least change that passes today):\n- Raise f0.", "second option"),
        ({"advice": larger(0.9)}, "(lasting change):\n- Raise f0.", "some margin"),
        ({"advice": larger(0.9)}, "today):\n- Raise f1.\n\nOr with", "leave a margin"),
        ({"advice": larger(0.9)}, "retraining: an estimated 90%, against 40%", "leave a margin"),
        ({"advice": {"survival": 0.41}}, "still passes after retraining at 41%", "lasting"),
        ({"advice": larger(0.4)}, "(a change with some margin)", "likelier"),
        ({"advice": larger(0.35) | {"least": None}}, "(a change that passes today)", "margin"),
    ],
)
def test_a_letter_claims_only_what_is_recorded(case, says, never):
    assert says in letter(**case)
    assert never not in letter(**case)


def test_a_letter_names_the_tags_that_counted_and_gives_no_noise_as_a_reason():
    features = {"skills": {"kind": "tags"}, "age": {"kind": "number"}}
    features["rivals"] = {"kind": "number", "about": "employer"}
    spec = Spec.parse(SPEC.model_dump() | {"features": features})
    tags = {"skills": {"others": {"held": {"Go": 1.0}, "missing": {"Go": -1.0}}}}
    guide = ReasonGuide(noise=("age", "rivals"), tags=tags)
    effects = {"skills": -1.0, "age": 0.5, "rivals": 0.5}
    text = letter(why=reasons(spec, {"skills": "Chess", "age": 30}, effects, 0.0, guide=guide))
    assert "against you:\n- Skills: lacking Go\n" in text
    assert "Other details moved the score too" in text
    assert "Other details" not in letter()
    assert not any(word in text for word in ("Chess", "Age", "rivals", "favour"))


def test_a_feature_is_cited_only_by_its_whole_name():
    assert letter_text.cited("F1, then f20.", SPEC, ["f1", "f2", "f20"]) == ["f1", "f20"]


def test_a_score_under_the_threshold_never_reads_as_equal_to_it():
    assert [points(s, 0.5) for s in (0.4994, 0.49999, 0.5)] == ["49.9", "<50.0", "50.0"]


@pytest.mark.parametrize("seed", range(20))
def test_a_waterfall_is_unbroken_stays_in_its_box_and_adds_up(seed):
    rng = random.Random(seed)
    effects = {f"f{n}": rng.gauss(0, seed / 5) for n in range(rng.randint(1, 30))}
    why = reasons(SPEC, {}, effects, rng.gauss(0, 2))
    fall = charts.waterfall(why, rng.random())
    assert [fall.base, *(s.end for s in fall.steps)] == [*(s.start for s in fall.steps), fall.score]
    assert all(0 < x < 100 for x in (fall.base, fall.threshold, *(s.end for s in fall.steps)))
    assert why.base_points + sum(s.points for s in fall.steps) == pytest.approx(why.score_points)
