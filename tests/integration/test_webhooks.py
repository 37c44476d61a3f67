import shutil
import socket
import ssl
import subprocess
import threading
from contextlib import suppress

import pytest
import sqlalchemy as sa
from standardwebhooks import Webhook

from tests.calling import POOL, WEAK, Caller, receiver, send_what_is_due, trained
from tests.conftest import need
from tests.servers import wait_until
from tests.service import SMALL_SPEC
from whyhire_db.stores.results import feed
from whyhire_db.tables import access
from whyhire_service import targets
from whyhire_service.settings import Settings
from whyhire_worker.outbound import chores, sending
from whyhire_worker.outbound.webhooks import deliver

HOOKS = f"{POOL}/webhooks"


@pytest.fixture(autouse=True)
def names(monkeypatch):
    """The only resolver. Loopback is configured, since the receivers are there."""
    known = {"127.0.0.1": ("127.0.0.1",), "ats.test": ("127.0.0.1",)}
    monkeypatch.setattr(targets, "resolve", lambda host, port: known[host])
    monkeypatch.setenv(targets.NETWORKS, "127.0.0.1")  # before any `Settings` reads it
    return known


@pytest.fixture
def api(embedded):
    return trained(embedded)


def events(server, hook):
    return [Webhook(hook["secret"]).verify(r.body, dict(r.headers)) for r in server.requests]


def outbox_size(service):
    with service.read() as conn:
        return conn.scalar(sa.select(sa.func.count()).select_from(access.outbox))


def test_two_senders_deliver_the_feed_and_each_event_once_and_signed(service):
    api = Caller(service)
    api.put(POOL, data=SMALL_SPEC.dumps())
    with receiver() as server:
        hook = api.post(HOOKS, {"url": f"{server.url}/in?token=1", "batch_size": 150}).json
        service.trained_pool()
        assert outbox_size(service) == 0
        rival = threading.Thread(target=deliver, args=(service.app, hook["id"]))
        rival.start()
        send_what_is_due(service)
        rival.join()
        send_what_is_due(service)
    assert {request.path for request in server.requests} == {"/in?token=1"}
    got = events(server, hook)
    batches = [event["data"] for event in got if event["type"] == "results.changed"]
    assert [len(batch["results"]) for batch in batches] == [150, 150, 100]
    assert ([r for batch in batches for r in batch["results"]], batches[-1]["next"]) == api.feed()
    others = [(e["type"], e["data"].get("kind")) for e in got if e["type"] != "results.changed"]
    assert others == [
        ("job.ended", "import"),
        ("audit.stored", None),
        ("model.promoted", None),
        ("job.ended", "train"),
    ]
    log = api.get(f"{HOOKS}/{hook['id']}/deliveries").json["deliveries"]
    assert [d["message"] for d in log[::-1]] == [r.headers["webhook-id"] for r in server.requests]
    assert hook["secret"] not in api.get(HOOKS).text


def test_a_retry_keeps_its_id_follows_no_redirect_and_drops_the_erased(api, monkeypatch):
    answers = iter([500, 307, 200, 200])
    with receiver(lambda *_: next(answers)) as server:
        hook = api.post(HOOKS, {"url": server.url, "events": ["results.changed"]}).json
        batch = [{"id": id_, "features": WEAK} for id_ in ("marker", "stays")]
        api.finish(api.post(f"{POOL}/candidates", {"candidates": batch}))
        send_what_is_due(api.service)
        send_what_is_due(api.service)
        assert len(server.requests) == 1  # it pauses after a failure
        api.delete(f"{POOL}/candidates/marker")
        monkeypatch.setattr(sending, "PAUSES", (0, 0))
        api.post(f"{HOOKS}/{hook['id']}/resume")
        send_what_is_due(api.service)
        send_what_is_due(api.service)
    ids = [request.headers["webhook-id"] for request in server.requests]
    assert ids[0] == ids[1] == ids[2] != ids[3]
    assert {request.path for request in server.requests} == {"/"}
    told = [[r["candidate"] for r in event["data"]["results"]] for event in events(server, hook)]
    assert told == [["marker", "stays"], ["stays"], ["stays"], [None]]
    assert outbox_size(api.service) == 0


@pytest.mark.parametrize(("status", "attempts"), [(410, 1), (503, 3)])
def test_a_receiver_that_is_gone_is_disabled_and_loses_nothing(api, monkeypatch, status, attempts):
    monkeypatch.setattr(sending, "PAUSES", (0, 0))
    answers = [status]
    with receiver(lambda *_: answers[-1]) as server:
        hook = api.post(HOOKS, {"url": server.url, "from_start": True, "batch_size": 400}).json
        for _ in range(5):
            send_what_is_due(api.service)
        assert len(server.requests) == attempts
        assert str(status) in api.get(HOOKS).json["webhooks"][0]["disabled"]
        answers.append(204)
        api.post(f"{HOOKS}/{hook['id']}/resume")
        send_what_is_due(api.service)
    assert len(events(server, hook)[attempts]["data"]["results"]) == 400


def test_a_webhook_crosses_the_gap_that_a_restore_leaves_in_the_feed(api):
    with receiver() as server:
        hook = api.post(HOOKS, {"url": server.url}).json
        for id_ in ("before", "after"):
            api.finish(api.put(f"{POOL}/candidates/{id_}", {"features": WEAK}))
            with api.service.write() as conn:
                feed.leave_gap(conn)
        send_what_is_due(api.service)
    told = [r["candidate"] for event in events(server, hook) for r in event["data"]["results"]]
    assert told == ["before", "after"]


def test_a_receiver_that_trickles_holds_up_nobody_and_is_cut_off(api, monkeypatch):
    released = threading.Event()

    def trickle(handler, _):
        with suppress(OSError):
            while not released.wait(0.02):
                handler.wfile.write(b"H")

    with receiver(trickle) as slow, receiver() as quick:
        for server in (slow, quick):
            api.post(HOOKS, {"url": server.url})
        api.finish(api.put(f"{POOL}/candidates/new", {"features": WEAK}))
        chores.send_webhooks(api.service.app)
        wait_until(lambda: slow.requests and quick.requests)
        api.finish(api.put(f"{POOL}/candidates/next", {"features": WEAK}))
        wait_until(lambda: chores.send_webhooks(api.service.app) or len(quick.requests) == 2)
        assert len(slow.requests) == 1
        monkeypatch.setattr(sending, "ANSWER_SECONDS", 0.2)
        assert "no answer" in sending.send(api.service.settings, "POST", slow.url, {}, b"").error
        released.set()
        send_what_is_due(api.service)


def test_private_addresses_are_refused_and_never_connected_to(embedded, names, monkeypatch):
    embedded.settings.webhook_networks = []
    connected = []

    def connect(_, address):
        connected.append(address[0])
        raise ConnectionRefusedError

    monkeypatch.setattr(socket.socket, "connect", connect)
    api, public = Caller(embedded), "8.8.8.8"
    api.put(POOL, data=SMALL_SPEC.dumps())
    for address in (
        *("127.0.0.1", "10.1.2.3", "172.16.0.1", "192.168.0.1", "169.254.1.1", "100.64.0.1"),
        *("0.0.0.0", "224.0.0.1", "::1", "::", "fe80::1", "fd00::1", "fec0::1", "ff02::1"),
        *("::ffff:10.0.0.1", "::10.0.0.1", "64:ff9b::10.0.0.1", "2002:a00:1::"),
    ):
        for names["ats.test"] in ((address,), (public, address)):
            assert "private" in api.post(HOOKS, {"url": "https://ats.test"}, 422).json["detail"]
            assert (
                "private"
                in sending.send(embedded.settings, "POST", "https://ats.test", {}, b"").error
            )
    names["ats.test"] = (public,)
    for url in ("http://ats.test", "ftp://ats.test", "https://a:b@ats.test", "ats.test", "https:"):
        api.post(HOOKS, {"url": url}, status=422)
    hook = api.post(HOOKS, {"url": "https://ats.test"}, status=201).json
    names["ats.test"] = ("10.1.2.3",)  # it turns private after it was accepted
    api.post(api.post(f"{POOL}/jobs", {"kind": "audit"}).location + "/cancel")
    send_what_is_due(embedded)
    assert "private" in api.get(f"{HOOKS}/{hook['id']}/deliveries").json["deliveries"][0]["error"]
    assert connected == []


def test_https_goes_to_the_checked_address_and_verifies_the_name(names, tmp_path, monkeypatch):
    if not shutil.which("openssl"):
        need("OpenSSL")
    pem, subject = (
        tmp_path / "ats.pem",
        ["-subj", "/CN=x", "-addext", "subjectAltName=DNS:ats.test"],
    )
    make = "openssl req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -keyout key"
    subprocess.run([*make.split(), "-out", pem, *subject], cwd=tmp_path, check=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(pem, tmp_path / "key")
    looked_up, look_up = [], socket.getaddrinfo

    def literal_only(host, *others):
        looked_up.append(host)
        return look_up("127.0.0.1", *others)

    monkeypatch.setattr(socket, "getaddrinfo", literal_only)
    names["other.test"] = names["ats.test"]
    with receiver(tls=tls) as server:

        def post(host):
            return sending.send(
                Settings(), "POST", f"https://{host}:{server.server_port}", {}, b"{}"
            )

        assert "Cert" in post("ats.test").error
        monkeypatch.setenv("SSL_CERT_FILE", str(pem))
        assert "Cert" in post("other.test").error
        assert post("ats.test").status == 200
    assert [r.headers["Host"] for r in server.requests] == [f"ats.test:{server.server_port}"]
    assert set(looked_up) == {"127.0.0.1"}


def test_the_scheduler_delivers_by_itself(api):
    with receiver() as server, api.service.process("scheduler"):
        hook = api.post(HOOKS, {"url": server.url}).json
        api.finish(api.put(f"{POOL}/candidates/new", {"features": WEAK}))
        wait_until(lambda: server.requests)
    assert events(server, hook)[0]["data"]["results"][0]["candidate"] == "new"
