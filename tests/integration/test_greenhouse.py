from base64 import b64encode

import pytest
import sqlalchemy as sa

from tests.calling import POOL, WEAK, receiver, send_what_is_due, trained
from whyhire_db.tables.access import greenhouse_orders
from whyhire_service import targets
from whyhire_worker.outbound import chores, sending


class Greenhouse:
    """Greenhouse's side: it orders tests, and asks for the status when it is called back."""

    def __init__(self, admin, monkeypatch):
        self.api = admin.with_role("integration", ["engineers"])
        self.basic = "Basic " + b64encode(f"{self.api.key}:".encode()).decode()
        self.orders, self.completed, self.outages = {}, [], 0
        settings = admin.service.settings
        settings.greenhouse_key = self.api.key
        settings.greenhouse_hosts = settings.webhook_networks = ["127.0.0.1"]
        monkeypatch.setattr(targets, "resolve", lambda host, port: ("127.0.0.1",))

    def call(self, method, name, body=None, status=200):
        headers = {"Authorization": self.basic}
        return self.api.request(method, f"/greenhouse/{name}", body, status, headers).json

    def send_test(self, application, email, site, test="engineers", status=200):
        person = {"first_name": "marker", "last_name": "marker", "preferred_name": None}
        profile = f"{site}/people/1?application_id={application}"
        order = {
            "partner_test_id": test,
            "candidate": person | {"email": email, "greenhouse_profile_url": profile},
            "url": f"{site}/tests/{len(self.orders)}",
            "a_new_field": None,
        }
        reply = self.call("POST", "send_test", order, status)
        assert self.call("POST", "send_test", order, status) == reply
        return self.orders.setdefault(
            f"/tests/{len(self.orders)}", reply.get("partner_interview_id")
        )

    def status(self, order, status=200):
        return self.call("GET", f"test_status?partner_interview_id={order}", status=status)

    def answer(self, _, request):
        if (request.method, request.body, request.headers["Authorization"]) != (
            *("PATCH", b"", self.basic),
        ):
            return 401
        if self.outages:
            self.outages -= 1
            return 503
        self.completed.append(self.status(self.orders[request.path]))
        return 200


@pytest.fixture
def api(embedded):
    return trained(embedded)


def held(service):
    with service.read() as conn:
        return conn.execute(sa.select(greenhouse_orders)).all()


def test_an_order_waits_for_its_profile_and_is_called_back_once(service, monkeypatch):
    service.settings.public_url = "https://hiring.example/"
    monkeypatch.setattr(sending, "PAUSES", (0,))
    api = trained(service)
    ats = Greenhouse(api, monkeypatch)
    [test] = ats.call("GET", "list_tests")
    assert test == {"partner_test_id": "engineers", "partner_test_name": "engineers"}
    with receiver(ats.answer) as server:
        order = ats.send_test(456, "marker@example.com", server.url)
        assert ats.status(order)["partner_status"] == "waiting_for_profile"
        sent = api.put(f"{POOL}/candidates/456", {"features": WEAK})
        send_what_is_due(service)
        assert (ats.status(order)["partner_status"], server.requests) == ("scoring", [])
        [result] = api.finish(sent)["result"]["results"]
        ats.outages = 1
        for _ in range(3):
            send_what_is_due(service)
    [status] = ats.completed
    assert (status["partner_status"], len(server.requests)) == ("complete", 2)
    assert status["partner_score"] == round(100 * result["score"], 1)
    page = f"https://hiring.example/pools/engineers/candidates/{result['key']}"
    assert status["partner_profile_url"] == page
    assert status["metadata"]["What would change it"] == " ".join(result["advice"]["sentences"])
    assert all(isinstance(value, str | int | float) for value in status["metadata"].values())
    assert "marker" not in repr(held(service))


def test_the_application_id_counts_before_the_email(api, monkeypatch):
    ats = Greenhouse(api, monkeypatch)
    api.finish(
        api.put(f"{POOL}/candidates/new", {"features": WEAK, "contact": {"email": "n@example.com"}})
    )
    for application, email, expected in (
        ("c5", "n@example.com", "c5"),
        (9, "N@Example.com", "new"),
    ):
        status = ats.status(ats.send_test(application, email, "https://greenhouse.test"))
        key = api.get(f"{POOL}/candidates/{expected}").json["key"]
        assert status["partner_profile_url"].endswith(f"/candidates/{key}")


def test_the_credential_goes_only_to_configured_hosts(api, monkeypatch):
    default = api.service.settings.greenhouse_hosts
    ats = Greenhouse(api, monkeypatch)
    api.service.settings.greenhouse_hosts = default
    with receiver() as server:
        for host in ("127.0.0.1", "app.greenhouse.io.ats.test", "app.greenhouse.io@ats.test"):
            ats.send_test("c1", None, f"http://{host}:{server.server_port}")
        send_what_is_due(api.service)
    assert server.requests == []
    reasons = [order["callback"] for order in api.get(f"{POOL}/greenhouse-orders").json["orders"]]
    assert ["WHYHIRE_GREENHOUSE_HOSTS" in reason for reason in reasons] == [False, True, True]


def test_orders_of_other_pools_do_not_exist(api, monkeypatch):
    ats = Greenhouse(api, monkeypatch)
    order = ats.send_test("c1", None, "https://greenhouse.test")
    other = api.with_role("integration", ["other"])
    other.get(f"/greenhouse/test_status?partner_interview_id={order}", status=404)
    other.post("/greenhouse/send_test", {"partner_test_id": "engineers", "candidate": {}}, 404)
    assert other.get("/greenhouse/list_tests").json == []
    ats.send_test("c1", None, "https://greenhouse.test", "absent", status=404)


def test_orders_are_exported_erased_and_expired(api, monkeypatch):
    ats = Greenhouse(api, monkeypatch)
    orders = [ats.send_test(n, f"marker{n}@example.com", "https://gh.test") for n in range(4)]
    report = {"api_call": "test_status", "errors": ["marker0"], "partner_interview_id": orders[0]}
    ats.call("POST", "request_errors", report)
    for n in (0, 1):
        contact = {"email": f"marker{n}@example.com"}
        api.put(f"{POOL}/candidates/p{n}", {"features": WEAK, "contact": contact})
        if n == 0:
            [exported] = api.get(f"{POOL}/candidates/p0/export").json["greenhouse_orders"]
            assert exported["errors"] == ["marker0"]
        api.delete(f"{POOL}/candidates/p{n}")  # before any chore has matched the order
        ats.status(orders[n], status=404)
    erased = api.post(f"{POOL}/greenhouse-orders/erase", {"email": "Marker2@example.com"})
    assert erased.json == {"erased": 1}
    chores.expire_records(api.service.app)
    assert [order.id for order in held(api.service)] == orders[3:]
    monkeypatch.setattr(chores, "ORDER_WAIT_DAYS", 0)
    chores.expire_records(api.service.app)
    assert held(api.service) == []
