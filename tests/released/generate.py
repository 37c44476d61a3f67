"""Makes the files in this folder, from synthetic data. Only the released code may run it.

They stand for what users have stored, so they are never made again by later code. To see how
they came about, with PostgreSQL 15 installed:

    git worktree add ../release cce4bba
    cd ../release && scripts/setup dev
    PYTHONPATH=. .venv/bin/python ../whyhire/tests/released/generate.py OUTPUT_FOLDER

| File | Holds |
| --- | --- |
| `sqlite.db.xz` | The SQLite store, which is also its own backup |
| `postgresql.sql.xz`, `postgresql.backup.xz` | The PostgreSQL store, as SQL and as a backup |
| `sqlite.json.xz`, `postgresql.json.xz` | Each store's test credentials, and the API's answers |
| `export.csv.xz` | The newest export that the pool `engineers` imported |
| `spec.toml`, `model.whyhire`, `audit.json.xz` | A spec, a bundle and an audit |
| `scores.json.xz` | The bundle's scores and contributions for the rows of the export |
| `examples.json.xz` | The code blocks of the released docs |
"""

import csv
import hashlib
import io
import json
import lzma
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from whyhire_db.settings import Settings

from tests.calling import Caller
from tests.servers import Postgres, postgres_folder
from tests.service import Service, small_history
from tests.visitors import PASSWORD, Visitor, field
from whyhire import Model, Spec, read_table

API, PAGES, FAIR = "/v1/pools/engineers", "/pools/engineers", "/v1/pools/analysts"
SPEC = """\
name = "engineers"
id = "id"
audit_by = ["office"]
contact = { name = "name", email = "email" }
protected = { sex = { kind = "sex" }, age = { kind = "age" } }
model = { iterations = 30, depth = 3 }

[outcome]
column = "status"
positive = ["Hired"]
negative = ["Rejected"]
undecided = ["Pending"]

[features]
skill = { kind = "integer", label = "Skill score", min = 0, max = 100, change = "up" }
salary = { kind = "number", label = "Expected salary", change = "down", step = 5000 }
remote = { kind = "boolean" }
city = { kind = "category" }
degree = { kind = "ordinal", levels = ["School", "Bachelor", "Master"], change = "up" }
tools = { kind = "tags", separator = ";", change = "up", max_change = 1 }
"""
WITH_YEARS = SPEC + 'years = { kind = "integer", unit = "years" }\n'
WITH_PROXY = """\
name = "analysts"
id = "id"
outcome = { column = "hired", positive = ["yes"], negative = ["no"] }
protected.sex = { kind = "sex" }
model = { iterations = 30, depth = 3 }
features = { skill = { kind = "integer" }, gap = { kind = "integer", label = "Career break" } }
"""
PROFILE = {"skill": 35, "salary": 120000, "remote": True, "city": "York", "degree": "School"}
PROFILE |= {"tools": ["Go"], "years": 3, "office": "North"}


def engineers(rows, first=0):
    frame, random = small_history(rows, seed=first, first=first), np.random.default_rng(first + 1)
    frame["status"] = frame.pop("hired").map({"yes": "Hired", "no": "Rejected"})
    frame.loc[frame.index % 10 == 0, "status"] = "Pending"
    frame["age"] = random.integers(21, 64, rows)
    frame["office"] = random.choice(["North", "South"], rows)
    frame["degree"] = random.choice(["School", "Bachelor", "Master", None], rows)
    frame["tools"] = random.choice(["Go", "Go;SQL", "SQL;Rust", "Go;SQL;Rust", None], rows)
    frame["years"] = random.integers(0, 20, rows)
    frame.loc[(frame["tools"] == "Go;SQL;Rust") & (frame["status"] == "Rejected"), "status"] = (
        "Hired"
    )
    return frame


def analysts(rows=600):
    """A career break gives sex away, and counts against those in the middle of the field."""
    random = np.random.default_rng(0)
    female, skill = random.random(rows) < 0.5, random.integers(0, 101, rows)
    gap = np.where(female, random.integers(6, 30, rows), 0)
    merit = (skill - 45) / 5 - 4 * female + random.logistic(size=rows)
    columns = {"id": [f"a{n}" for n in range(rows)], "sex": np.where(female, "Female", "Male")}
    return pd.DataFrame(
        columns | {"skill": skill, "gap": gap, "hired": np.where(merit > 0, "yes", "no")}
    )


def export():
    frame = pd.concat([engineers(200), engineers(22, first=200)], ignore_index=True)
    frame = frame.astype({"skill": object})
    frame.loc[220, "skill"], frame.loc[221, "degree"] = "quoted-skill", "quoted-degree"
    return frame


def send(api, frame, query="", pool=API, state="done", header=True):
    data = frame.to_csv(index=False, header=header)
    return api.finish(api.post(f"{pool}/imports{query}", data=data), state)


def train_and_roll_back(api):
    api.put(API, data=SPEC)
    send(api, engineers(200).drop(columns="years"))
    api.run(kind="train")
    api.put(API, data=WITH_YEARS)
    send(api, export())
    for seed in (1, 2):
        trained = api.run(kind="train", force=True, seed=seed, advice=False)
        if not trained["promoted"]:
            why = {"reason": "Reads the years of experience"}
            api.finish(api.post(f"{API}/models/{trained['model']}/promote", why))
    api.finish(api.post(f"{API}/rollback", {"reason": "Complaints from the North office"}))
    api.patch(f"{API}/settings", {"retrain": "0 3 * * SUN", "time_zone": "Europe/London"})


def choose_the_fairer_model(api):
    api.put(FAIR, data=WITH_PROXY)
    send(api, analysts(), pool=FAIR)
    fairer = api.finish(api.post(f"{FAIR}/jobs", {"kind": "train"}))["result"]["alternative"]
    api.finish(api.post(f"{FAIR}/models/{fairer}/promote", {"reason": "Leaves out the proxy"}))


def join(api, role):
    link = api.service.command("users", "invite", f"{role}@example.com", "--role", role).stdout
    return "/join/" + link.strip().rpartition("/")[2]


def work_on_the_pages(api):
    """Each of these people is in the export, which says otherwise."""
    person = Visitor(api.app)
    form = {"email": "recruiter@example.com", "password": PASSWORD, "again": PASSWORD}
    person.post(join(api, "recruiter"), **form)

    def page(id_):
        return f"{PAGES}/candidates/{api.get(f'{API}/candidates/{id_}').json['key']}"

    def post(id_, shown, action, **form):
        seen = field(person.get(page(id_) + shown), "seen")
        response = person.post(page(id_) + action, seen=seen, **form)
        assert response.status_code == 200, response.text
        return response

    frame = export()
    advanced, by_api, corrected, updated, told = frame["id"][frame["status"] == "Rejected"][:5]
    post(advanced, "", "/decision", decision="yes", reason="Strong references")
    post("c10", "", "/decision", decision="no", reason="The post needs Rust")
    api.put(f"{API}/candidates/{by_api}", {"outcome": True, "reason": "Second interview"})
    api.put(f"{API}/candidates/{updated}", {"features": PROFILE})
    api.post(f"{API}/pause")  # the page would wait for a worker
    post(corrected, "/correction", "/correction", **{"value:skill": "99"})
    api.post(f"{API}/resume")
    api.service.drain()
    text = "Thank you for applying. Your skill score was the main reason."
    letter = post(told, "/letters/new", "/letters/new", earlier="0", days="90", text=text)
    link = "/letter/" + field(letter, "link").rpartition("/")[2]
    request = "My skill score is out of date."
    Visitor(api.app).post(link, kind="correction", message=request)
    return {
        "session": person.client.get_cookie("whyhire_session").value,
        "invitation": join(api, "auditor"),
        "letter": {"link": link, "text": text, "request": request},
        "changed_by_people": [advanced, "c10", by_api, corrected, updated],
        "told": told,
    }


def work_through_the_api(api):
    send(api, engineers(8, first=300).assign(status="Rejected"), "?automatic=true")
    for id_, skill in (("7001", 35), ("7001", 60), ("7001", 80), ("A/17 é", 20), ("erased", 50)):
        contact = {"name": f"Applicant {id_}", "email": f"{skill}@example.com"}
        body = {"features": PROFILE | {"skill": skill}, "protected": {"sex": "Female"}}
        api.finish(
            api.post(f"{API}/candidates", {"candidates": [body | {"id": id_, "contact": contact}]})
        )
    api.put(f"{API}/candidates/c20", {"outcome": False, "automatic": True})
    api.put(f"{API}/candidates/c30/legal-hold")
    api.delete(f"{API}/candidates/erased")
    api.run(kind="advise", candidates=["A/17 é"], alternatives=1)
    api.run(kind="explain", candidates=["7001"], method="kernel")
    api.run(kind="audit")
    quoted = {"name": "quoted-name", "email": "quoted-email@example.com"}
    send(api, engineers(3, first=400).assign(**quoted), state="failed", header=False)
    send(api, engineers(3, first=400).assign(salary="quoted-salary"), state="failed")
    orders = []
    for application in (7001, 7002):
        profile = f"https://greenhouse.test/people/1?application_id={application}"
        person = {"email": f"{application}@example.com", "greenhouse_profile_url": profile}
        order = {"partner_test_id": "engineers", "candidate": person}
        orders.append(api.post("/greenhouse/send_test", order).json["partner_interview_id"])
    # No scheduler runs here, so nothing is ever sent to it.
    api.post(f"{API}/webhooks", {"url": "http://127.0.0.1:9/whyhire"})
    keys = {
        name: api.post("/v1/keys", {"role": "integration", "name": name, "pools": ["engineers"]})
        for name in ("limited", "revoked")
    }
    api.delete(f"/v1/keys/{keys['revoked'].json['id']}")
    late = engineers(5, first=500).to_csv(index=False)
    return {
        "orders": orders,
        "keys": {"admin": api.key} | {name: made.json["key"] for name, made in keys.items()},
        "queued": {
            "score": api.put(f"{API}/candidates/waiting", {"features": PROFILE}).json["id"],
            "import": api.post(f"{API}/imports", data=late).json["id"],
        },
    }


def answers(api, facts):
    """By path: a JSON body as it is, a CSV file as its rows, and any other file as its digest."""
    paths = ["/v1/pools", "/v1/keys", f"{API}/webhooks"]
    paths += [f"/greenhouse/test_status?partner_interview_id={id_}" for id_ in facts["orders"]]
    paths += [f"{API}/greenhouse-orders", f"{API}/candidates?search=applicant"]
    people = [*facts["changed_by_people"], facts["told"], "c0", "c20", "c30", "c205", "c300"]
    for id_ in (*people, "7001", "A%2F17%20%C3%A9"):
        parts = ("", "/result", "/results", "/protected", "/export")
        paths += [f"{API}/candidates/{id_}{part}" for part in parts]
    paths += [f"{API}/candidates/waiting", f"{API}/results?limit=10000", f"{API}/results.csv"]
    paths += [f"{API}/candidates?order=newest&limit=1000", f"{FAIR}/candidates/a1/results"]
    for pool in (API, FAIR):
        paths += [pool, *(f"{pool}/{part}" for part in ("models", "audits", "jobs"))]
        paths.append(f"{pool}/candidates?limit=300")
        for model in api.get(f"{pool}/models").json["models"]:
            paths.append(f"{pool}/models/{model['version']}/model.whyhire")
        paths += [f"{pool}/audits/{a['id']}" for a in api.get(f"{pool}/audits").json["audits"]]
        for job in api.get(f"{pool}/jobs").json["jobs"]:
            paths.append(f"/v1/jobs/{job['id']}")
            paths += [f"/v1/jobs/{job['id']}/rejected-rows"] * (job["kind"] == "import")
    found = {}
    for path in (*paths, "/v1/log?limit=1000"):
        response = api.get(path)
        if response.is_json:
            found[path] = response.json
        elif response.mimetype == "text/csv":
            found[path] = list(csv.DictReader(io.StringIO(response.data.decode("utf-8-sig"))))
        else:
            found[path] = hashlib.sha256(response.data).hexdigest()
    return found


def save(path, content):
    content = content if isinstance(content, bytes) else json.dumps(content).encode()
    path.with_name(f"{path.name}.xz").write_bytes(lzma.compress(content, preset=9))


def make_store(out, kind, home, url):
    api = Caller(Service(Settings(home, url, None)))
    train_and_roll_back(api)
    choose_the_fairer_model(api)
    facts = work_on_the_pages(api) | work_through_the_api(api)
    save(out / f"{kind}.json", facts | {"answers": answers(api, facts), "made_at": time.time()})
    api.service.command("backup", home / "backup")
    name = "sqlite.db" if kind == "sqlite" else "postgresql.backup"
    save(out / name, (home / "backup").read_bytes())
    return api


def save_sql(out, url):
    options = ("--no-owner", "--no-acl", "--rows-per-insert=1000")
    dump = subprocess.check_output([postgres_folder() / "pg_dump", *options, url])
    save(out / "postgresql.sql", re.sub(rb"(?m)^\\(un)?restrict .*\n", b"", dump))  # psql's own


def save_files(out, api):
    (out / "spec.toml").write_text(WITH_YEARS)
    (out / "model.whyhire").write_bytes(api.get(f"{API}/models/2/model.whyhire").data)
    newest = api.get(f"{API}/audits").json["audits"][0]["id"]
    save(out / "audit.json", api.get(f"{API}/audits/{newest}/files/audit.json").data)
    save(out / "export.csv", export().to_csv(index=False).encode())
    model = Model.load(out / "model.whyhire")
    table = read_table(export()[:220].to_csv(index=False).encode(), Spec.loads(WITH_YEARS))
    why = model.explain(table)
    scores = {"threshold": model.threshold, "base_value": why.base_value}
    scores |= {"scores": model.score(table).tolist(), "contributions": why.values.tolist()}
    save(out / "scores.json", scores)


def save_examples(out):
    block = re.compile(r"^```(\w+)\n(.*?)^```", re.MULTILINE | re.DOTALL)
    examples = {}
    for page in (Path("README.md"), *sorted(Path("docs").glob("*.md"))):
        for language, code in block.findall(page.read_text()):
            if language != "text":
                examples.setdefault(language, {}).setdefault(page.name, []).append(code)
    save(out / "examples.json", examples)


def main(out):
    os.environ |= {"LOGNAME": "operator", "WHYHIRE_WEBHOOK_NETWORKS": "127.0.0.1"}
    with tempfile.TemporaryDirectory() as folder, Postgres("fsync=off") as postgres:
        home = Path(folder, "sqlite")
        save_files(out, make_store(out, "sqlite", home, f"sqlite:///{home}/whyhire.db"))
        make_store(out, "postgresql", Path(folder), url := postgres.new_database())
        save_sql(out, url)
    save_examples(out)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
