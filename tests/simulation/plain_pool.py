"""A pool by the rules for records. A spec is a dictionary, and a row is one of typed values."""

from collections import Counter
from copy import deepcopy
from dataclasses import dataclass, field

from tests.simulation.plain_person import Level, Person, Report, Statement, meaning

CONTACT = ("name", "email")


def mapping_of(spec):
    sides = {"positive": True, "negative": False, "undecided": None}
    return {word: label for side, label in sides.items() for word in spec["outcome"][side]}


def with_audited(spec, features):
    """The features, and as text the columns that only the audit uses."""
    return {name: {"kind": "category"} for name in spec["audit_by"]} | features


def as_read(value, feature):
    """What a model with this feature takes a stored value for."""
    if feature["kind"] == "tags" and value:
        return feature["separator"].join(value)
    if feature["kind"] == "integer" and value is not None:
        return round(value)
    if feature["kind"] == "ordinal" and value and value not in feature["levels"]:
        rank = value.scale.index(value) if value.scale else 0
        nearest = (*value.scale[rank::-1], *value.scale[rank:])
        return next((level for level in nearest if level in feature["levels"]), None)
    return value


def fits(value, feature):
    if value is None:
        return True
    if feature["kind"] in ("integer", "number"):
        return not isinstance(value, str) and (feature["kind"] == "number" or value % 1 == 0)
    if feature["kind"] == "ordinal":
        return value in feature["levels"]
    return feature["kind"] != "category" or isinstance(value, str)


@dataclass
class PlainModel:
    features: dict
    left_out: set
    needs: set  # the features that some decision had a value for


@dataclass
class PlainPool:
    spec: dict
    collected: dict  # the spec's features, and those that the live model or a rollback needs
    people: dict = field(default_factory=dict)
    erased: set = field(default_factory=set)
    rejected: set = field(default_factory=set)  # the ids on rejected rows
    first_columns: set | None = None  # of the first profile ever stored
    models: dict = field(default_factory=dict)  # by version
    trail: list = field(default_factory=list)  # where rollbacks lead, and last the live version
    left_out: set = field(default_factory=set)
    paused: bool = False

    @property
    def live(self):
        return self.trail[-1] if self.trail else None

    @property
    def mapping(self):
        return mapping_of(self.spec)

    @property
    def columns(self):
        """What a profile holds."""
        return with_audited(self.spec, self.collected)

    @property
    def trained_features(self):
        return {n: f for n, f in self.spec["features"].items() if n not in self.left_out}

    @property
    def required(self):
        if self.live:
            return self.models[self.live].needs
        return {n for n in self.spec["features"] if n in (self.first_columns or [n])}

    def collect(self):
        collected = dict(self.spec["features"])
        for version in reversed(self.trail):
            for name, feature in self.models[version].features.items():
                if name not in self.spec["protected"]:
                    collected.setdefault(name, self.collected.get(name, feature))
        self.collected = collected

    def may_promote(self, version):
        needs, inputs = self.models[version].needs, self.models[version].features.keys()
        since = (p.profiles[-1] for p in self.people.values() if p.stored_at >= version)
        usable = inputs.isdisjoint(self.spec["protected"]) and all(needs <= p.keys() for p in since)
        stored = [profile for person in self.people.values() for profile in person.profiles]
        for name in inputs - self.collected.keys():
            usable &= all(fits(p.get(name), self.models[version].features[name]) for p in stored)
        return usable and version != self.live

    def promote(self, version, by_person):
        if version in self.trail:
            del self.trail[self.trail.index(version) :]
        self.trail.append(version)
        self.collect()
        if by_person:
            model = self.models[version]
            self.left_out = (self.left_out | model.left_out) - model.features.keys()

    def erase(self, id_):
        self.people.pop(id_, None)
        self.erased.add(id_)
        self.rejected.discard(id_)

    def is_readable(self, row):
        known = row.get("status") is None or row["status"] in (True, False, *self.mapping)
        return known and all(fits(row.get(name), f) for name, f in self.columns.items())

    def import_file(self, file, in_view):
        """None if the file as a whole fails."""
        words = Counter(row.get("status") for row in file.rows)
        unlisted = [words[word] for word in words.keys() - {None, *self.mapping}]
        if not {self.spec["id"], *self.required} <= file.header or max(unlisted, default=0) > 1:
            return None
        report, ids = Report(), Counter(row["id"] for row in file.rows)
        for row in file.rows:
            if row["id"] in self.erased:
                report.counts["erased"] += 1
            elif ids[row["id"]] > 1 or not self.is_readable(row):
                report.counts["rejected"] += 1
                self.rejected.add(row["id"])
            else:
                self.store(row, "import", file.automatic, file.correction, in_view, report)
        return report if report.counts["rejected"] < len(file.rows) else None

    def store(self, row, source, automatic, correction, in_view, report):
        """Take one row. `in_view` has each id's current result."""
        labels = {n: p.get("labels", {}) for n, p in self.spec["protected"].items() if n in row}
        said = {
            "contact": {name: row[name] for name in CONTACT if name in row},
            "protected": {name: labels[name].get(row[name], row[name]) for name in labels},
            "profile": {name: row[name] for name in self.columns if name in row},
        }
        if source == "api" and said["profile"]:  # the whole profile
            audited = self.columns.keys() - self.collected.keys()
            said["profile"] = dict.fromkeys(self.required | audited) | said["profile"]
        conflicts, changed = [], False
        if new := (person := self.people.get(row["id"])) is None:
            profile = self._stamped(said["profile"])
            person = Person(
                said["contact"], said["protected"], [profile], deepcopy(said), len(self.models)
            )
            self.people[row["id"]] = person
            self.erased.discard(row["id"])  # they have applied again
            self.first_columns = self.first_columns or set(profile)
        else:
            for section in ("contact", "protected"):
                held = getattr(person, section)
                held |= (changes := person.merge(section, held, said[section], source, conflicts))
                changed |= bool(changes)
            if said["profile"]:
                changed |= self._revise(person, said["profile"], source, correction, conflicts)
        if row.get("status") is not None:
            values, shown = dict(person.profiles[-1]), in_view.get(row["id"])
            statement = Statement(source, row["status"], automatic, values, shown, counts=True)
            effect = person.hear(statement, self.mapping, report.counts)
            conflicts += ["status"] * (effect == "conflict")
            changed |= effect == "changed"
        report.counts["created" if new else "updated" if changed else "unchanged"] += 1
        report.conflicts += [(row["id"], name) for name in conflicts]

    def _revise(self, person, said, source, correction, conflicts):
        held = {name: value for name, value in person.profiles[-1].items() if name in self.columns}
        if source == "api":
            said = {name: None for name in held if name in self.spec["features"]} | said
        if changes := person.merge("profile", held, said, source, conflicts):
            person.add_profile(self._stamped(dict.fromkeys(said) | held | changes))
            person.stored_at = len(self.models)
        decisions = [s for s in person.statements if meaning(s, self.mapping) is not None]
        before = [dict(s.values) for s in decisions]
        if correction and source == "page":
            person.correct(changes, wrong=held)
        elif correction:
            now = person.profiles[-1]
            person.correct({*changes, *(n for n, v in said.items() if now.get(n) == v is not None)})
        return bool(changes) or before != [s.values for s in decisions]

    def _stamped(self, values):
        if values.get("degree") is None:
            return values
        level = Level(values["degree"])
        level.scale = tuple(self.columns["degree"].get("levels", ()))
        return values | {"degree": level}

    def table(self, features, *, by_people):
        """By id, what a model with these features is trained or audited on."""
        columns = with_audited(self.spec, features)
        rows, mapping = {}, self.mapping
        for id_, person in self.people.items():
            decision = person.decision(mapping, by_people)
            values = decision.values if decision else person.profiles[-1]
            rows[id_] = {name: as_read(values.get(name), f) for name, f in columns.items()}
            rows[id_] |= {name: person.protected.get(name) for name in self.spec["protected"]}
            rows[id_]["status"] = meaning(decision, mapping)
        return rows

    def decisions(self, *, by_people):
        mapping = self.mapping
        return [d for p in self.people.values() if (d := p.decision(mapping, by_people))]
