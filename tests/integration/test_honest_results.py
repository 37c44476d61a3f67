"""What the service says of blanks, tags, advice, and a model that is no better than chance."""

import io

import pandas as pd
import pytest

from tests.calling import POOL
from tests.operating import cli
from tests.pool_client import FEATURES, SKILL, PoolClient, history, row
from whyhire_cli.terminal.summary import print_scores


@pytest.fixture
def pool(embedded):
    pool = PoolClient(embedded)
    pool.set_spec()
    pool.go_live(history(400))
    return pool


def exported(pool):
    return pd.read_csv(io.BytesIO(pool.api.get(f"{POOL}/results.csv").data), index_col="id")


def shown(pool, id_="ada"):
    return " ".join(cli(pool.service, "candidates", "show", "engineers", id_).stdout.split())


def in_greenhouse(pool, id_="ada"):
    applicant = {"greenhouse_profile_url": f"https://example.com/?application_id={id_}"}
    order = {"partner_test_id": "engineers", "candidate": applicant}
    order_id = pool.api.post("/greenhouse/send_test", order).json["partner_interview_id"]
    return pool.api.get(f"/greenhouse/test_status?partner_interview_id={order_id}").json["metadata"]


def summary(pool, folder, capsys):
    exported(pool).to_csv(folder / "results.csv")
    print_scores(folder / "results.csv", 0.5)
    return " ".join(capsys.readouterr().out.split())


def test_a_blank_that_could_reverse_a_recommendation_is_named_everywhere(pool):
    pool.put("ada", features=FEATURES | {"skill": None, "degree": "Master"})
    result = pool.result()
    assert (result["recommended"], result["decisive_blanks"]) == (True, ["skill"])
    assert exported(pool)["decisive_blanks"]["ada"] == '["skill"]'
    warning = "skill is missing, and its value could change the recommendation."
    assert in_greenhouse(pool)["Missing values"] == warning
    assert warning in shown(pool)


def test_a_harmless_blank_is_told_apart_from_one_that_was_not_checked(pool):
    pool.put("ada", features=FEATURES | {"skill": 100, "degree": None})
    assert pool.result()["decisive_blanks"] == []
    assert pool.result("c1")["decisive_blanks"] is None
    pool.api.run(kind="advise", candidates=["c1"], durable=False)
    assert (pool.result("c1")["decisive_blanks"], pool.result("c1")["advice"]) == ([], None)


def test_advice_asks_for_the_blank_that_could_pass(pool, tmp_path, capsys):
    pool.put("ada", features=FEATURES | {"skill": None, "tools": ["Go", "Rust"]})
    request = "Provide skill. It is missing, and could change the result."
    assert pool.result()["advice"]["status"] == "needs_information"
    assert exported(pool)["advice"]["ada"] == request == in_greenhouse(pool)["What would change it"]
    assert request in shown(pool)
    assert "could change the result: 1." in summary(pool, tmp_path, capsys)


def test_the_least_change_comes_beside_the_lasting_one(pool):
    pool.api.run(kind="advise")
    table = exported(pool).dropna(subset="least")
    assert (table["least_score"].between(0.5, table["advice_score"], "left")).all()
    id_, least = table.index[0], table["least"].iloc[0]
    assert pool.result(id_)["advice"]["least"]["sentences"] == [least]
    assert in_greenhouse(pool, id_)["Least change that passes today"] == least
    assert f"Least change that passes today - {least}" in shown(pool, id_)
    assert table["advice"][id_] in shown(pool, id_)


def test_with_nothing_changeable_nobody_is_told_that_they_cannot_pass(embedded, tmp_path, capsys):
    pool = PoolClient(embedded)
    pool.set_spec({"skill": SKILL | {"change": "fixed"}})
    pool.go_live(pd.concat([history(), row(skill=0)]))
    pool.api.run(kind="advise")
    note = "No detail is marked as one that a candidate can change."
    assert exported(pool)["advice"]["ada"] == note == in_greenhouse(pool)["Why there is no advice"]
    for printed in (shown(pool), summary(pool, tmp_path, capsys)):
        assert note in printed
        assert "limits" not in printed


def test_a_reason_names_the_missing_tag_and_advice_keeps_to_the_choices(embedded):
    pool, frame = PoolClient(embedded), history(600)
    pool.set_spec({"tools": {"kind": "tags", "separator": ";", "change": "up"}})
    pool.go_live(frame.replace({"tools": {"Go;Rust": "Go"}}))
    pool.put("ada", features=FEATURES | {"skill": 55, "tools": ["Go"]})
    reason = pool.result()["reasons"]["top_against"][0]
    assert (reason["feature"], reason["missing"]) == ("tools", ["SQL"])

    def advised(choices):
        limits = {"skill": {"freeze": True}, "tools": {"choices": choices}}
        [result] = pool.api.run(kind="advise", candidates=["ada"], limits=limits)["results"]
        return result["advice"]["changes"]

    assert (advised(["SQL"]), advised(["Go"])) == ({"tools": "Go;SQL"}, {})


def test_a_pool_whose_only_model_is_noise_scores_nobody_until_a_better_one(embedded):
    pool, frame = PoolClient(embedded), history(300)
    pool.set_spec()
    pool.send(frame.assign(status=frame["status"].sample(frac=1, random_state=0).to_numpy()))
    assert not pool.train()["promoted"]
    model = pool.get("/models/1")
    assert (model["live"], model["verdict"]["holds"]) == (False, ["base_rate"])
    assert "not shown to beat the base rate" in model["evaluation"]["verdict"][0]
    assert pool.put("ada", features=FEATURES).status_code == 201
    assert pool.api.feed()[0] == []
    refusal = pool.api.post(f"{POOL}/jobs", {"kind": "rescore"}, 409).json["detail"]
    assert "None of its versions has been promoted" in refusal
    assert pool.api.run(kind="audit")["model"] is None

    pool.send(frame)
    assert pool.train()["promoted"]
    assert pool.result()["model"] == 2
