import io
import math
from urllib.parse import quote

import pandas as pd
import pytest
from catboost import CatBoostClassifier

from tests.calling import POOL, WEAK, Caller, trained
from tests.service import SMALL_SPEC, small_history
from whyhire import Model
from whyhire_db.stores.jobs import jobs


@pytest.fixture
def api(embedded):
    return trained(embedded)


def test_the_main_job_runs_over_http(service):
    api = Caller(service)
    api.put(POOL, data=SMALL_SPEC.dumps(), content_type="application/toml", status=201)
    file = small_history().to_csv(index=False)
    # This is the content type that curl gives to --data-binary.
    sent = api.post(f"{POOL}/imports", data=file, content_type="application/x-www-form-urlencoded")
    assert (sent.json["state"], sent.headers["Retry-After"]) == ("queued", "1")
    assert "bulk queue: none is running" in sent.json["waiting_for"]
    assert api.finish(sent)["result"]["created"] == 400
    api.put(f"{POOL}/candidates/early", {"features": WEAK}, status=201)
    api.get(f"{POOL}/candidates/early/result", status=404)
    assert api.run(kind="train", candidates=[], method=None)["promoted"]

    job = api.finish(api.put(f"{POOL}/candidates/new", {"features": WEAK}))
    assert job["result"].keys() == {"model", "results"}
    [result] = job["result"]["results"]
    log_odds = result["base_value"] + sum(result["contributions"].values())
    assert result["score"] == pytest.approx(1 / (1 + math.exp(-log_odds)), abs=1e-6)
    assert result["advice"]["score"] >= result["threshold"] > result["score"]
    current = api.get(f"{POOL}/candidates/new/result").json
    assert result.items() <= current.items()
    assert current["reasons"]["top_against"][0]["sentence"].startswith("Skill score (35) lowered")
    entries, cursor = api.feed()
    assert len({entry["candidate"] for entry in entries}) == len(entries) == 402
    assert api.get(f"{POOL}/results?after={cursor}").json == {"results": [], "next": cursor}


@pytest.mark.parametrize("content_type", [None, "application/json", "text/plain"])
def test_a_spec_is_toml_or_json_whatever_the_content_type(embedded, content_type):
    api = Caller(embedded)
    as_toml = api.put(POOL, data="\ufeff" + SMALL_SPEC.dumps(), content_type=content_type).json
    as_json = api.put(
        POOL, data=SMALL_SPEC.model_dump_json(), content_type=content_type, status=200
    )
    assert as_toml == as_json.json == api.get(POOL).json
    assert "Did you mean 'outcome'" in api.put(POOL, {"outcom": 1}, status=422).json["detail"]
    for unreadable in (b"\xff\xfe", "a = " + "9" * 5000, "a = " + "[" * 5000):
        api.put(POOL, data=unreadable, status=422)


def test_a_result_says_when_a_newer_profile_waits_and_a_job_says_why(api):
    api.post(f"{POOL}/pause")
    sent = api.put(f"{POOL}/candidates/c1", {"features": WEAK})
    assert "paused" in api.finish(sent, "queued")["waiting_for"]
    old = api.get(f"{POOL}/candidates/c1/result").json
    assert (old["pending"], old["profile"], old["newest_profile"]) == (True, 1, 2)
    api.post(f"{POOL}/resume")
    api.finish(sent)
    assert not api.get(f"{POOL}/candidates/c1/result").json["pending"]
    assert [r["profile"] for r in api.get(f"{POOL}/candidates/c1/results").json["results"]] == [
        2,
        1,
    ]
    [same] = api.put(f"{POOL}/candidates/c1", {"features": WEAK}, status=200).json["stored"]
    assert (same["profile"], same["changed"]) == (2, False)


def test_ids_may_hold_slashes_spaces_and_the_names_of_routes(api):
    for id_ in ("a/b c", "a//b", "50%", "%2F", "é/ü?#", "result", "c1/result", "x/legal-hold"):
        path = f"{POOL}/candidates/{quote(id_, safe='')}"
        api.put(path, {"id": "another", "features": WEAK}, status=422)
        api.finish(api.put(path, {"id": id_, "features": WEAK}))
        assert api.get(f"{path}/result").json["candidate"] == api.get(path).json["id"] == id_
    assert api.get(f"{POOL}/candidates/a/b%20c/result").json["candidate"] == "a/b c"
    api.put(f"{POOL}/candidates/c2/result", {"features": WEAK}, status=405)


def test_a_batch_is_stored_whole_or_not_at_all(api):
    good = [{"id": number, "features": WEAK | {"skill": number}} for number in (7, 3, 5)]
    bad = {"id": "odd", "features": {"skill": "lots"}}
    refused = api.post(f"{POOL}/candidates", {"candidates": [*good, bad]}, status=422)
    assert "'odd'" in refused.json["detail"]
    assert api.get(POOL).json["candidates"] == 400
    sent = api.post(f"{POOL}/candidates", {"candidates": good})
    assert [entry["candidate"] for entry in sent.json["stored"]] == ["7", "3", "5"]
    assert [r["candidate"] for r in api.finish(sent)["result"]["results"]] == ["7", "3", "5"]


def test_a_decision_is_recorded_without_the_profile(api):
    api.finish(api.put(f"{POOL}/candidates/new", {"features": WEAK}))
    api.put(f"{POOL}/candidates/new", {"outcome": "no", "automatic": True}, status=200)
    [outcome] = api.get(f"{POOL}/candidates/new").json["outcomes"]
    assert (outcome["positive"], outcome["automatic"], outcome["score_shown"]) == (
        False,
        True,
        True,
    )


def test_a_decision_shows_its_word_and_the_result_in_view_and_can_be_withdrawn(api):
    spec = SMALL_SPEC.model_dump(mode="json")
    spec["outcome"]["undecided"] = ["pending"]
    api.put(POOL, spec)
    path = f"{POOL}/candidates/new"
    api.finish(api.put(path, {"features": WEAK, "outcome": "yes"}))
    api.put(path, {"outcome": "no"})
    api.put(path, {"outcome": "pending"})
    assert [(o["positive"], o["said"], o["result"]) for o in api.get(path).json["outcomes"]] == [
        (True, "yes", None),
        (False, "no", {"model": 1, "profile": 1}),
        (None, "pending", {"model": 1, "profile": 1}),
    ]


def test_an_import_s_conflicts_are_listed_a_page_at_a_time(api):
    rows = small_history()[:2]
    keys = [
        api.put(f"{POOL}/candidates/{id_}", {"contact": {"name": "Ada"}}).json["stored"][0]["key"]
        for id_ in rows["id"]
    ]
    sent = api.post(f"{POOL}/imports", data=rows.assign(name="Grace").to_csv(index=False))
    api.finish(sent)
    pages = [api.get(f"{sent.location}/conflicts?limit=1&offset={n}").json for n in range(3)]
    assert [page["rows"] for page in pages] == [
        [{"id": "c0", "key": keys[0], "column": "name"}],
        [{"id": "c1", "key": keys[1], "column": "name"}],
        [],
    ]


def test_a_rescore_advises_by_the_pool_s_setting_unless_it_is_told(api):
    def advised(**options):
        sent = api.post(f"{POOL}/jobs", {"kind": "rescore"} | options)
        with api.service.read() as conn:
            return "advice" in jobs.get(conn, sent.json["id"]).request

    assert (advised(), advised(advice=False)) == (True, False)
    api.patch(f"{POOL}/settings", {"bulk_advice": False})
    assert (advised(), advised(advice=True), advised(alternatives=1)) == (False, True, True)


def test_jobs_take_methods_and_advice_options(api):
    api.finish(api.put(f"{POOL}/candidates/new", {"features": WEAK}))
    default = api.get(f"{POOL}/candidates/new/result").json

    def run(**order):
        return api.run(candidates=["new"], **order)["results"][0]

    kernel = run(kind="explain", method="kernel")
    assert kernel["method"] == "kernel"
    assert kernel["contributions"] == pytest.approx(default["contributions"], abs=0.3)
    assert run(kind="advise", method="exact")["advice"] == default["advice"]
    frozen = run(kind="advise", limits={"skill": {"freeze": True}}, durable=False)["advice"]
    assert "skill" in default["advice"]["changes"]
    assert "skill" not in frozen["changes"]
    assert api.get(f"{POOL}/candidates/new/result").json == default
    assert api.run(kind="rescore")["candidates"] == 401
    for order, cause in (
        ({"kind": "explain", "method": "rgd"}, "not an explanation method"),
        ({"kind": "advise", "method": "kernel"}, "not an advice method"),
        ({"kind": "rescore", "method": "rgd", "advice": False}, "needs advice"),
        ({"kind": "audit", "candidates": ["new"]}, "does not apply"),
        ({"kind": "advise", "candidate": ["new"]}, "candidate: Extra inputs"),
        ({"kind": "advise", "limits": {"height": {}}}, "height"),
    ):
        assert cause in api.post(f"{POOL}/jobs", order, status=422).json["detail"]
    api.post(f"{POOL}/jobs", {"kind": "explain", "candidates": ["nobody"]}, status=404)


def test_what_if_leaves_the_profile_alone(api):
    api.finish(api.put(f"{POOL}/candidates/new", {"features": WEAK}))
    answer = api.finish(api.post(f"{POOL}/candidates/new/what-if", {"features": {"skill": 95}}))
    assert answer["result"]["recommended"]
    assert api.get(f"{POOL}/candidates/new").json["features"] == WEAK


def test_listings_and_exports_agree_with_the_feed(api):
    scores = {entry["candidate"]: entry["score"] for entry in api.feed()[0]}

    def walk(options):
        listed, after = [], ""
        while after is not None:
            page = api.get(f"{POOL}/candidates?limit=37&{options}&after={after}").json
            listed, after = listed + [row["id"] for row in page["candidates"]], page["next"]
        return listed

    assert walk("") == sorted(scores, key=lambda id_: -scores[id_])
    assert walk("order=newest") == list(reversed(scores))
    assert set(walk("recommended=false")) == {id_ for id_ in scores if scores[id_] < 0.5}
    assert walk("search=C399@example") == ["c399"]
    api.get(f"{POOL}/candidates?search=c1&recommended=true", status=422)
    for name, read in (("results.csv", pd.read_csv), ("results.parquet", pd.read_parquet)):
        table = read(io.BytesIO(api.get(f"{POOL}/{name}").data))
        assert dict(zip(table["id"], table["score"], strict=True)) == pytest.approx(scores)


def test_a_cursor_from_a_deleted_pool_is_refused(api):
    cursor = api.get(f"{POOL}/results?limit=5").json["next"]
    api.delete(POOL, status=204)
    api.service.trained_pool()
    api.get(f"{POOL}/results?after={cursor}", status=422)


def test_a_model_leaves_and_comes_back_and_a_rollback_reaches_the_feed(api, tmp_path):
    cbm = api.get(f"{POOL}/models/1/model.cbm").data
    assert CatBoostClassifier().load_model(blob=cbm).tree_count_ == 40
    (tmp_path / "model").write_bytes(api.get(f"{POOL}/models/1/model.whyhire").data)
    assert Model.load(tmp_path / "model").spec == SMALL_SPEC
    assert api.finish(api.post(f"{POOL}/models", data=cbm))["result"]["model"] == 2
    api.post(f"{POOL}/models/2/promote", {}, status=422)
    api.finish(api.post(f"{POOL}/models/2/promote", {"reason": "A trial"}))
    cursor = api.feed()[1]
    api.finish(api.post(f"{POOL}/rollback", {"reason": "It is over"}))
    assert [entry["model"] for entry in api.feed(cursor)[0]] == [1] * 400
    listed = api.get(f"{POOL}/models").json
    assert [(m["version"], m["live"]) for m in listed["models"]] == [(2, False), (1, True)]
    assert listed["promotions"][-1]["reason"] == "It is over"


def test_a_worker_draws_plots(api):
    job = api.finish(api.post(f"{POOL}/plots", {"kind": "waterfall", "candidate": "c1"}))
    [name] = job["result"]["files"]
    picture = api.with_role("recruiter").get(f"/v1/jobs/{job['id']}/files/{name}")
    assert picture.mimetype == "image/svg+xml"
    assert b"Skill score" in picture.data
    assert "default-src 'none'" in picture.headers["Content-Security-Policy"]


def test_a_job_is_cancelled_and_retried(api):
    job = api.post(f"{POOL}/jobs", {"kind": "explain", "candidates": ["c1"]}).location
    assert api.post(f"{job}/cancel").json["state"] == api.get(job).json["state"] == "cancelled"
    api.post(f"{job}/cancel", status=409)
    assert api.finish(api.post(f"{job}/retry"))["result"]["results"][0]["candidate"] == "c1"
    assert [j["kind"] for j in api.get(f"{POOL}/jobs?limit=2").json["jobs"]] == ["explain", "train"]


def test_settings_change_one_at_a_time(api):
    api.patch(f"{POOL}/settings", {"retention_days": 30})
    settings = api.patch(f"{POOL}/settings", {"retrain": None}).json["settings"]
    assert (settings["retention_days"], settings["retrain"]) == (30, None)
    assert "cron" in api.patch(f"{POOL}/settings", {"audit": "often"}, status=422).json["detail"]
    assert api.patch(f"{POOL}/settings", {"left_out": ["city"]}).json["settings"] == (
        settings | {"left_out": ["city"]}
    )
    api.patch(f"{POOL}/settings", {"left_out": ["height"]}, status=422)


def test_erasure_reaches_finished_jobs_and_the_feed_unless_there_is_a_hold(api):
    path = f"{POOL}/candidates/marker"
    sent = api.put(path, {"features": WEAK, "protected": {"sex": "Female"}})
    [result] = api.finish(sent)["result"]["results"]
    both = api.post(f"{POOL}/jobs", {"kind": "explain", "candidates": ["marker", "c1"]})
    api.finish(both)
    held = api.get(f"{path}/export").json
    assert (held["protected"], held["results"]) == ({"sex": "Female"}, [result])
    api.put(f"{path}/legal-hold", status=204)
    api.delete(path, status=409)
    api.delete(f"{path}/legal-hold", status=204)
    api.delete(path, status=204)
    api.get(f"{path}/result", status=404)
    assert api.get(sent.location).json["result"] is None
    assert [r["candidate"] for r in api.get(both.location).json["result"]["results"]] == ["c1"]
    assert api.feed()[0][-1] == {"key": result["key"], "candidate": None, "erased": True}
    log = api.get(f"{POOL}/log?about={result['key']}")
    assert log.json["entries"][0]["action"] == "candidate.erased"
    assert b"marker" not in log.data
