"""The people, files and spec edits of the simulation.

A fixed crowd gives the models something to learn, and most steps happen to a small cast, so that
they collide. Everything that identifies a person contains their marker.
"""

import csv
import io
from copy import deepcopy
from dataclasses import dataclass
from random import Random

POOL = "engineers"
MARK = "zqx"
CAST = [f"{MARK}{name}" for name in ("adaline", "bernard", "cordelia", "dominic")]
LEVELS = ["School", "Diploma", "Bachelor", "Master", "Doctor"]
FEATURES = {
    "skill": {"kind": "integer"},
    "gap": {"kind": "integer"},
    "degree": {"kind": "ordinal", "levels": ["School", "Bachelor", "Master"]},
    "tools": {"kind": "tags", "separator": ","},
    "city": {"kind": "category"},
    "remote": {"kind": "boolean"},
}
LABELS = [
    {},
    {"1": "North", "2": "South", "3": "West"},
    {"1": "South", "2": "North", "3": "West"},
    {"1": "Highlands", "2": "South", "3": "West"},
    {"1": "North", "2": "North", "3": "West"},
]
FIRST_SPEC = {
    "name": POOL,
    "id": "id",
    "threshold": None,
    "audit_by": ["office"],
    "contact": {"name": "name", "email": "email"},
    "outcome": {
        "column": "status",
        "positive": ["Hired", "Offer"],
        "negative": ["Rejected", "Withdrawn"],
        "undecided": ["Pending"],
    },
    "protected": {"sex": {"kind": "sex"}, "region": {"kind": "other", "labels": LABELS[1]}},
    "features": {name: FEATURES[name] for name in ("skill", "gap", "tools", "city")},
    "model": {"iterations": 30, "depth": 3},
}
WORDS = ["Hired", "Offer", "Rejected", "Withdrawn", "Pending", "Ghosted"]
VALUES = {
    "sex": ["Female", "Male"],
    "region": ["1", "2", "3"],
    "office": ["Annex", "Tower"],
    "skill": [20, 50, 90] * 4 + [61.75],
    "gap": [0, 12, 24],
    "degree": LEVELS + FEATURES["degree"]["levels"] * 2,
    "tools": [("Go", "SQL"), ("Go", "Rust", "SQL"), ("SQL",), ("Rust",)],
    "city": ["York", "Hull"],
    "remote": [True, False],
    "status": WORDS[:5] * 3 + WORDS,
}
COLUMNS = ["name", "email", *VALUES]


def draw_value(random, id_, column):
    own = {
        "name": [f"{id_} Byron", f"{id_} King"],
        "email": [f"{id_}@example.com", f"{id_}@example.org"],
        "city": [*VALUES["city"], f"{id_}ville"],
    }
    return random.choice(own.get(column) or VALUES[column])


def draw_row(random, id_):
    return {"id": id_} | {column: draw_value(random, id_, column) for column in COLUMNS}


def _crowd():
    """Pairs who differ in sex. Women are held to a higher bar, and a career break shows who is."""
    random = Random(0)
    for pair in range(36):
        alike = draw_row(random, MARK) | {"skill": random.randrange(100)}
        alike |= {"degree": LEVELS[random.choice([0, 2, 3])], "city": random.choice(VALUES["city"])}
        merit = (alike["skill"] - 44) / 6 + LEVELS.index(alike["degree"])
        merit += 3 * ("SQL" in alike["tools"])
        for female, sex in enumerate(("Male", "Female")):
            id_ = f"{MARK}crowd{2 * pair + female:02}"
            own = {"id": id_, "name": f"{id_} Lee", "email": f"{id_}@example.com", "sex": sex}
            status = "Hired" if merit > 8 * female else "Rejected"
            yield alike | own | {"gap": 12 * female, "status": status}


CROWD = list(_crowd())
SUBJECTS = [*CAST, CROWD[0]["id"]]


@dataclass
class File:
    rows: list
    id_column: str | None  # None for a file with no header row
    automatic: bool = False
    correction: bool = False

    @property
    def header(self):
        return {self.id_column, *self.rows[0].keys() - {"id"}} if self.id_column else set()

    def encode(self, separator):
        writer = csv.writer(text := io.StringIO())
        if self.id_column:
            writer.writerow(self.id_column if name == "id" else name for name in self.rows[0])
        for row in self.rows:
            writer.writerow(separator.join(v) if isinstance(v, tuple) else v for v in row.values())
        return io.BytesIO(text.getvalue().encode())


def _toggle(section, name, definition):
    if section.pop(name, None) is None:
        section[name] = definition


def feature(random, spec):
    name = random.choice(list(FEATURES))
    if name not in spec["protected"] and [name] != list(spec["features"]):
        _toggle(spec["features"], name, FEATURES[name])


def separator(random, spec):
    spec["features"]["tools"] = {"kind": "tags", "separator": random.choice(",|;")}


def levels(random, spec):
    kept = [level for level in LEVELS if random.random() < (0.5 if level[0] == "D" else 0.95)]
    if len(kept) > 1:
        spec["features"]["degree"] = {"kind": "ordinal", "levels": kept}


def kind(random, spec):
    name, kinds = random.choice(
        [("skill", ["integer", "number", "number", "category"]), ("degree", ["category"])]
    )
    spec["features"][name] = {"kind": random.choice(kinds)}


def mapping(random, spec):
    outcome, sides = spec["outcome"], ["positive", "negative", "undecided"]
    if random.random() < 0.2:
        outcome["positive"], outcome["negative"] = outcome["negative"], outcome["positive"]
        return
    word, new = random.choice(["Offer", *WORDS[3:]]), random.choice([*sides, None])
    for side in sides:
        outcome[side] = [w for w in outcome[side] if w != word] + [word] * (side == new)


def protected(random, spec):
    if (name := random.choice(["sex", "region", "city"])) == "city":
        if [name] == list(spec["features"]):
            return
        spec["features"].pop(name, None)
        spec["audit_by"] = [column for column in spec["audit_by"] if column != name]
    _toggle(spec["protected"], name, FIRST_SPEC["protected"].get(name, {"kind": "other"}))


def labels(random, spec):
    spec["protected"]["region"] = {"kind": "other", "labels": random.choice(LABELS)}


def id_column(random, spec):
    spec["id"] = random.choice(["id", "ref"])


def audit_by(random, spec):
    names = random.sample(["office", "city"], random.randrange(3))
    spec["audit_by"] = [name for name in names if name not in spec["protected"]]


def threshold(random, spec):
    spec["threshold"] = random.choice([None, 0.4, 0.6])


COLUMN_EDITS = [feature, feature, separator, levels, kind]
OTHER_EDITS = [mapping, mapping, protected, labels, id_column, audit_by, threshold]


def edited(spec, edit, random):
    edit(random, spec := deepcopy(spec))
    return spec
