"""A spec edit is applied to what is stored, or refused. It never moves a score or breaks a job."""

import pandas as pd
import pytest

from tests.calling import POOL
from tests.pool_client import DEGREE, FEATURES, SKILL, TOOLS, history, row

WHY = {"reason": "Complaints"}


def every_job_works(pool):
    pool.api.run(kind="rescore")
    pool.api.run(kind="audit")
    assert pool.train()["evaluation"]["roc_auc"] > 0.85


def test_a_new_tags_separator_moves_no_score(live):
    live.send(row("before"))
    live.set_spec({"tools": TOOLS | {"separator": "|"}})
    live.send(row("file", tools="Go|SQL"))
    live.put("api", features=FEATURES)
    scores = [live.result(id_)["score"] for id_ in ("before", "file", "api")]
    assert scores == [scores[0]] * 3


def test_tags_stored_under_an_earlier_separator_are_trained_on_as_tags(pool):
    pool.send(history())
    pool.set_spec({"tools": TOOLS | {"separator": "|"}})
    pool.go_live(
        pd.concat([row("sql", tools="SQL", status=None), row("rust", tools="Rust", status=None)])
    )
    assert pool.result("sql")["score"] > pool.result("rust")["score"] + 0.2


def test_the_live_model_reads_an_added_level_as_the_nearest_lower_one(live):
    levels = ["School", "Diploma", "Bachelor", "Master", "Doctor"]
    live.set_spec({"degree": DEGREE | {"levels": levels}})
    live.send(pd.concat([row(level, degree=level, status=None) for level in levels]))
    score = {level: live.result(level)["score"] for level in levels}
    assert (score["Diploma"], score["Doctor"]) == (score["School"], score["Master"])
    assert score["School"] < score["Master"]
    assert live.candidate("Doctor")["features"]["degree"] == "Doctor"
    every_job_works(live)


@pytest.mark.parametrize(
    ("name", "feature"),
    [
        pytest.param("degree", DEGREE | {"levels": ["School", "Bachelor"]}, id="level removed"),
        pytest.param("degree", DEGREE | {"levels": ["School", "BSc", "Master"]}, id="renamed"),
        pytest.param("city", {"kind": "number"}, id="words to numbers"),
        pytest.param("skill", {"kind": "category"}, id="numbers to words"),
        pytest.param("skill", {"kind": "boolean"}, id="numbers to booleans"),
    ],
)
def test_an_edit_that_stored_values_would_not_survive_is_refused_by_name(pool, name, feature):
    pool.send(history(20))
    before = pool.get()["spec"]
    assert name in pool.set_spec({name: feature}, status=409).json["detail"]
    assert pool.get()["spec"] == before


def test_a_level_that_nobody_holds_can_be_removed(pool):
    pool.send(row(degree="Bachelor"))
    pool.set_spec({"degree": DEGREE | {"levels": ["School", "Bachelor"]}})
    assert pool.send(pd.concat([row(), row("bob", degree="Master")]))["rejected"] == 1


@pytest.mark.parametrize(
    ("feature", "cells"),
    [
        pytest.param({"degree": {"kind": "category"}}, {"degree": "Apprentice"}, id="unordered"),
        pytest.param({"skill": SKILL | {"kind": "number"}}, {"skill": 40.5}, id="fractions"),
    ],
)
def test_after_a_retype_a_value_new_to_the_live_model_leaves_nobody_unscored(live, feature, cells):
    live.send(row("before", status=None))
    live.set_spec(feature)
    live.send(pd.concat([row("new", **cells), row("after")]))
    assert None not in live.listed("score").values()
    assert live.result("after")["score"] == live.result("before")["score"]
    every_job_works(live)


def test_a_file_needs_an_added_feature_only_once_a_live_model_uses_it(live):
    live.set_spec({"years": {"kind": "integer"}})
    live.send(row())
    assert live.candidate()["features"].get("years") is None
    assert live.result()["model"] == 1
    live.go_live(history().assign(years=range(200)))
    assert "years" in live.api.finish(live.upload(row("bob")), "failed")["error"]


@pytest.mark.parametrize(("before", "after"), [(None, "id"), ("id", "ref"), ("id", None)])
def test_the_id_column_can_change_only_while_there_are_no_candidates(pool, before, after):
    pool.set_spec(id=after)
    pool.set_spec(id=before)
    pool.send(history(20))
    pool.set_spec(id=after, status=409)
    assert pool.get()["spec"]["id"] == before


@pytest.mark.parametrize("removed_before", [False, True])
def test_a_rollback_finds_the_feature_that_was_removed_since(pool, removed_before):
    if removed_before:
        pool.set_spec({"skill": None})
        pool.go_live(history())
        pool.set_spec()
    earlier = pool.go_live(history(first=200))["model"]
    pool.send(row("before", skill=95, status=None))
    pool.set_spec({"skill": None})
    pool.go_live()
    pool.send(row("after", skill=95, status=None))
    pool.api.finish(pool.api.post(f"{POOL}/rollback", WHY))
    assert pool.result("after")["model"] == earlier
    assert pool.result("after")["score"] == pool.result("before")["score"]


def test_a_rollback_is_refused_if_profiles_since_lack_a_feature_that_it_needs(pool):
    pool.set_spec({"skill": None})
    pool.go_live(history())
    pool.set_spec()
    pool.go_live(history())
    pool.set_spec({"skill": None})
    pool.go_live()
    pool.send(row().drop(columns="skill"))
    assert "skill" in pool.api.post(f"{POOL}/rollback", WHY, 409).json["detail"]
    assert pool.get()["live_model"] == 3
