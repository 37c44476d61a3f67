"""A correction mends what training sees, and an update does not."""

import numpy as np
import pytest

from tests.calling import POOL
from tests.operating import cli, with_worker
from tests.pool_client import FEATURES, counts, history, row


def jumbled():
    """The history with its skill scores against the wrong people."""
    return history().assign(skill=np.random.default_rng(1).permutation(history()["skill"]))


def correct_by_import(pool, _):
    pool.send(history(), "correction=true")


def correct_by_command(pool, folder):
    history().to_csv(file := folder / "corrected.csv", index=False)
    line = ("pools", "import", "engineers", file, "--correction")
    with_worker(pool.service, cli, pool.service, *line)


def correct_by_batch(pool, _):
    people = [
        {"id": person["id"], "features": {name: person[name] for name in FEATURES}}
        for person in history().to_dict("records")
    ]
    pool.api.post(f"{POOL}/candidates", {"candidates": people, "correction": True})


def test_a_feature_added_after_the_decisions_is_learnt(pool):
    pool.set_spec({"skill": None})
    pool.send(history())
    pool.set_spec()
    pool.go_live(history())
    strongest = history().sort_values("skill")["id"].iloc[-1]
    assert pool.result(strongest)["contributions"]["skill"] > 0.5


@pytest.mark.parametrize("correct", [correct_by_import, correct_by_command, correct_by_batch])
def test_a_correction_is_trained_on(pool, correct, tmp_path):
    pool.send(jumbled())
    assert pool.train()["evaluation"]["roc_auc"] < 0.8
    correct(pool, tmp_path)
    assert pool.train()["evaluation"]["roc_auc"] > 0.9


def test_an_update_is_counted_and_not_trained_on_until_it_is_sent_as_a_correction(pool):
    pool.send(jumbled())
    before = pool.train()["evaluation"]
    result, moved = pool.send(history()), int((history()["skill"] != jumbled()["skill"]).sum())
    assert pool.train()["evaluation"] == before
    assert counts(result, "updated", "changed_after_decision") == (moved, moved)
    assert pool.send(history(), "correction=true")["changed_after_decision"] == 0
    assert pool.api.run(kind="train", advice=False)["evaluation"]["roc_auc"] > 0.9


@pytest.mark.parametrize("door", ["page", "api"])
def test_one_persons_correction_is_trained_on(pool, door):
    pool.send(history())
    pool.send(row(skill=0, status="Hired"))
    before = pool.train()["evaluation"]
    pool.put("ada", features=FEATURES | {"skill": 1})
    assert pool.train()["evaluation"] == before
    if door == "page":
        # A page corrects the value that it shows, and the decision was about another one.
        with_worker(pool.service, lambda: pool.correct_on_page("ada", skill=0))
        assert pool.train()["evaluation"] == before
        with_worker(pool.service, lambda: pool.correct_on_page("ada", skill=100))
    else:
        pool.put("ada", features=FEATURES | {"skill": 100}, correction=True)
    assert pool.train()["evaluation"]["log_loss"] != before["log_loss"]
