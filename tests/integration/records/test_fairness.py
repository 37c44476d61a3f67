"""The audit and the gate see what they must, and a person's choice of model stands."""

import numpy as np
import pandas as pd
import pytest

from tests.calling import POOL
from tests.forms import served_form
from tests.pool_client import PAGES, counts, history

WITH_PROXY = {"skill": {"kind": "integer"}, "gap": {"kind": "integer"}}
WITH_PROXY |= dict.fromkeys(["degree", "tools", "city"])


def biased(rows=600):
    """Women are held to a higher bar, and a career break gives them away."""
    random = np.random.default_rng(0)
    female, skill = random.random(rows) < 0.5, random.integers(0, 101, rows)
    gap = np.where(female, random.integers(6, 30, rows), 0)
    merit = (skill - 45) / 5 - 4 * female + random.logistic(size=rows)
    return pd.DataFrame(
        {
            "id": [f"a{number}" for number in range(rows)],
            "sex": np.where(female, "Female", "Male"),
            "skill": skill,
            "gap": gap,
            "status": np.where(merit > 0, "Hired", "Rejected"),
        }
    )


def features_of(pool, version):
    return set(pool.get(f"/models/{version}")["spec"]["features"])


@pytest.fixture
def fairer(pool):
    """The pool once a person has promoted the model without the proxy, which is version 2."""
    pool.set_spec(WITH_PROXY, threshold=None)
    pool.send(biased())
    pool.api.finish(pool.promote(pool.train()["alternative"]))
    assert features_of(pool, 2) == {"skill"}
    return pool


def test_the_gate_keeps_a_group_that_the_spec_has_dropped(pool):
    race = {"race": {"kind": "race"}}
    pool.set_spec(WITH_PROXY, protected=race | {"sex": {"kind": "sex"}})
    people = biased(3000).assign(race=["Black", "White"] * 1500)
    by_skill = people[:600].assign(status=np.where(people["skill"][:600] > 55, "Hired", "Rejected"))
    pool.go_live(by_skill)
    pool.send(people[600:], "advice=false")
    pool.set_spec(WITH_PROXY, protected=race)
    trained = pool.train()
    assert not trained["promoted"]
    assert "biased" in pool.get(f"/models/{trained['model']}")["verdict"]["holds"]


@pytest.mark.parametrize("with_model", [False, True])
def test_the_audit_counts_automatic_decisions_and_says_how_many(pool, with_model):
    pool.send(history())
    if with_model:
        pool.go_live()
    screened = history(800, first=200)
    screened.loc[screened["sex"] == "Female", "status"] = "Rejected"
    pool.send(screened, "automatic=true&advice=false")
    audit = pool.get(f"/audits/{pool.api.run(kind='audit')['audit']}")
    high = [(f["basis"], f["attributes"]) for f in audit["findings"] if f["severity"] == "high"]
    assert ("outcome", ["sex"]) in high
    assert (audit["decided"], audit["automatic"]) == (1000, 800)


def test_what_a_person_left_out_for_fairness_stays_out_of_later_trainings(fairer):
    fairer.put("new", features={"skill": 90, "gap": 0}, outcome=True)
    trained = fairer.api.run(kind="train", advice=False)
    assert features_of(fairer, trained["model"]) == {"skill"}
    assert features_of(fairer, fairer.get()["live_model"]) == {"skill"}
    assert fairer.get()["settings"]["left_out"] == ["gap"]


@pytest.mark.parametrize("by", ["the setting", "a promotion"])
def test_a_person_can_put_it_back(fairer, by):
    assert fairer.get()["settings"]["left_out"] == ["gap"]
    if by == "the setting":
        fairer.api.patch(f"{POOL}/settings", {"left_out": []})
    else:
        fairer.api.finish(fairer.promote(1))
    assert fairer.get()["settings"]["left_out"] == []
    assert features_of(fairer, fairer.train()["model"]) == {"skill", "gap"}


def test_saving_the_settings_page_does_not_put_it_back(fairer):
    form = served_form(fairer.visitor, f"{PAGES}/settings", "/schedule")
    form.submit(fairer.visitor, {"retention_days": "400"})
    assert counts(fairer.get()["settings"], "retention_days", "left_out") == (400, ["gap"])
