"""A file changes a fact only when it says something new."""

import pytest

from tests.pool_client import FEATURES, counts, row

DECIDE = {
    "page": lambda pool, positive: pool.decide_on_page("ada", positive),
    "api": lambda pool, positive: pool.put("ada", outcome=positive),
}
SET_SKILL = {
    "page": lambda pool, skill: pool.correct_on_page("ada", skill=skill),
    "api": lambda pool, skill: pool.put("ada", features=FEATURES | {"skill": skill}),
}


def send_for_conflicts(pool, frame):
    job = pool.api.finish(pool.upload(frame))
    rows = pool.api.get(f"/v1/jobs/{job['id']}/conflicts").json["rows"]
    assert job["result"]["conflicts"] == len(rows)
    return rows


@pytest.mark.parametrize("door", DECIDE)
def test_a_repeated_file_undoes_no_later_decision(pool, door):
    pool.send(row(status="Rejected"))
    DECIDE[door](pool, True)
    result = pool.send(row(status="Rejected"))
    assert [outcome["positive"] for outcome in pool.candidate()["outcomes"]] == [False, True]
    assert counts(result, "updated", "unchanged", "conflicts") == (0, 1, 0)


@pytest.mark.parametrize("door", SET_SKILL)
def test_a_repeated_file_undoes_no_later_change_to_a_profile(pool, door):
    pool.send(row(skill=40))
    SET_SKILL[door](pool, 90)
    result = pool.send(row(skill=40))
    assert (pool.candidate()["features"]["skill"], pool.candidate()["profile"]) == (90, 2)
    assert counts(result, "updated", "unchanged", "conflicts") == (0, 1, 0)


def test_a_repeated_file_undoes_no_later_contact_or_protected_value(pool):
    pool.send(row())
    pool.put("ada", contact={"email": "lovelace@example.com"}, protected={"sex": "Male"})
    pool.send(row())
    assert pool.candidate()["contact"]["email"] == "lovelace@example.com"
    assert pool.get("/candidates/ada/protected")["protected"] == {"sex": "Male"}


def test_a_file_changes_what_is_new_in_it_beside_a_correction(pool):
    pool.send(row(skill=40, city="York"))
    pool.correct_on_page("ada", skill=90)
    result = pool.send(row(skill=40, city="Hull"))
    assert counts(pool.candidate()["features"], "skill", "city") == (90, "Hull")
    assert counts(result, "updated", "conflicts") == (1, 0)


def test_where_both_changed_a_value_the_persons_stands_and_the_conflict_is_listed_once(pool):
    pool.send(row(skill=40))
    pool.correct_on_page("ada", skill=90)
    conflict = {"id": "ada", "key": pool.candidate()["key"], "column": "skill"}
    assert send_for_conflicts(pool, row(skill=45)) == [conflict]
    assert send_for_conflicts(pool, row(skill=45)) == []
    assert pool.candidate()["features"]["skill"] == 90


def test_where_both_decided_the_persons_decision_stands_and_the_conflict_is_listed(pool):
    pool.send(row(status="Pending"))
    pool.decide_on_page("ada", True)
    conflicts = send_for_conflicts(pool, row(status="Rejected"))
    assert [conflict["column"] for conflict in conflicts] == ["status"]
    assert pool.listed("outcome") == {"ada": True}


def test_a_file_that_catches_up_with_a_person_is_no_conflict(pool):
    pool.send(row(skill=40, status="Rejected"))
    pool.correct_on_page("ada", skill=90)
    pool.decide_on_page("ada", True)
    assert send_for_conflicts(pool, row(skill=90, status="Hired")) == []


@pytest.mark.parametrize("news", [{"status": "Hired"}, {"name": "Ada King"}, {"sex": "Male"}])
def test_any_changed_fact_counts_as_an_update(pool, news):
    pool.send(row())
    assert counts(pool.send(row(**news)), "created", "updated", "unchanged") == (0, 1, 0)


def test_a_blank_in_a_file_wipes_nothing(pool):
    pool.send(row())
    before = pool.candidate(), pool.get("/candidates/ada/protected")
    result = pool.send(row(**dict.fromkeys(["sex", "name", "email", "status", *FEATURES])))
    assert (pool.candidate(), pool.get("/candidates/ada/protected")) == before
    assert counts(result, "updated", "unchanged", "withdrawn") == (0, 1, 0)


def test_a_null_through_the_api_wipes_a_value_and_the_same_file_does_not_put_it_back(pool):
    pool.send(row())
    nulls = {"contact": {"email": None}, "protected": {"sex": None}}
    pool.put("ada", features=FEATURES | {"city": None}, **nulls)
    for _ in range(2):
        assert pool.candidate()["contact"] == {"name": "Ada Byron", "email": None}
        assert pool.candidate()["features"]["city"] is None
        assert pool.get("/candidates/ada/protected")["protected"].get("sex") is None
        pool.send(row())
