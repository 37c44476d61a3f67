import json
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import urllib3

from tests.calling import POOL, WEAK, trained
from tests.servers import wait_until
from whyhire_db.stores.jobs import jobs

WITHOUT_MODEL_CODE = f"""
import sys
from whyhire_api.app import create_app
from whyhire_service.context import Service
from whyhire_service.settings import Settings

client = create_app(Service(Settings())).test_client()
client.environ_base["HTTP_AUTHORIZATION"] = "Bearer " + sys.argv[1]
for path in (
    "/candidates", "/candidates/c1/result", "/candidates/c1/export", "/results", "/results.parquet",
    "/models", "/models/1/model.cbm", "/audits/1/files/report.html", "/audits/1/files/tables.csv",
):
    assert client.get("{POOL}" + path).status_code == 200, path
for path, body in (
    ("/jobs", dict(kind="advise", method="rgd", limits=dict(skill=dict(max=90)))),
    ("/plots", dict(kind="bar")),
    ("/candidates", dict(candidates=[dict(id="new", features={WEAK})])),
    ("/candidates/c1/what-if", dict(features=dict(skill=1))),
):
    assert client.post("{POOL}" + path, json=body).status_code == 202, path
print(*sys.modules.keys() & ("catboost", "numba", "shap", "torch", "whyhire_training"))
"""


def test_the_api_loads_no_model_code(embedded):
    line = [sys.executable, "-c", WITHOUT_MODEL_CODE, trained(embedded).key]
    done = subprocess.run(line, env=embedded.environment, capture_output=True, text=True)
    assert (done.returncode, done.stdout.strip()) == (0, ""), done.stderr


def test_the_server_keeps_people_out_of_its_logs_and_answers_waiters_as_it_stops(
    embedded, tmp_path
):
    trained(embedded)
    key = embedded.command("keys", "create", "--role=integration", "--pool=engineers").stdout
    assert key.count("\n") == 1
    assert len(key) < 171  # Greenhouse's limit
    headers = {"Authorization": f"Bearer {(key := key.strip())}"}
    log, debug = tmp_path / "log", {"WHYHIRE_LOG_LEVEL": "debug"}

    def call(method, path, more=None, **options):
        return urllib3.request(method, address + path, headers=headers | (more or {}), **options)

    def send_raw(text):
        with socket.create_connection(("127.0.0.1", int(address.rpartition(":")[2]))) as line:
            line.sendall(text.encode())
            line.shutdown(socket.SHUT_WR)
            return line.makefile("rb").readline()

    with ThreadPoolExecutor() as threads, log.open("w") as file:
        with embedded.served("api", stderr=file, environment=debug) as address:
            sent = call("PUT", f"{POOL}/candidates/marker%2Fresult", json={"features": WEAK})
            assert sent.json()["stored"][0]["candidate"] == "marker/result"
            assert call("GET", f"{POOL}/candidates?search=marker").status == 200
            assert call("GET", "/letter/marker").status == 404
            assert call("POST", f"{POOL}/imports", body=iter([b"id\n", b"c1"])).status == 202
            assert b" 400 " in send_raw("GET /marker marker HTTP/1.1\r\n\r\n")
            cut = f"Host: x\r\nAuthorization: Bearer {key}\r\nContent-Length: 99\r\n\r\nid\nc1"
            assert b" 400 " in send_raw(f"POST {POOL}/imports HTTP/1.1\r\n{cut}")
            assert 'route="/v1/pools/<pool>/imports",status="202"} 1' in (
                call("GET", "/metrics").data.decode()
            )
            prefer, body = {"Prefer": "wait=60"}, {"kind": "audit"}
            waiter = threads.submit(call, "POST", f"{POOL}/jobs", prefer, json=body, timeout=50)

            def recent(kind):
                with embedded.read() as conn:
                    return jobs.recent(conn, embedded.pool().id, states=["queued"], kinds=[kind])

            wait_until(lambda: recent("audit"))
        assert waiter.result().json()["state"] == "queued"
    assert len(recent("import")) == 1
    lines = [json.loads(line) for line in log.read_text().splitlines()]
    assert any(line.get("job") == sent.json()["id"] for line in lines)
    assert "marker" not in log.read_text()
    assert key not in log.read_text()
    embedded.command("keys", "revoke", key)
    listed = embedded.command("keys", "list").stdout.splitlines()[-1]
    assert (key.split("_")[1] in listed, listed.count("UTC")) == (True, 2)
