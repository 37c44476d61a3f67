"""Each action has one permission, one effect and one log entry, whichever door it comes through.

The doors are the API, the pages and the command line, which acts as an admin. Each door gets its
own copy of the same installation.
"""

import io
import shlex
import shutil
from collections.abc import Callable
from contextlib import chdir
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pandas as pd
import pytest

from tests.calling import POOL, Caller
from tests.forms import served_form
from tests.operating import cli, opened, with_worker
from tests.pool_client import FEATURES, PAGES, PoolClient, history, row, spec_with
from tests.visitors import Visitor, field, session_of
from whyhire import Spec

EVERYONE = ("auditor", "recruiter", "integration", "admin")
STAFF, ERASERS = ("recruiter", "integration", "admin"), ("integration", "admin")
OVERSEERS, ADMIN = ("auditor", "admin"), ("admin",)
ACCOUNTS = ("auditor", "recruiter", "admin")  # an integration has a key, and no pages

ADA, ADA_PAGE = f"{POOL}/candidates/ada", PAGES + "/candidates/{ada}"
JOB, JOB_PAGE = "/v1/jobs/{job}", PAGES + "/jobs/{job}"
SETTINGS, BOB = f"{PAGES}/settings", {"account": "bob@example.com"}
NEW_SPEC = Spec.parse(spec_with(threshold=0.7)).dumps()
NEW_ROWS = history(3, first=500).to_csv(index=False)
MENDED_ROW = row(skill=90).to_csv(index=False)
WHY = {"reason": "Complaints"}


@dataclass(frozen=True)
class Action:
    """`{names}` in a door are filled from what the installation and `before` give."""

    roles: tuple[str, ...]
    logs: list[str]
    api: tuple | None = None  # method, path and body
    page: str | tuple | None = None  # an address; or a page, its form's ending and what is typed
    cli: str | None = None
    effect: Callable | None = None  # of the state: false before, and true after
    shows: str = ""  # in the reply, or in the file that the command writes
    before: Callable | None = None
    waits: bool = False  # for a worker


def queued(kind):
    return lambda state: state["jobs"][0] == (kind, "done")


def job(accepted, then=lambda api, accepted: None):
    """A `before` that queues a job."""

    def start(pool):
        then(pool.api, response := accepted(pool))
        return {"job": response.json["id"]}

    return start


def an_audit(pool):
    return pool.api.post(f"{POOL}/jobs", {"kind": "audit"})


def an_export(pool):
    return pool.api.post(f"{POOL}/jobs", {"kind": "audit_export"})


def calls(method, path):
    """A `before` that makes one request."""
    return lambda pool: pool.api.request(method, path) and {}


# fmt: off
ACTIONS = {
    "list the pools": Action(
        EVERYONE, [], ("GET", "/v1/pools"), "/", "pools list", shows="engineers"),
    "create a pool": Action(
        ADMIN, ["pool.created"], ("PUT", "/v1/pools/second", NEW_SPEC),
        cli="pools put second --spec spec.toml", effect=lambda s: len(s["pools"]) == 2),
    "change the spec": Action(
        ADMIN, ["pool.spec_changed"], ("PUT", POOL, NEW_SPEC),
        (SETTINGS, "/spec", {"spec": NEW_SPEC}), "pools put engineers --spec spec.toml",
        lambda s: s["pools"][0]["spec"]["threshold"] == 0.7),
    "change a setting": Action(
        ADMIN, ["pool.settings_changed"], ("PATCH", f"{POOL}/settings", {"retention_days": 90}),
        (SETTINGS, "/schedule", {"retention_days": "90"}),
        "pools settings engineers retention_days=90",
        lambda s: s["pools"][0]["settings"]["retention_days"] == 90),
    "save the same settings": Action(
        ADMIN, [], ("PATCH", f"{POOL}/settings", {"time_zone": "UTC"}),
        (SETTINGS, "/schedule", {}), "pools settings engineers time_zone=UTC"),
    "pause": Action(
        ADMIN, ["pool.paused"], ("POST", f"{POOL}/pause"), (SETTINGS, "/pause", {}),
        "pools pause engineers", lambda s: s["pools"][0]["paused"]),
    "resume": Action(
        ADMIN, ["pool.resumed"], ("POST", f"{POOL}/resume"), (SETTINGS, "/pause", {}),
        "pools resume engineers", lambda s: not s["pools"][0]["paused"],
        before=calls("POST", f"{POOL}/pause")),
    "delete a pool": Action(
        ADMIN, ["pool.deleted"], ("DELETE", POOL), (SETTINGS, "/delete", {"confirm": "engineers"}),
        "pools delete engineers --yes", lambda s: not s["pools"]),

    "import": Action(
        STAFF, ["import.requested"], ("POST", f"{POOL}/imports", NEW_ROWS),
        (f"{PAGES}/import", "/import", {"file": NEW_ROWS}), "pools import engineers new.csv",
        lambda s: s["candidates"].get("c500", {}).get("score"), waits=True),
    "import automatic decisions": Action(
        STAFF, ["import.requested"], ("POST", f"{POOL}/imports?automatic=true", MENDED_ROW),
        (f"{PAGES}/import", "/import", {"file": MENDED_ROW, "automatic": "yes"}),
        "pools import engineers mended.csv --automatic",
        lambda s: s["ada"]["outcomes"][-1]["automatic"], waits=True),
    "import a correction": Action(
        STAFF, ["import.requested"], ("POST", f"{POOL}/imports?correction=true", MENDED_ROW),
        cli="pools import engineers mended.csv --correction",
        effect=lambda s: s["ada"]["features"]["skill"] == 90, waits=True),
    "read rejected rows": Action(
        EVERYONE, [], ("GET", f"{JOB}/rejected-rows"), f"{JOB_PAGE}/rejected-rows.csv",
        shows="unreadable",
        before=job(
            lambda pool: pool.upload(pd.concat([row(), row("unreadable", skill="high")])),
            Caller.finish)),
    "export the results": Action(
        EVERYONE, ["results.exported"], ("GET", f"{POOL}/results.csv"), f"{PAGES}/results.csv",
        "pools export engineers out.csv", shows="c149"),

    "list the candidates": Action(
        EVERYONE, [], ("GET", f"{POOL}/candidates?search=byron"), f"{PAGES}?q=byron",
        shows="Ada Byron"),
    "read a result": Action(
        EVERYONE, [], ("GET", f"{ADA}/result"), ADA_PAGE, "candidates show engineers ada",
        shows="lowered the score"),
    "decide": Action(
        STAFF, ["candidates.stored"], ("PUT", ADA, {"outcome": True} | WHY),
        (ADA_PAGE, "/decision", {"decision": "yes"} | WHY),
        effect=lambda s: s["candidates"]["ada"]["outcome"]),
    "correct a profile": Action(
        STAFF, ["candidates.stored"],
        ("PUT", ADA, {"features": FEATURES | {"skill": 90}, "correction": True}),
        (f"{ADA_PAGE}/correction", "/correction", {"value:skill": "90"}),
        effect=lambda s: s["candidates"]["ada"]["recommended"], waits=True),
    "try a what-if": Action(
        STAFF, ["whatif.requested"], ("POST", f"{ADA}/what-if", {"features": {"skill": 90}}),
        (f"{ADA_PAGE}/what-if", "/what-if", {"value:skill": "90"}),
        effect=queued("whatif"), waits=True),
    "advise one candidate": Action(
        STAFF, ["advise.requested"],
        ("POST", f"{POOL}/jobs", {"kind": "advise", "candidates": ["ada"], "alternatives": 2}),
        (f"{ADA_PAGE}/limits", "/limits", {}), effect=queued("advise"), waits=True),
    "read protected attributes": Action(
        OVERSEERS, ["candidate.protected_read"], ("GET", f"{ADA}/protected"),
        f"{ADA_PAGE}/rights", shows="Female"),
    "export a candidate": Action(
        OVERSEERS, ["candidate.exported"], ("GET", f"{ADA}/export"),
        (f"{ADA_PAGE}/rights", "/export", {}), "candidates export engineers ada", shows="Female"),
    "place a hold": Action(
        ADMIN, ["candidate.held"], ("PUT", f"{ADA}/legal-hold"),
        (f"{ADA_PAGE}/rights", "/hold", {}), "candidates hold engineers ada",
        lambda s: s["ada"]["legal_hold"]),
    "lift a hold": Action(
        ADMIN, ["candidate.hold_lifted"], ("DELETE", f"{ADA}/legal-hold"),
        (f"{ADA_PAGE}/rights", "/hold", {}), "candidates hold engineers ada --lift",
        lambda s: not s["ada"]["legal_hold"], before=calls("PUT", f"{ADA}/legal-hold")),
    "erase": Action(
        ERASERS, ["candidate.erased"], ("DELETE", ADA),
        (f"{ADA_PAGE}/rights", "/erase", {"confirm": "ada"}),
        "candidates erase engineers ada --yes", lambda s: "ada" not in s["candidates"]),

    "train": Action(
        STAFF, ["train.requested", "model.added"], ("POST", f"{POOL}/jobs", {"kind": "train"}),
        (PAGES, "/train", {}), "jobs start engineers train --no-wait",
        lambda s: len(s["models"]) == 3,
        before=lambda pool: pool.put("c0", outcome=not pool.listed("outcome")["c0"]) and {}),
    "audit": Action(
        EVERYONE, ["audit.requested", "audit.stored"], ("POST", f"{POOL}/jobs", {"kind": "audit"}),
        (PAGES, "/audits", {}), "jobs start engineers audit --no-wait", queued("audit")),
    "re-score": Action(
        STAFF, ["rescore.requested"], ("POST", f"{POOL}/jobs", {"kind": "rescore"}),
        (PAGES, "/rescore", {}), "jobs start engineers rescore --no-wait",
        lambda s: s["result"]["advice"]),
    "explain everyone": Action(
        STAFF, ["explain.requested"], ("POST", f"{POOL}/jobs", {"kind": "explain"}),
        cli="jobs start engineers explain --no-wait", effect=queued("explain")),
    "advise everyone": Action(
        STAFF, ["advise.requested"], ("POST", f"{POOL}/jobs", {"kind": "advise"}),
        cli="jobs start engineers advise --no-wait", effect=lambda s: s["result"]["advice"]),
    "plot": Action(
        EVERYONE, [], ("POST", f"{POOL}/plots", {"kind": "bar"}),
        (f"{PAGES}/models/2?plot=bar", "/plots", {}), effect=queued("plot")),
    "list the jobs": Action(
        EVERYONE, [], ("GET", f"{POOL}/jobs"), f"{PAGES}/jobs", "jobs list engineers",
        shows="{job}", before=job(an_audit, Caller.finish)),
    "cancel a job": Action(
        STAFF, ["job.cancelled"], ("POST", f"{JOB}/cancel"), (JOB_PAGE, "/cancel", {}),
        "jobs cancel {job}", lambda s: s["jobs"][0][1] == "cancelled",
        before=job(lambda pool: pool.upload(row()))),
    "retry a job": Action(
        EVERYONE, ["job.retried", "audit.stored"], ("POST", f"{JOB}/retry"),
        (JOB_PAGE, "/retry", {}), "jobs retry {job}", queued("audit"),
        before=job(an_audit, lambda api, accepted: api.post(f"{accepted.location}/cancel"))),

    "list the models": Action(
        EVERYONE, [], ("GET", f"{POOL}/models"), f"{PAGES}/models", "models list engineers",
        shows="first model"),
    "promote": Action(
        ADMIN, ["model.promoted"], ("POST", f"{POOL}/models/1/promote", WHY),
        (f"{PAGES}/models/1", "/promote", WHY), "models promote engineers 1 --reason Complaints",
        lambda s: s["result"]["model"] == 1),
    "roll back": Action(
        ADMIN, ["model.promoted"], ("POST", f"{POOL}/rollback", WHY),
        (f"{PAGES}/models/1", "/promote", WHY), "models rollback engineers --reason Complaints",
        lambda s: s["result"]["model"] == 1),
    "change the threshold": Action(
        ADMIN, ["threshold.requested", "model.added", "model.promoted", "pool.spec_changed"],
        ("POST", f"{POOL}/threshold", {"threshold": 0.7} | WHY),
        (f"{PAGES}/models/2", "/threshold", {"choice": "threshold", "amount": "70"} | WHY),
        "models threshold engineers 0.7 --reason Complaints",
        lambda s: s["result"]["threshold"] == 0.7, waits=True),
    "export a model": Action(
        OVERSEERS, ["model.exported"], ("GET", f"{POOL}/models/1/model.whyhire"),
        cli="models export engineers 1 out.whyhire", shows="manifest.json"),
    "import a model": Action(
        ADMIN, ["import_model.requested", "model.added"],
        ("POST", f"{POOL}/models", Path("trees.cbm")), cli="models import engineers trees.cbm",
        effect=lambda s: len(s["models"]) == 3, waits=True),

    "read an audit's file": Action(
        EVERYONE, [], ("GET", f"{POOL}/audits/1/files/tables.csv"),
        f"{PAGES}/audits/1/tables.csv", shows="Female"),
    "ask for an audit's rows": Action(
        OVERSEERS, ["audit_export.requested"], ("POST", f"{POOL}/jobs", {"kind": "audit_export"}),
        (f"{PAGES}/audits/2", "/export", {}), effect=queued("audit_export")),
    "read an audit's rows": Action(
        OVERSEERS, ["job.file_read"], ("GET", f"{JOB}/files/audit-rows.csv"),
        f"{JOB_PAGE}/files/audit-rows.csv", shows="Female", before=job(an_export, Caller.finish)),
    "read the log": Action(
        OVERSEERS, [], ("GET", "/v1/log"), "/log", "log", shows="Chosen"),

    "create a key": Action(
        ADMIN, ["key.created"], ("POST", "/v1/keys", {"role": "auditor", "name": "Outside"}),
        cli="keys create --role auditor --name Outside", effect=lambda s: "Outside" in s["keys"]),
    "list the keys": Action(ADMIN, [], ("GET", "/v1/keys"), cli="keys list", shows="{key}"),
    "revoke a key": Action(
        ADMIN, ["key.revoked"], ("DELETE", "/v1/keys/{key}"), cli="keys revoke {key}",
        effect=lambda s: s["keys"]["Our ATS"]["revoked"]),
    "invite": Action(
        ADMIN, ["user.invited"],
        page=("/users", "/users", {"email": "eve@example.com", "role": "auditor"}),
        cli="users invite eve@example.com --role auditor",
        effect=lambda s: "eve@example.com\tauditor" in s["accounts"], shows="/join/"),
    "list the accounts": Action(
        ADMIN, [], page="/users", cli="users list", shows="bob@example.com"),
    "reset an account": Action(
        ADMIN, ["user.reset"], page=("/users", "/reset", BOB), cli="users reset bob@example.com",
        effect=lambda s: "bob@example.com\trecruiter\tactive" not in s["accounts"], shows="/join/"),
    "disable an account": Action(
        ADMIN, ["user.disabled"], page=("/users", "/disable", BOB),
        cli="users disable bob@example.com",
        effect=lambda s: "bob@example.com\trecruiter\tdisabled" in s["accounts"]),
}
# fmt: on


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    """A folder with a database of two models and the files that the actions send, and names."""
    home, folder = tmp_path_factory.mktemp("home"), tmp_path_factory.mktemp("original")
    with opened(home, f"sqlite:///{home}/whyhire.db") as service:
        pool = PoolClient(service)
        pool.set_spec()
        pool.api.patch(f"{POOL}/settings", {"bulk_advice": False})
        pool.go_live(pd.concat([history(150), row(skill=10)]))
        pool.go_live()
        pool.api.patch(f"{POOL}/settings", {"bulk_advice": True})
        key = pool.api.post("/v1/keys", {"role": "integration", "name": "Our ATS"}).json["id"]
        link = cli(service, "users", "invite", BOB["account"], "--role", "recruiter").stdout
        bob, password = Visitor(pool.api.app), dict.fromkeys(("password", "again"), "x" * 20)
        served_form(bob, "/join/" + link.strip().rpartition("/")[2]).submit(bob, password)
        (folder / "trees.cbm").write_bytes(pool.api.get(f"{POOL}/models/1/model.cbm").data)
        for role in ACCOUNTS:
            session_of(service, role)
        names = {"key": key, "ada": pool.candidate()["key"]}
        cli(service, "backup", folder / "whyhire.db")
    for name, text in {
        "spec.toml": NEW_SPEC,
        "new.csv": NEW_ROWS,
        "mended.csv": MENDED_ROW,
    }.items():
        (folder / name).write_text(text)
    return folder, names


def comparable(value):
    """Without times, random ids, and the fields that name the door."""
    if isinstance(value, list):
        return list(map(comparable, value))
    if not isinstance(value, dict):
        return value
    varying = ("at", "actor", "source", "job")
    return {n: comparable(v) for n, v in value.items() if n not in varying and n[-3:] != "_at"}


def state_of(pool):
    """What users can see of the installation, by reads that are not logged."""
    names = [found["name"] for found in pool.api.get("/v1/pools").json["pools"]]
    state = {"pools": [pool.api.get(f"/v1/pools/{name}").json for name in names]}
    state["accounts"] = cli(pool.service, "users", "list").stdout
    keys = pool.api.get("/v1/keys").json["keys"]
    state["keys"] = {
        key["name"]: {
            "role": key["role"],
            "pools": key["pools"],
            "revoked": bool(key["revoked_at"]),
        }
        for key in keys
        if key["name"]
    }
    if names:
        listed = pool.get("/candidates?order=newest&limit=1000")["candidates"]
        state["candidates"] = {candidate["id"]: candidate for candidate in listed}
        state["models"] = pool.get("/models")["models"]
        state["jobs"] = [(job["kind"], job["state"]) for job in pool.get("/jobs")["jobs"]]
        if "ada" in state["candidates"]:
            state |= {"ada": pool.candidate(), "result": pool.result()}
    return comparable(state)


def api_door(pool, request, names):
    """For each role, the name that the log gives it and a way to act: (status, reply)."""
    method, path, body = (*request, None)[:3]
    body = body.read_bytes() if isinstance(body, Path) else body

    def act(key):
        response = pool.api.app.test_client().open(
            path.format(**names),
            method=method,
            headers={"Authorization": f"Bearer {key}"},
            **{"json" if isinstance(body, dict) else "data": body},
        )
        return response.status_code, response.data

    keys = {role: pool.api.with_role(role).key for role in EVERYONE}
    return {role: (f"key:{key.split('_')[1]}", partial(act, key)) for role, key in keys.items()}


def page_door(pool, request, names):
    """Those who are not shown a form send the one that an admin is shown."""
    page, ending, typed = (request, None, None) if isinstance(request, str) else request
    page = page.format(**names)
    form = ending and served_form(pool.visitor, page, ending)

    def act(visitor):
        if form:
            data = form.values | typed | {"csrf": field(visitor.get("/account"), "csrf")}
            if "file" in data:
                data["file"] = (io.BytesIO(data["file"].encode()), "export.csv")
            response = visitor.client.post(form.action, data=data)
        else:
            response = visitor.get(page)
        return response.status_code, response.data

    return {
        role: (f"{role}@", partial(act, Visitor(pool.api.app, session_of(pool.service, role))))
        for role in ACCOUNTS
    }


def cli_door(pool, line, names):
    def act():
        printed = cli(pool.service, *shlex.split(line.format(**names))).stdout
        written = b"".join(file.read_bytes() for file in Path().glob("out.*"))
        return 200, " ".join(printed.split()).encode() + written

    return {"admin": ("cli", act)}


DOORS = {"api": api_door, "page": page_door, "cli": cli_door}


def go_through(door, action, pool, names):
    """Check the permission and the effect, and return the new state and log entries."""
    names = names | (action.before(pool) if action.before else {})
    people = DOORS[door](pool, getattr(action, door), names)
    [(actor, act), *others] = [people[role] for role in action.roles if role in people]

    def log():
        return pool.api.get("/v1/log?limit=1000").json["entries"][::-1]

    before, logged = state_of(pool), len(log())
    for role in people.keys() - set(action.roles):
        assert people[role][1]()[0] == 403, role
    assert (state_of(pool), len(log())) == (before, logged)

    status, reply = with_worker(pool.service, act) if action.waits else act()
    assert status < 400, reply
    assert action.shows.format(**names).encode() in reply
    pool.service.drain()
    after, entries = state_of(pool), log()[logged:]
    if action.effect:
        assert not action.effect(before)
        assert action.effect(after)
    else:
        assert after == before
    assert [entry["action"] for entry in entries] == action.logs
    assert all(actor in entry["actor"] for entry in entries[:1])

    for _, again in others:
        assert (with_worker(pool.service, again) if action.waits else again())[0] != 403
    for entry in entries:
        del entry["id"]
        if entry["action"] == "key.created":
            del entry["detail"]["key"]
    return after | {"log": comparable(entries)}


@pytest.mark.parametrize("name", ACTIONS)
def test_an_action_is_the_same_through_every_door(name, original, tmp_path):
    action, (folder, names), seen = ACTIONS[name], original, {}
    for door in filter(partial(getattr, action), DOORS):
        home = shutil.copytree(folder, tmp_path / door)
        with chdir(home), opened(home, f"sqlite:///{home}/whyhire.db") as service:
            seen[door] = go_through(door, action, PoolClient(service), names)
    first, *others = seen.values()
    assert others
    for other in others:
        assert other == first
