"""What-ifs, advice, plots and nightly files, after the spec or a person has changed something."""

import sqlite3

import catboost
import pytest

from tests.calling import POOL, Caller
from tests.forms import served_form
from tests.integration.test_released import unpacked
from tests.operating import opened, with_worker
from tests.pool_client import DEGREE, SKILL, TOOLS, counts, history, row
from tests.visitors import words

MORE_LEVELS = DEGREE | {"levels": ["School", "Associate", "Bachelor", "Master", "PhD"]}
FRACTIONS = SKILL | {"kind": "number"}


def what_if(pool, **features):
    asked = pool.api.post(f"{POOL}/candidates/ada/what-if", {"features": features})
    return pool.api.finish(asked)["result"]["score"]


def protected(pool):
    return pool.get("/candidates/ada/protected")["protected"]


def test_a_what_if_scores_values_as_they_would_be_scored_once_stored(live):
    live.set_spec({"degree": MORE_LEVELS, "skill": FRACTIONS, "tools": TOOLS | {"separator": ","}})
    better = {"degree": "PhD", "skill": 70.6, "tools": "Go,SQL"}
    live.send(row(tools="Go,Rust"))
    live.send(row("bob", **better))
    stored = live.result("bob")["score"]
    assert stored > live.result()["score"]
    assert what_if(live, **better) == stored
    assert what_if(live, **better | {"tools": "Go;SQL"}) == stored  # as the model's advice has it
    assert what_if(live, Degree_="PhD", skill=71, tools=["Go", "SQL"]) == stored
    form = served_form(live.visitor, f"{live.page()}/what-if")
    typed = {f"value:{name}": value for name, value in better.items()}
    page = with_worker(live.service, form.submit, live.visitor, typed)
    assert f"With 3 changes {100 * stored:.1f}" in words(page)


@pytest.mark.parametrize(
    ("frozen", "start"),
    [("degree", "Raise skill from 63.6 to"), ("skill", "Raise degree from Associate to")],
)
def test_advice_starts_from_the_candidates_own_value(pool, frozen, start):
    pool.set_spec({"degree": DEGREE | {"change": "up"}})
    pool.go_live(history(600))  # enough to tell the degree's effect from noise
    pool.set_spec({"degree": MORE_LEVELS | {"change": "up"}, "skill": FRACTIONS})
    pool.send(row(degree="Associate", skill=63.6, tools="Go;Rust"))
    limits = {frozen: {"freeze": True}}
    [result] = pool.api.run(kind="advise", candidates=["ada"], limits=limits, durable=False)[
        "results"
    ]
    [sentence] = result["advice"]["sentences"]
    assert sentence.startswith(start)


def test_the_least_change_starts_from_the_candidates_own_value_too(pool):
    pool.go_live(history())
    pool.set_spec({"skill": FRACTIONS})
    pool.send(row(skill=10.6))
    advice = pool.result()["advice"]
    for option in (advice, advice["least"]):
        assert option["sentences"][0].startswith("Raise skill from 10.6 to")


def test_files_need_no_feature_that_the_live_model_never_saw_a_value_of(live):
    live.set_spec({"years": {"kind": "number"}})
    second = live.go_live()["model"]
    assert live.send(row())["created"] == 1
    live.api.finish(live.promote(1))
    live.api.finish(live.promote(second))


def test_a_file_without_a_removed_feature_is_told_that_the_live_model_needs_it(live):
    live.set_spec({"city": None})
    failed = live.api.finish(live.upload(row().drop(columns="city")), "failed")
    assert "put a model without it live" in failed["error"]


def test_a_refusal_in_a_file_clears_a_protected_attribute_and_a_placeholder_does_not(pool):
    pool.send(row())
    assert pool.send(row(sex="N/A"))["unchanged"] == 1
    assert pool.send(refusal := row(sex="Decline To Self Identify"))["updated"] == 1
    assert protected(pool) == {"sex": None}
    pool.put("ada", protected={"sex": "Female"})
    assert counts(pool.send(refusal), "unchanged", "conflicts") == (1, 0)
    assert protected(pool) == {"sex": "Female"}


def test_another_spelling_in_a_file_is_no_conflict(pool):
    pool.send(row())
    pool.correct_on_page("ada", tools="Go;Rust", city="Hull")
    pool.put("ada", protected={"sex": "Male"})
    assert pool.send(row(tools="SQL;Go", sex="F", city="HULL"))["conflicts"] == 0
    assert counts(pool.send(row(city="Leeds")), "updated", "conflicts") == (1, 0)
    assert pool.candidate()["features"]["tools"] == "Go;Rust"


def test_a_feature_that_becomes_protected_is_hidden_under_any_spelling(live):
    groups = {"sex": {"kind": "sex"}, "City_": {"kind": "other"}}
    live.set_spec({"city": None}, status=409, protected=groups)
    live.set_spec({"city": None})
    live.go_live()
    live.set_spec({"city": None}, protected=groups)
    assert "city" not in live.candidate("c1")["features"]
    for path in ("/candidates/c1/results", "/results?limit=1"):
        for role, shown in (("auditor", True), ("integration", False)):
            old = live.api.with_role(role).get(POOL + path).json["results"][-1]
            assert (old["model"], "city" in old["contributions"]) == (1, shown)
    assert "protected attribute" in live.promote(1, status=409).json["detail"]


def test_a_model_that_takes_a_protected_attribute_is_plotted_while_the_spec_has_it(pool, tmp_path):
    pool.send(people := history())
    trees = catboost.CatBoostClassifier(5, depth=2, verbose=0, allow_writing_files=False)
    trees.fit(people[["skill", "sex"]], people["status"] == "Hired", cat_features=["sex"])
    trees.save_model(tmp_path / "model.cbm")
    pool.api.finish(pool.api.post(f"{POOL}/models", data=(tmp_path / "model.cbm").read_bytes()))
    plot = {"kind": "waterfall", "candidate": "c0", "model": 1}
    drawn = pool.api.finish(pool.api.post(f"{POOL}/plots", plot))
    assert people["sex"][0] in pool.api.get(f"/v1/jobs/{drawn['id']}/files/waterfall.svg").text
    pool.set_spec(protected={})
    refusal = pool.api.post(f"{POOL}/jobs", {"kind": "audit", "model": 1}, status=409)
    assert "Add it back" in refusal.json["detail"]


def test_tags_that_were_corrected_before_the_upgrade_are_no_conflict(tmp_path):
    (file := tmp_path / "whyhire.db").write_bytes(unpacked("sqlite.db"))
    with sqlite3.connect(file) as conn:
        # A third profile is a person's correction.
        update = "UPDATE profiles SET words = replace(words, ';', ';COBOL;')"
        assert conn.execute(f"{update} WHERE version = 3 AND words LIKE '%;%'").rowcount
    conn.close()
    with opened(tmp_path, f"sqlite:///{file}") as service:
        api = Caller(service)
        result = api.finish(api.post(f"{POOL}/imports", data=unpacked("export.csv")))["result"]
    assert counts(result, "updated", "conflicts") == (0, 0)
