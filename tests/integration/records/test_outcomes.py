"""A decision keeps what was said, so it can be withdrawn, marked automatic or relabelled."""

import pandas as pd

from tests.pool_client import FEATURES, OUTCOME, counts, history, row


def decisions_learnt(pool):
    return sum(counts(pool.train()["evaluation"], "trained_on", "held_out"))


def test_an_undecided_word_withdraws_a_decision(pool):
    pool.send(row(status="Hired"))
    result = pool.send(row(status="Pending"))
    assert pool.listed("outcome") == {"ada": None}
    said = [counts(outcome, "positive", "said") for outcome in pool.candidate()["outcomes"]]
    assert said == [(True, "Hired"), (None, "Pending")]
    assert counts(result, "updated", "withdrawn") == (1, 1)
    assert counts(pool.send(row(status="Pending")), "unchanged", "withdrawn") == (1, 0)


def test_a_withdrawn_decision_is_not_trained_on(pool):
    pool.send(history())
    pool.send(history()[:30].assign(status="Pending"))
    assert decisions_learnt(pool) == 170


def test_a_repeated_import_can_mark_its_decisions_automatic(pool):
    pool.send(history())
    result = pool.send(history()[:30], "automatic=true")
    assert pool.candidate("c0")["outcomes"][-1]["automatic"]
    assert counts(result, "updated", "marked_automatic") == (30, 30)
    assert decisions_learnt(pool) == 170


def test_a_later_export_does_not_turn_automatic_decisions_into_a_persons(pool):
    pool.send(row())
    pool.send(row(), "automatic=true")
    pool.send(row())
    assert pool.candidate()["outcomes"][-1]["automatic"]


def test_a_decision_names_the_result_that_was_in_view(live):
    live.send(row(status="Pending"))
    live.put("ada", features=FEATURES | {"skill": 45})
    live.decide_on_page("ada", True)
    live.go_live()
    [outcome] = live.candidate()["outcomes"]
    assert counts(outcome, "said", "result") == (None, {"model": 1, "profile": 2})
    assert live.candidate("c0")["outcomes"][0]["result"] is None


def test_a_word_that_becomes_undecided_no_longer_trains_as_a_rejection(pool):
    pool.set_spec(outcome=OUTCOME | {"negative": ["Rejected", "Withdrawn"]})
    pool.send(pd.concat([history(), history(40, first=200).assign(status="Withdrawn")]))
    pool.set_spec(outcome=OUTCOME | {"undecided": ["Pending", "Withdrawn"]})
    assert decisions_learnt(pool) == 200
    assert pool.listed("outcome")["c200"] is None


def test_a_word_that_was_undecided_is_relabelled_too(pool):
    pool.send(row(status="Pending"))
    assert pool.candidate()["outcomes"] == []
    pool.set_spec(outcome=OUTCOME | {"negative": ["Rejected", "Pending"], "undecided": []})
    assert pool.listed("outcome") == {"ada": False}
    assert pool.candidate()["outcomes"][-1]["said"] == "Pending"


def test_a_swapped_mapping_relabels_words_but_no_yes_or_no_that_a_person_gave(pool):
    pool.send(pd.concat([row("file", status="Hired"), row("page", status=None)]))
    pool.decide_on_page("page", True)
    pool.put("word", features=FEATURES, outcome="Hired")
    pool.put("boolean", features=FEATURES, outcome=True)
    pool.set_spec(outcome=OUTCOME | {"positive": ["Rejected"], "negative": ["Hired"]})
    assert pool.listed("outcome") == {"file": False, "word": False, "page": True, "boolean": True}


def test_a_model_learns_the_swapped_meaning(pool):
    pool.set_spec({"skill": {"kind": "integer"}})
    pool.send(history())
    swapped = OUTCOME | {"positive": ["Rejected"], "negative": ["Hired"]}
    pool.set_spec({"skill": {"kind": "integer"}}, outcome=swapped)
    pool.go_live(pd.concat([row("low", skill=5, status=None), row("high", skill=95, status=None)]))
    assert pool.result("low")["score"] > 0.5 > pool.result("high")["score"]


def test_a_mapping_that_drops_a_stored_word_is_refused(pool):
    pool.set_spec(outcome=OUTCOME | {"negative": ["Rejected", "Ghosted"]})
    pool.send(row(status="Ghosted"))
    pool.set_spec(status=409)
    assert pool.listed("outcome") == {"ada": False}
