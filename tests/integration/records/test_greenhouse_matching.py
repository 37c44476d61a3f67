"""An order is answered with the score of its own application."""

import pytest

from tests.pool_client import FEATURES, row


def order(pool, application):
    """Ada's order. It has no callback address, so nothing is sent anywhere."""
    profile = f"https://greenhouse.test/people/1?application_id={application}"
    person = {"email": "ada@example.com", "greenhouse_profile_url": profile}
    placed = pool.api.post(
        "/greenhouse/send_test", {"partner_test_id": "engineers", "candidate": person}
    )
    path = f"/greenhouse/test_status?partner_interview_id={placed.json['partner_interview_id']}"
    return lambda: pool.api.get(path).json


@pytest.mark.parametrize(
    ("earlier", "status", "ordered"),
    [
        pytest.param("1001", "Pending", False, id="has an application id"),
        pytest.param("ada", "Rejected", False, id="is decided"),
        pytest.param("ada", "Pending", True, id="answered another order"),
    ],
)
def test_an_order_for_a_new_application_waits_for_its_own_profile(live, earlier, status, ordered):
    live.send(row(earlier, skill=5, status=status))
    if ordered:
        assert order(live, 1001)()["partner_status"] == "complete"
    state = order(live, 2002)
    assert state()["partner_status"] == "waiting_for_profile"
    live.put("2002", features=FEATURES | {"skill": 95})
    assert state()["partner_score"] == round(100 * live.result("2002")["score"], 1)


def test_an_order_is_matched_by_email_to_an_open_application_with_an_id_of_its_own(live):
    live.send(row("ada", status="Pending"))
    assert order(live, 2002)()["partner_score"] == round(100 * live.result("ada")["score"], 1)
