"""The rules for records: what is held, what is loaded, and what must be nowhere."""

import io
import re
import subprocess
import zipfile

from tests.simulation.inputs import MARK, POOL, SUBJECTS
from tests.simulation.plain_person import meaning
from tests.simulation.plain_pool import as_read
from whyhire_db.stores.candidates import candidates
from whyhire_service import datasets, models
from whyhire_service.candidates.reading import get_candidate, list_newest
from whyhire_service.pools.specs import training_spec

CELL = re.compile(rf"{MARK}|York|Hull|Rust|Annex|Tower|Female|\b61\.75\b")


def _same(found, expected, what):
    if found == expected:
        return
    different = {
        key: (found.get(key), expected.get(key))
        for key in found.keys() | expected.keys()
        if found.get(key) != expected.get(key)
    }
    assert not different, f"{what}, as found and as expected: {different!r:.1500}"


def check_pool(world):
    listed, pool = models.list_models(world.admin, POOL), world.pool
    live = next((v.version for v in listed.versions if v.id == listed.pool.live_model_id), None)
    assert [listed.previous, live] == [None, None, *pool.trail][-2:], "another model is live"
    assert set(listed.pool.settings.left_out) == pool.left_out, "other features are left out"
    assert listed.pool.intake_spec.features.keys() == pool.collected.keys(), (
        "other columns are kept"
    )
    assert listed.pool.size == len(pool.people)


def check_people(world):
    pool, mapping, people = world.pool, world.pool.mapping, world.pool.people
    listed = list_newest(world.admin, POOL, limit=500)
    _same(
        {row.id: (row.name, row.outcome) for row in listed},
        {i: (p.contact.get("name"), meaning(p.standing(), mapping)) for i, p in people.items()},
        "names and decisions",
    )
    with world.service.read() as conn:
        groups = candidates.protected_attributes(conn, sorted(row.key for row in listed))
    for row in listed:
        _same(groups.get(row.key, {}), people[row.id].protected, f"the groups of {row.id}")
    for id_ in people.keys() & SUBJECTS:
        _check_person(pool, people[id_], get_candidate(world.admin, POOL, id_))


def _check_person(pool, person, record):
    held, newest = record.candidate, person.profiles[-1]
    expected = person.contact.get("email"), person.hold, len(person.profiles)
    assert (held.email, held.legal_hold, held.version) == expected, f"{held} is not {expected}"
    assert record.features.keys().isdisjoint(pool.spec["protected"]), "a protected value is shown"
    for name, feature in pool.columns.items():
        value = newest.get(name)
        value = as_read(value, feature) if isinstance(value, tuple) else value
        assert record.features.get(name) == value, f"{held.id} has {record.features}, not {newest}"
    if decision := person.decision(pool.mapping):
        last = record.outcomes[-1]
        found = last.source, last.said or last.positive, last.automatic
        assert found == (decision.source, decision.said, decision.automatic), f"{last} {decision}"
        assert (last.shown_model, last.shown_profile) == (decision.in_view or (None, None))


def check_table(pool, table, features, only=None, *, by_people=True):
    """`only` names the features to compare, where the table is for several models."""
    expected = pool.table(features, by_people=by_people)
    assert set(table.index) == expected.keys(), "a table has other people"
    names = next(iter(expected.values()), {}).keys()
    for name in names if only is None else {*only, "status"}:
        found = dict(zip(table.index, table[name].to_numpy(object, na_value=None), strict=True))
        who = "training" if by_people else "the audit"
        _same(found, {id_: row[name] for id_, row in expected.items()}, f"{name!r} for {who}")


def check_training_data(world):
    stored = world.service.pool(POOL)
    with world.service.read() as conn:
        table = datasets.for_training(conn, stored, training_spec(stored)).table
    check_table(world.pool, table, world.pool.trained_features)


def check_audit_data(world):
    plain, stored = world.pool, world.service.pool(POOL)
    live = plain.live and models.get_model(world.admin, POOL, plain.live)[1].card.spec
    with world.service.read() as conn:
        table = datasets.for_audit(conn, stored, live).table
    features = plain.models[plain.live].features if live else plain.spec["features"]
    check_table(plain, table, features, by_people=False)


def check_no_cells(name, rows):
    """A rejected row keeps its id, which is last, so that its person can be found."""
    if name in ("jobs", "log", "rejected_rows"):
        for text in (repr(row[:-1] if name == "rejected_rows" else row) for row in rows):
            assert not CELL.search(text), f"the table {name} holds a cell's value: {text}"


def check_erased(world, name, rows):
    """An upload that waits is the one place where the erased may be: its import skips them."""
    if name == "job_files":
        rows = [row for row in rows if row[0] not in world.state.uploads]
    if name == "models":
        bundles = (zipfile.ZipFile(io.BytesIO(row[4])) for row in rows)
        rows = [*rows, *(bundle.read(part) for bundle in bundles for part in bundle.namelist())]
    text = repr(rows)
    for id_ in world.pool.erased:
        assert id_ not in text, f"the table {name} still has {id_}"


def check_files(world):
    """SQLite's files, by another program: closing them here would drop this process's locks."""
    if not world.state.uploads and (paths := list(world.service.home.glob("whyhire.db*"))):
        ids = "\n".join(world.pool.erased)
        found = subprocess.run(["grep", "-lF", ids, *paths], capture_output=True, text=True)
        assert found.returncode == 1, f"someone erased is still in {found.stdout}{found.stderr}"
