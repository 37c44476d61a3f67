import io
import re

import pytest
from catboost import CatBoostClassifier

from tests.calling import POOL, WEAK, Caller, trained
from tests.service import SMALL_SPEC, small_history

_FOR_ALL = {"/healthz", "/readyz"}
# Written out, so that a slip in the product's own table shows.
_CONFIGURING = {
    *("put_pool", "delete_pool", "change_settings", "pause_pool", "resume_pool"),
    "set_threshold",
    *("import_model", "promote_model", "roll_back", "place_legal_hold", "lift_legal_hold"),
    *("create_webhook", "list_webhooks", "delete_webhook", "resume_webhook", "list_deliveries"),
    *("create_key", "list_keys", "revoke_key"),
}
_OVERSIGHT = {
    *("get_protected", "export_candidate", "export_bundle", "export_catboost"),
    *("read_log", "read_pool_log"),
}
_ERASING = {"erase_candidate", "erase_waiting_orders"}
_WORKING = {
    *("import_file", "put_candidate", "put_candidates", "what_if"),
    *("list_tests", "send_test", "test_status", "request_errors"),
}
REFUSED = {
    "integration": _CONFIGURING | _OVERSIGHT,
    "recruiter": _CONFIGURING | _OVERSIGHT | _ERASING,
    "auditor": _CONFIGURING | _WORKING | _ERASING,
}


@pytest.fixture
def api(embedded):
    return trained(embedded)


def operations(api, pool="absent", id_="1"):
    for path, methods in api.get("/openapi.json").json["paths"].items():
        filled = re.sub(r"\{\w+\}", "1", path.replace("{pool}", pool).replace("{id}", id_))
        for method, operation in methods.items():
            if path not in _FOR_ALL:
                yield method.upper(), filled, operation.get("operationId")


def status_of(api, method, path):
    headers = {"Authorization": f"Bearer {api.key}"}
    return api.app.test_client().open(path, method=method, headers=headers).status_code


def test_nothing_is_served_without_a_key_in_force(embedded):
    api = Caller(embedded)
    revoked = api.with_role("admin")
    revoked.get("/v1/pools")
    api.delete(f"/v1/keys/{revoked.key.split('_')[1]}")
    every = list(operations(api))
    assert len(every) > 50
    for method, path, _ in every:
        for given in ("", f"Bearer {revoked.key}", f"Bearer {api.key}x", "Basic !", "Bearer é=1"):
            refusal = api.request(method, path, status=401, headers={"Authorization": given})
            assert "WWW-Authenticate" in refusal.headers
    assert api.get("/readyz", headers={"Authorization": ""}).json["workers"] is None
    assert api.get("/readyz").json["broker"]


@pytest.mark.parametrize("role", REFUSED)
def test_each_role_is_refused_what_is_not_its_own(embedded, role):
    api = Caller(embedded, role)
    refused = {name for *call, name in operations(api) if status_of(api, *call) == 403}
    assert refused == REFUSED[role]


def test_an_auditor_asks_for_audits_and_changes_nothing(api):
    auditor = api.with_role("auditor")
    auditor.post(f"{POOL}/jobs", {"kind": "audit"}, status=202)
    auditor.post(f"{POOL}/jobs", {"kind": "train"}, status=403)
    auditor.post(api.post(f"{POOL}/jobs", {"kind": "train"}).location + "/cancel", status=403)


def test_a_limited_key_cannot_tell_that_other_pools_or_their_jobs_exist(api):
    job = api.get(f"{POOL}/jobs").json["jobs"][0]["id"]
    limited = api.with_role("admin", ["mine"])
    limited.put("/v1/pools/mine", data=SMALL_SPEC.dumps(), status=201)
    assert [pool["name"] for pool in limited.get("/v1/pools").json["pools"]] == ["mine"]
    open_to_it = set()
    for (method, real, name), (_, absent, _) in zip(
        operations(api, "engineers", job), operations(api, "absent", "0" * 32), strict=True
    ):
        if (status := status_of(limited, method, real)) not in (403, 404):
            open_to_it.add(name)
        assert status == status_of(limited, method, absent)
    greenhouse = {"list_tests", "send_test", "test_status", "request_errors"}
    assert open_to_it == {"list_pools", "get_metrics", "get_openapi", *greenhouse}
    assert b"engineers" not in limited.get("/metrics").data
    others = api.get(f"{POOL}/candidates/c1").json["key"]
    api.get(f"{POOL}/candidates/c1/protected")
    assert limited.get(f"/v1/pools/mine/log?about={others}").json == {"entries": []}


def test_only_admins_and_auditors_read_protected_attributes_and_counts(api):
    recruiter, auditor = api.with_role("recruiter"), api.with_role("auditor")
    for path in ("candidates/c1", "candidates/c1/result", "candidates", "results", "results.csv"):
        assert not re.search(b"(?i)male", recruiter.get(f"{POOL}/{path}").data)
    assert auditor.get(f"{POOL}/candidates/c1/protected").json == {"protected": {"sex": "Male"}}
    [audit] = recruiter.get(f"{POOL}/audits").json["audits"]
    path = f"{POOL}/audits/{audit['id']}"
    for name in ("", "/files/audit.json"):
        for caller, shown in ((auditor, True), (recruiter, False)):
            groups = caller.get(path + name).json["tables"][0]["groups"]
            assert {group["applicants"] is not None for group in groups} == {shown}
    for name in audit["files"]:
        assert recruiter.get(f"{path}/files/{name}").data
    recruiter.post(f"{POOL}/jobs", {"kind": "audit_export"}, status=403)
    job = auditor.finish(auditor.post(f"{POOL}/jobs", {"kind": "audit_export"}))
    file = f"/v1/jobs/{job['id']}/files/{job['result']['files'][0]}"
    assert b"Female" in auditor.get(file).data
    recruiter.get(file, status=403)


def test_an_upload_and_its_bad_cells_are_not_read_back(embedded):
    api = Caller(embedded)
    recruiter = api.with_role("recruiter")
    api.put(POOL, SMALL_SPEC.model_dump(mode="json") | {"protected": {"age": {"kind": "age"}}})
    rows = small_history(3).assign(age=[30, 731, 40], skill=["1", "2", "lots"])
    attached = {"file": (io.BytesIO(rows.to_csv(index=False).encode()), "people.csv")}
    sent = api.post(f"{POOL}/imports", data=attached)
    api.get(f"{sent.location}/files/upload", status=404)
    assert api.finish(sent)["result"]["rejected"] == 2
    for caller in (api, recruiter):
        age, skill = caller.get(f"{sent.location}/rejected-rows").json["rows"]
        assert [(r["row"], r["column"]) for r in (age, skill)] == [(3, "age"), (4, "skill")]
        assert ("731" in age["reason"], "lots" in skill["reason"]) == (False, False)
    sent = api.post(f"{POOL}/imports", data=rows[1:2].to_csv(index=False))
    assert "'age'" in (error := api.finish(sent, "failed")["error"])
    assert "731" not in error
    assert recruiter.get(sent.location).json["error"] == error
    assert recruiter.get(f"{POOL}/jobs").json["jobs"][0]["error"] == error


def test_plots_of_a_model_that_takes_a_protected_attribute_are_withheld(api, tmp_path):
    rows = small_history()
    model = CatBoostClassifier(5, verbose=False, cat_features=["sex"], allow_writing_files=False)
    model.fit(rows[["skill", "sex"]], rows["hired"] == "yes").save_model(tmp_path / "m.cbm")
    api.finish(api.post(f"{POOL}/models", data=(tmp_path / "m.cbm").read_bytes()))
    api.post(f"{POOL}/models/2/promote", {"reason": "Why not"}, status=409)
    recruiter, plot = api.with_role("recruiter"), {"kind": "overview", "model": 2}
    recruiter.post(f"{POOL}/plots", plot, status=403)
    job = api.finish(api.post(f"{POOL}/plots", plot))
    recruiter.get(f"/v1/jobs/{job['id']}/files/overview.svg", status=403)


def test_the_rate_limit_is_for_each_key(embedded):
    embedded.settings.rate_limit = 0.2
    api = Caller(embedded)
    api.get("/v1/pools")
    api.get("/v1/pools")
    assert 1 <= int(api.get("/v1/pools", status=429).headers["Retry-After"]) <= 10
    api.with_role("admin").get("/v1/pools")


def test_bodies_past_the_limits_are_refused_with_the_cause(api):
    def refused(status, **options):
        return api.put(f"{POOL}/candidates/new", status=status, **options).json["detail"]

    assert "33,554,432 bytes" in refused(413, data=b" " * (2**25 + 1))
    assert "recursion limit" in refused(400, data="[" * 100_000)
    assert "line 1 column 2" in refused(400, data="{oops")
    assert "features.city: Give a number" in refused(422, json={"features": {"city": {"a": 1}}})
    assert "protected" in refused(422, json={"features": WEAK | {"sex": "Male"}})
    many = [{"id": number, "features": {}} for number in range(5001)]
    assert "5000" in api.post(f"{POOL}/candidates", {"candidates": many}, status=422).json["detail"]
    assert "empty" in api.post(f"{POOL}/imports", status=422).json["detail"]
