"""One small pool, worked as its users work it: through the API and the pages."""

import copy
from functools import cached_property

import numpy as np
import pandas as pd

from tests.calling import POOL, Caller
from tests.forms import served_form
from tests.visitors import Visitor, session_of

PAGES = "/pools/engineers"
SKILL = {"kind": "integer", "min": 0, "max": 100, "change": "up"}
DEGREE = {"kind": "ordinal", "levels": ["School", "Bachelor", "Master"]}
TOOLS = {"kind": "tags", "separator": ";"}
OUTCOME = {"column": "status", "positive": ["Hired"], "negative": ["Rejected"]}
OUTCOME |= {"undecided": ["Pending"]}
SPEC = {
    "name": "engineers",
    "id": "id",
    "threshold": 0.5,
    "outcome": OUTCOME,
    "contact": {"name": "name", "email": "email"},
    "protected": {"sex": {"kind": "sex"}},
    "model": {"iterations": 30, "depth": 3},
    "features": {"skill": SKILL, "degree": DEGREE, "tools": TOOLS, "city": {"kind": "category"}},
}
FEATURES = {"skill": 40, "degree": "Bachelor", "tools": ["Go", "SQL"], "city": "York"}


def spec_with(features=(), **keys):
    """`SPEC` with these features and keys replaced. None removes one."""
    spec = copy.deepcopy(SPEC) | keys
    spec["features"] = {n: f for n, f in (spec["features"] | dict(features)).items() if f}
    return {name: value for name, value in spec.items() if value is not None}


def history(rows=200, first=0):
    """Synthetic decisions about c0, c1 and so on. Skill, the degree and SQL all count."""
    random = np.random.default_rng(first)
    ids = [f"c{number}" for number in range(first, first + rows)]
    skill, level, sql = (random.integers(0, most, rows) for most in (101, 3, 2))
    merit = (skill - 50) / 8 + (level - 1) + 4 * (sql - 0.5) + random.logistic(size=rows)
    return pd.DataFrame(
        {
            "id": ids,
            "name": [f"Candidate {id_}" for id_ in ids],
            "email": [f"{id_}@example.com" for id_ in ids],
            "sex": random.choice(["Female", "Male"], rows),
            "skill": skill,
            "degree": np.array(DEGREE["levels"])[level],
            "tools": np.where(sql, "Go;SQL", "Go;Rust"),
            "city": random.choice(["Leeds", "York", "Hull"], rows),
            "status": np.where(merit > 0, "Hired", "Rejected"),
        }
    )


def row(id_="ada", **cells):
    """A file of one person, who has `FEATURES` and was rejected, but for these cells."""
    person = {"id": id_, "name": "Ada Byron", "email": "ada@example.com", "sex": "Female"}
    return pd.DataFrame([person | FEATURES | {"tools": "Go;SQL", "status": "Rejected"} | cells])


def counts(result, *names):
    return tuple(result[name] for name in names)


class PoolClient:
    """An admin of the pool `engineers`."""

    def __init__(self, service):
        self.service, self.api = service, Caller(service)

    @cached_property
    def visitor(self):
        return Visitor(self.api.app, session_of(self.service, "admin"))

    def set_spec(self, features=(), status=None, **keys):
        return self.api.put(POOL, spec_with(features, **keys), status)

    def upload(self, frame, query=""):
        """The 202, before any worker has looked at the file."""
        return self.api.post(f"{POOL}/imports?{query}", data=frame.to_csv(index=False))

    def send(self, frame, query=""):
        """The result of an import."""
        return self.api.finish(self.upload(frame, query))["result"]

    def put(self, id_, **body):
        response = self.api.put(f"{POOL}/candidates/{id_}", body)
        self.service.drain()
        return response

    def train(self):
        return self.api.run(kind="train", force=True, advice=False)

    def go_live(self, frame=None):
        """Train, after importing the frame if there is one, and overrule the gate."""
        if frame is not None:
            self.send(frame)
        trained = self.train()
        if not trained["promoted"]:
            self.api.finish(self.promote(trained["model"]))
        return trained

    def promote(self, version, status=202):
        return self.api.post(f"{POOL}/models/{version}/promote", {"reason": "Chosen"}, status)

    def get(self, path="", status=200):
        return self.api.get(f"{POOL}{path}", status=status).json

    def candidate(self, id_="ada", status=200):
        return self.get(f"/candidates/{id_}", status)

    def result(self, id_="ada"):
        return self.get(f"/candidates/{id_}/result")

    def listed(self, field):
        """A field of the list of candidates, by id."""
        found = self.get("/candidates?order=newest&limit=1000")["candidates"]
        return {entry["id"]: entry[field] for entry in found}

    def erase(self, id_, status=204):
        self.api.delete(f"{POOL}/candidates/{id_}", status=status)

    def logged(self, action):
        entries = self.api.get("/v1/log?limit=1000").json["entries"]
        return [entry for entry in entries if entry["action"] == action]

    def page(self, id_="ada"):
        return f"{PAGES}/candidates/{self.candidate(id_)['key']}"

    def decide_on_page(self, id_, positive):
        choice = {"decision": "yes" if positive else "no", "reason": "After the interview"}
        served_form(self.visitor, self.page(id_), "/decision").submit(self.visitor, choice)

    def correct_on_page(self, id_, **values):
        edits = {f"value:{name}": value for name, value in values.items()}
        served_form(self.visitor, f"{self.page(id_)}/correction").submit(self.visitor, edits)
