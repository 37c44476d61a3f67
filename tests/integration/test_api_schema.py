"""Schemathesis against a served installation that holds real records."""

import json
import logging
import os
import subprocess
import sys
import threading

import pytest
from werkzeug.serving import make_server

from tests.calling import POOL, WEAK, trained
from whyhire_service import targets

CHECKS = (
    "not_a_server_error,status_code_conformance,content_type_conformance,"
    "response_headers_conformance,response_schema_conformance,negative_data_rejection,"
    "unsupported_method,use_after_free,ignored_auth"
)
# For a longer search, raise this and vary the seed.
EXAMPLES = os.environ.get("WHYHIRE_FUZZ_EXAMPLES", "5")
SEED = os.environ.get("WHYHIRE_FUZZ_SEED", "0")


def real_parameters(api):
    """Ids that exist, so that the routes get past their look-ups. What destroys gets spares."""
    job = api.finish(api.post(f"{POOL}/jobs", {"kind": "advise", "candidates": ["c1", "c2"]}))
    export = api.finish(api.post(f"{POOL}/jobs", {"kind": "audit_export"}))
    api.finish(api.put(f"{POOL}/candidates/spare", {"features": WEAK}))
    hook = api.post(f"{POOL}/webhooks", {"url": "https://ats.test"}).json["id"]
    order = {"partner_test_id": "engineers", "candidate": {"email": "c1@example.com"}}
    interview = api.post("/greenhouse/send_test", order).json
    ids = {"candidates": "c1", "jobs": job["id"], "webhooks": hook}
    operations = {
        **{f"^{name}$": {"pool": "spare"} for name in ("put_pool", "delete_pool")},
        "^erase_candidate$": {"id": "spare"},
        "^get_job_file$": {"id": export["id"], "name": "audit-rows.csv"},
        "^test_status$": interview,
    }
    common = {"pool": "engineers", "version": 1, "number": 1, "name": "report.html"}
    sections = [
        *(("operation-id", name, values) for name, values in operations.items()),
        *(("path", f"/{name}/", {"id": id_}) for name, id_ in ids.items()),
    ]
    return {
        "parameters": common,
        "operations": [{f"include-{by}-regex": p, "parameters": v} for by, p, v in sections],
    }


@pytest.mark.timeout(3000)
def test_schemathesis_finds_no_server_error_or_schema_mismatch(
    on_servers, tmp_path, monkeypatch, caplog
):
    import tomlkit

    caplog.set_level(logging.ERROR, "werkzeug")
    monkeypatch.setattr(targets, "resolve", lambda host, port: ("127.0.0.1",))
    on_servers.settings.webhook_networks = ["127.0.0.1"]
    api = trained(on_servers)  # PostgreSQL refuses more values than SQLite does
    (tmp_path / "schemathesis.toml").write_text(tomlkit.dumps(real_parameters(api)))
    (tmp_path / "openapi.json").write_text(json.dumps(api.get("/openapi.json").json))
    server = make_server("127.0.0.1", 0, api.app, threaded=True)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    line = [
        *(sys.executable, "-m", "schemathesis.cli", "run", "openapi.json", f"--checks={CHECKS}"),
        *(f"--url=http://127.0.0.1:{server.port}", f"--header=Authorization: Bearer {api.key}"),
        *(f"--max-examples={EXAMPLES}", f"--seed={SEED}", "--no-shrink", "--no-color"),
        *("--phases=" + os.environ.get("WHYHIRE_FUZZ_PHASES", "fuzzing"), "--mode=all"),
        *("--suppress-health-check=all", "--generation-database=none"),
    ]
    try:
        done = subprocess.run(line, cwd=tmp_path, capture_output=True, text=True)
    finally:
        server.shutdown()
    print(done.stdout)
    assert done.returncode == 0, done.stderr
