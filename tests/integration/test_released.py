"""What the first release stored opens whole, and the examples in its docs still run.

`tests/released/generate.py` says what the files hold and how they were made.
"""

import csv
import hashlib
import io
import json
import lzma
import re
import shlex
import time
from itertools import pairwise
from pathlib import Path

import click
import numpy as np
import psycopg
import pytest

from tests.calling import POOL, Caller
from tests.forms import served_form
from tests.operating import cli, opened, restore
from tests.service import SMALL_SPEC
from tests.visitors import Visitor, words
from whyhire import Model, Spec, read_table
from whyhire.audit.records import Audit
from whyhire.sample import write_sample
from whyhire_cli.main import main

ROOT = Path(__file__).parents[2]
RELEASED = ROOT / "tests" / "released"
FAIR = "/v1/pools/analysts"
FIRST_MIGRATION = "7f27e49f2fd5f240df7bbe91d0576fe3df25c4bb9f9e5df49bf89b89dba1cccf"
QUOTED = "quoted-"  # begins each cell that a stored error or reason quotes
# Reasons are worded as they are read. The release's words put it all on the tags that are held.
TAGS_REASON = re.compile(r"Tools (\(.*\)) ((?:raised|lowered) the score by [\d.]+ points)\.")


def unpacked(name):
    return lzma.decompress((RELEASED / f"{name}.xz").read_bytes())


EXAMPLES = json.loads(unpacked("examples.json"))


@pytest.fixture(params=["sqlite", "postgresql"])
def kind(request):
    return request.param


@pytest.fixture
def facts(kind, monkeypatch):
    """The store's credentials and answers. The clock goes back to when they were valid."""
    facts, now = json.loads(unpacked(f"{kind}.json")), time.time
    behind = now() - facts["made_at"] - 60
    monkeypatch.setattr(time, "time", lambda: now() - behind)
    return facts


@pytest.fixture
def empty_url(kind, tmp_path, request):
    if kind == "sqlite":
        return f"sqlite:///{tmp_path}/whyhire.db"
    return request.getfixturevalue("postgres").new_database()


@pytest.fixture
def api(kind, facts, empty_url, tmp_path):
    """The released store, migrated, and called with the admin's key that it holds."""
    if kind == "sqlite":
        (tmp_path / "whyhire.db").write_bytes(unpacked("sqlite.db"))
    else:
        with psycopg.connect(empty_url) as conn:
            conn.execute(unpacked("postgresql.sql"))
    with opened(tmp_path, empty_url) as service:
        yield with_key(Caller(service), facts["keys"]["admin"])


def with_key(api, key):
    api.key = key
    return api


def answer(api, path):
    response = api.get(path)
    if response.is_json:
        return response.json
    if response.mimetype == "text/csv":
        return list(csv.DictReader(io.StringIO(response.data.decode("utf-8-sig"))))
    return hashlib.sha256(response.data).hexdigest()


def losses(old, new, where):
    """Each place where the new answer lacks what the old one said."""
    if isinstance(old, dict) and isinstance(new, dict):
        for name, value in old.items():
            now = new.get(name, "<absent>")
            if name in ("log", "entries", "keys", "jobs") and isinstance(now, list):  # these grow
                known = {entry["id"] for entry in value}
                now = [entry for entry in now if entry["id"] in known]
            yield from losses(value, now, f"{where}.{name}")
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for number, pair in enumerate(zip(old, new, strict=True)):
            yield from losses(*pair, f"{where}[{number}]")
    elif isinstance(old, str) and QUOTED in old:
        if not new or new == "<absent>":
            yield f"{where}: the explanation is gone"
    elif isinstance(old, str) and (tags := TAGS_REASON.fullmatch(old)):
        if new != tags.expand(r"Tools \2, for what is missing as well as what is listed \1."):
            yield f"{where}: {old!r} became {new!r}"
    elif new != (pytest.approx(old, rel=1e-9) if isinstance(old, float) else old):
        yield f"{where}: {old!r:.200} became {new!r:.200}"


def all_losses(api, answers):
    """What a job waits for depends on the workers that run now, and is not stored."""
    found = (loss for path, old in answers.items() for loss in losses(old, answer(api, path), path))
    return [loss for loss in found if ".waiting_for: " not in loss]


def test_the_first_migration_is_as_released():
    [file] = ROOT.glob("db/**/v0001_first_schema.py")
    assert hashlib.sha256(file.read_bytes()).hexdigest() == FIRST_MIGRATION


def test_every_recorded_answer_is_still_given(api, facts):
    assert all_losses(api, facts["answers"]) == []


def test_stored_errors_and_reasons_lose_the_cells_that_they_quoted(api, facts):
    quoting = [path for path, old in facts["answers"].items() if QUOTED in json.dumps(old)]
    assert len(quoting) == 5
    assert [path for path in quoting if QUOTED in api.get(path).text] == []


def test_keys_sessions_passwords_and_links_work_as_they_did(api, facts):
    with_key(api, facts["keys"]["limited"]).get(POOL)
    api.get(FAIR, status=403)
    with_key(api, facts["keys"]["revoked"]).get(POOL, status=401)

    assert Visitor(api.app, facts["session"]).signed_in
    recruiter = Visitor(api.app)
    recruiter.sign_in("recruiter@example.com")
    assert recruiter.signed_in
    assert facts["letter"]["request"] in words(recruiter.get("/requests"))

    invited, password = Visitor(api.app), "another few plain words"
    served_form(invited, facts["invitation"]).submit(
        invited, {"password": password, "again": password}
    )
    assert invited.signed_in

    letter = words(Visitor(api.app).get(facts["letter"]["link"]))
    assert facts["letter"]["text"] in letter
    assert facts["letter"]["request"] in letter


def test_a_hold_and_a_waiting_order_still_take_effect(api, facts):
    api.delete(f"{POOL}/candidates/c30", status=409)
    features = api.get(f"{POOL}/candidates/7001").json["features"]
    api.finish(api.put(f"{POOL}/candidates/7002", {"features": features}))
    statuses = [
        api.get(f"/greenhouse/test_status?partner_interview_id={order}").json
        for order in facts["orders"]
    ]
    assert [status["partner_status"] for status in statuses] == ["complete", "complete"]
    assert statuses[0]["partner_score"] == statuses[1]["partner_score"]


def test_the_queued_jobs_run_and_the_feed_goes_on_from_its_cursor(api, facts):
    api.service.drain()
    scored, imported = (api.get(f"/v1/jobs/{id_}").json for id_ in facts["queued"].values())
    assert (scored["state"], imported["state"]) == ("done", "done")
    assert imported["result"]["created"] == 5
    news, _ = api.feed(facts["answers"][f"{POOL}/results?limit=10000"]["next"])
    arrived = ["c500", "c501", "c502", "c503", "c504", "waiting"]
    assert sorted(entry["candidate"] for entry in news) == arrived


def test_importing_the_same_export_again_changes_nothing(api, facts):
    api.service.drain()
    people = [f"{POOL}/candidates/{id_}" for id_ in (*facts["changed_by_people"], "c1", "c20")]
    paths = [*people, f"{POOL}/candidates?order=newest&limit=1000"]
    before, (_, cursor) = [api.get(path).json for path in paths], api.feed()
    result = api.finish(api.post(f"{POOL}/imports", data=unpacked("export.csv")))["result"]
    for person in before[:-1]:  # the file's own words, which the release did not keep
        for outcome in person["outcomes"]:
            if outcome["source"] == "import":
                outcome["said"] = "Hired" if outcome["positive"] else "Rejected"
    assert [api.get(path).json for path in paths] == before
    assert api.feed(cursor)[0] == []
    counts = {"created": 0, "updated": 0, "unchanged": 220, "rejected": 2, "conflicts": 0}
    assert {name: result[name] for name in counts} == counts


def test_retraining_gives_a_model_that_can_go_live(api):
    api.service.drain()  # the upgrade's own retraining is version 4
    trained = api.run(kind="train", force=True, advice=False)
    assert trained["model"] == 5
    assert trained["evaluation"]["roc_auc"] > 0.8
    if not trained["promoted"]:
        api.finish(api.post(f"{POOL}/models/5/promote", {"reason": "Newer"}))
    assert api.get(f"{POOL}/candidates/c1/result").json["model"] == 5


def test_a_rollback_goes_on_down_the_released_trail(api):
    api.finish(api.post(f"{POOL}/rollback", {"reason": "Further back"}))
    assert api.get(f"{POOL}/candidates/7001/result").json["model"] == 1


def test_retraining_keeps_the_fairer_choice(api):
    api.service.drain()
    assert list(api.get(f"{FAIR}/models/3").json["spec"]["features"]) == ["skill"]
    api.put(f"{FAIR}/candidates/new", {"features": {"skill": 90, "gap": 0}, "outcome": True})
    trained = api.finish(api.post(f"{FAIR}/jobs", {"kind": "train"}))["result"]
    for version in (trained["model"], api.get(FAIR).json["live_model"]):
        assert list(api.get(f"{FAIR}/models/{version}").json["spec"]["features"]) == ["skill"]
    assert api.get(FAIR).json["settings"]["left_out"] == ["gap"]


def test_a_released_backup_restores(kind, facts, empty_url, tmp_path):
    backup = tmp_path / "backup"
    backup.write_bytes(unpacked("sqlite.db" if kind == "sqlite" else "postgresql.backup"))
    restore(tmp_path, empty_url, backup)
    with opened(tmp_path, empty_url) as service:
        cli(service, "open")
        # A restore revokes keys and links, disables webhooks, and leaves a gap in the feed.
        kept = {
            path: old
            for path, old in facts["answers"].items()
            if not re.search(rf"/keys|/webhooks|/results\?|/{facts['told']}/export", path)
        }
        api = Caller(service)
        assert all_losses(api, kept) == []
        [webhook] = api.get(f"{POOL}/webhooks").json["webhooks"]
        assert "restored" in webhook["disabled"]


def test_the_bundle_scores_and_explains_as_it_did():
    model, expected = Model.load(RELEASED / "model.whyhire"), json.loads(unpacked("scores.json"))
    good_rows = b"".join(unpacked("export.csv").splitlines(keepends=True)[:-2])
    table = read_table(good_rows, Spec.load(RELEASED / "spec.toml"))
    why = model.explain(table)
    assert model.threshold == expected["threshold"]
    assert why.base_value == pytest.approx(expected["base_value"], abs=1e-9)
    np.testing.assert_allclose(model.score(table), expected["scores"], atol=1e-9)
    np.testing.assert_allclose(why.values, expected["contributions"], atol=1e-9)


def test_the_spec_means_what_it_did():
    old = json.loads(unpacked("sqlite.json"))["answers"][POOL]["spec"]
    new = json.loads(Spec.load(RELEASED / "spec.toml").model_dump_json())
    assert list(losses(old, new, "spec")) == []


def test_the_audit_file_loads_whole(tmp_path):
    (file := tmp_path / "audit.json").write_bytes(unpacked("audit.json"))
    loaded = json.loads(Audit.load(file).model_dump_json())
    assert list(losses(json.loads(file.read_text()), loaded, "audit")) == []


@pytest.mark.parametrize("page", EXAMPLES["python"])
def test_the_released_python_examples_run(page, tmp_path, monkeypatch):
    today = "".join(file.read_text() for file in (ROOT / "README.md", *ROOT.glob("docs/*.md")))
    if all(f"```python\n{block}```" in today for block in EXAMPLES["python"][page]):
        pytest.skip("the docs still have these examples, so test_docs.py runs them")
    if page == "countergan.md":
        pytest.importorskip("torch")
    monkeypatch.chdir(tmp_path)
    names = {}
    for block in EXAMPLES["python"][page]:
        exec(compile(block, page, "exec"), names)
    assert len(names) > 1


def test_the_released_example_spec_loads():
    [block] = EXAMPLES["toml"]["spec.md"]
    assert list(Spec.loads(block).outcome.undecided) == ["Pending", "Withdrawn"]


def test_every_released_command_and_option_exists():
    lines = "".join(map("".join, EXAMPLES["sh"].values())).replace("\\\n", " ")
    found = re.findall(r"(?:^|\$\(|bin/| )whyhire ([a-z][^\n|>)&]*)", lines, re.MULTILINE)
    assert len(found) > 20
    for line in found:
        command, given = main, shlex.split(line, comments=True)
        while isinstance(command, click.Group):
            command = command.get_command(click.Context(command), given.pop(0))
        assert command is not None, line
        known = {name for option in command.params for name in option.opts + option.secondary_opts}
        assert {word.partition("=")[0] for word in given if word.startswith("--")} <= known, line


def curl(api, line, folder):
    """Send one of the docs' requests, and run its job in place of waiting for it."""
    given = shlex.split(line)
    [path] = [word.replace("$POOL", "/v1/pools/sample") for word in given if "$POOL" in word]
    options = dict(pairwise(given))
    body, file = options.get("-d"), options.get("--data-binary")
    data = (folder / file.removeprefix("@")).read_bytes() if file else body
    method = options.get("-X", "POST" if data else "GET")
    response = api.request(
        method, path, data=data, content_type=data and "application/x-www-form-urlencoded"
    )
    return api.finish(response) if response.status_code == 202 else response.json


def test_the_released_api_examples_run(embedded, tmp_path):
    write_sample(tmp_path / "out" / "demo", rows=200)
    api, pool = Caller(embedded), "/v1/pools/sample"
    lines = EXAMPLES["sh"]["api.md"][0].replace("\\\n", " ").splitlines()
    *_, result, feed = [curl(api, line, tmp_path) for line in lines if line.startswith("curl")]
    assert (result["candidate"], result["pending"], len(feed["results"])) == ("A-17", False, 2)

    candidate, order = map(json.loads, EXAMPLES["json"]["api.md"])
    order["limits"] = {"expected_salary": order["limits"]["salary"]}
    [advised] = api.finish(api.post(f"{pool}/jobs", order))["result"]["results"]
    assert advised["advice"]
    tags = '[features.languages]\nkind = "tags"\n'
    api.put(POOL, data=SMALL_SPEC.dumps() + tags)
    api.put(f"{POOL}/candidates/A-17", candidate, status=201)
