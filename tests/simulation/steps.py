"""What can happen to a pool. A step draws its details, and returns whether it had an effect."""

from copy import deepcopy

from tests.simulation import inputs
from tests.simulation.check_records import check_files
from tests.simulation.databases import Installation
from tests.simulation.inputs import CAST, COLUMNS, CROWD, POOL, SUBJECTS, File, draw_value
from tests.simulation.plain_person import Report
from tests.simulation.world import WAIVED
from whyhire.errors import RequestError
from whyhire_service import backups, jobs, maintenance, orders, results
from whyhire_service.candidates import review, rights
from whyhire_service.candidates.decisions import Origin
from whyhire_service.candidates.storing import Submission, put_candidates
from whyhire_service.pools import pools
from whyhire_service.queue.requests import Training

STEPS = {}  # each with its weight


def step(weight=1):
    return lambda function: STEPS.setdefault(function, weight) and function


def _some(random, names, chance):
    return [name for name in names if random.random() < chance]


def _send(world, random, rows, **options):
    """Import at once, or leave the file waiting while other steps happen."""
    waits, header = random.random() < 0.25, random.random() > 0.04
    if waits:  # the separator may change meanwhile, so no cell depends on it
        rows = [row | {"tools": row["tools"][:1]} if row.get("tools") else row for row in rows]
    marks = {"automatic": random.random() < 0.15, "correction": random.random() < 0.2} | options
    file = File(rows, world.pool.spec["id"] if header else None, **marks)
    job = world.upload(file, train=random.random() < 0.02)
    if not waits:
        world.run(job)
    return waits or world.service.job(job).error is None


@step(4)
def import_file(world, random):
    """Some of the cast, mostly as the last file had them, with blanks, gaps and bad rows."""
    last = {row["id"]: row for rows in world.files for row in rows}
    missing, rows = _some(random, COLUMNS, 0.04), []
    for id_ in random.sample(SUBJECTS, random.randint(1, 4)):
        row = inputs.draw_row(random, id_) | last.get(id_, {})
        changing = _some(random, COLUMNS, 0.2) + _some(random, ["status"], 0.3)
        rows.append(row | {name: draw_value(random, id_, name) for name in changing})
    world.files.append(rows)
    rows = [row | dict.fromkeys(_some(random, COLUMNS, 0.08)) for row in rows]
    if random.random() < 0.1:
        rows[0]["skill"] = f"{rows[0]['id']} will say"
    rows += _some(random, rows, 0.03)
    return _send(world, random, [{n: row[n] for n in row if n not in missing} for row in rows])


@step(2)
def repeat_file(world, random):
    return bool(world.files) and _send(world, random, random.choice(world.files[-2:]))


@step()
def import_history(world, random):
    """The crowd, which brings any feature that is new, or part of it with other skills."""
    if not world.pool.people or random.random() < 0.5:
        return _send(world, random, CROWD, automatic=False)
    rows = [row | {"skill": random.randrange(100)} for row in random.sample(CROWD, 5)]
    return _send(world, random, rows)


def _store(world, row, origin, features=None):
    pool = world.pool
    given = Submission(
        row["id"],
        features and {name: row[name] for name in features},
        {name: row[name] for name in pool.spec["protected"] if name in row},
        {name: row[name] for name in ("name", "email") if name in row},
        row.get("status"),
    )
    refused = not pool.is_readable(row) or not (features or row["id"] in pool.people)
    if world.attempt(refused, put_candidates, POOL, [given], origin):
        shown, report = world.state.reader.in_view, Report()
        pool.store(row, origin.source, origin.automatic, origin.correction, shown, report)
        return not report.counts["unchanged"]
    return False


def _someone(world, random):
    """Mostly a subject who is there."""
    present = [id_ for id_ in SUBJECTS if id_ in world.pool.people]
    return random.choice(present if present and random.random() < 0.9 else SUBJECTS)


@step(3)
def store_by_api(world, random):
    pool, id_ = world.pool, random.choice(SUBJECTS)
    held = pool.people[id_].profiles[-1] if id_ in pool.people else inputs.draw_row(random, id_)
    row = {name: held.get(name) for name in _some(random, pool.columns, 0.95)}
    others = _some(random, ["name", "email", "status", *pool.spec["protected"]], 0.3)
    for name in _some(random, row, 0.25) + others:
        row[name] = draw_value(random, id_, name) if random.random() < 0.85 else None
    origin = Origin("api", automatic=random.random() < 0.1, correction=random.random() < 0.25)
    return _store(world, row | {"id": id_}, origin, [n for n in pool.columns if n in row] or None)


@step(2)
def decide_by_api(world, random):
    row = {"id": _someone(world, random), "status": random.choice([*inputs.WORDS, True, False])}
    return _store(world, row, Origin("api", automatic=random.random() < 0.2))


def _on_page(world, row, refused, use_case, *given):
    key = world.state.reader.keys[row["id"]]
    seen = review.get_state(world.admin, POOL, key).revision
    if done := world.attempt(refused, use_case, POOL, key, *given, seen):
        world.pool.store(row, "page", False, True, world.state.reader.in_view, Report())
    return done


@step(2)
def decide_on_page(world, random):
    id_, positive = _someone(world, random), random.random() < 0.5
    row = {"id": id_, "status": positive}
    return id_ in world.pool.people and _on_page(world, row, False, review.decide, positive, "Met")


@step(2)
def correct_on_page(world, random):
    id_, features = _someone(world, random), list(world.pool.spec["features"])
    if not (person := world.pool.people.get(id_)):
        return False
    names = random.sample(features, min(2, len(features)))
    edits = {name: draw_value(random, id_, name) for name in names}
    same = edits.items() <= person.profiles[-1].items()
    refused = same or not world.pool.is_readable(edits)
    return _on_page(world, edits | {"id": id_}, refused, review.correct, edits)


@step(3)
def edit_features(world, random):
    spec = inputs.edited(world.pool.spec, random.choice(inputs.COLUMN_EDITS), random)
    held = {
        n for p in world.pool.people.values() for n, v in p.profiles[-1].items() if v is not None
    }
    as_text = (n for n in ("skill", "gap") if spec["features"].get(n, {}).get("kind") == "category")
    # With no number stored, that is rightly accepted, but the steps would go on sending numbers.
    return held.issuperset(as_text) and world.put_spec(spec)


@step(3)
def edit_other_keys(world, random):
    edit = random.choice(inputs.OTHER_EDITS)
    return world.put_spec(inputs.edited(world.pool.spec, edit, random))


@step()
def train(world, random):
    request = Training(force=random.random() < 0.3, seed=random.choice([0, WAIVED]))
    job = world.attempt(False, orders.train, POOL, request)
    if random.random() < 0.6:
        world.run(job)
    return True


@step()
def promote(world, random):
    versions = list(world.pool.models)
    return bool(versions) and world.promote(random.choice(versions + versions[-2:]))


@step()
def roll_back(world, _):
    return world.promote(None)


@step()
def leave_out(world, random):
    pool = world.pool
    names = set(_some(random, pool.spec["features"], 0.15))
    refused, before = names >= pool.spec["features"].keys(), pool.left_out
    if world.attempt(refused, pools.change_settings, POOL, {"left_out": sorted(names)}):
        pool.left_out = names
    return pool.left_out != before


@step()
def audit_or_advise(world, random):
    pool, id_ = world.pool, _someone(world, random)
    if random.random() < 0.5:
        return world.attempt(False, orders.audit, POOL, random.choice([None, *pool.models]))
    refused = not pool.live or id_ not in pool.people
    return world.attempt(refused, orders.score, POOL, random.choice(["advise", "explain"]), [id_])


@step()
def pause_or_resume(world, random):
    paused, before = random.random() < 0.4, world.pool.paused
    world.attempt(False, pools.set_paused, POOL, paused)
    world.pool.paused = paused
    world.state.excused &= paused
    return paused != before


@step(2)
def cancel(world, random):
    if unfinished := world.find_jobs("queued", "running"):
        job = random.choice(unfinished)
        world.attempt(False, jobs.cancel_job, job.id)
        world.state.uploads.pop(job.id, None)
        world.state.excused = True
    return bool(unfinished)


@step()
def retry(world, random):
    if not (ended := world.find_jobs("failed", "cancelled")):
        return False
    job = random.choice(ended[-3:])
    lost_file = job.kind == "import" and job.result is None
    erased = job.about is not None and job.about not in world.state.reader.keys.values()
    if retried := world.attempt(lost_file or erased, jobs.retry_job, job.id):
        world.state.excused = False
    return retried


@step(3)
def run_one_job(world, random):
    if waiting := world.find_jobs("queued", runnable=True):
        world.run(random.choice(waiting))
    return bool(waiting)


@step(2)
def run_all_jobs(world, random):
    if random.random() < 0.2:
        world.note("the scheduler runs")
        maintenance.score_the_unscored(world.service.app)
        world.state.excused &= world.pool.paused
    return world.drain()


@step()
def hold(world, random):
    id_, held = _someone(world, random), random.random() < 0.5
    person = world.pool.people.get(id_)
    changes = person and person.hold != held
    if world.attempt(not person, rights.set_legal_hold, POOL, id_, held):
        person.hold = held
    return changes


@step()
def erase(world, random):
    pool, id_ = world.pool, random.choice(CAST * 2 + SUBJECTS)
    person = pool.people.get(id_)
    refused = person.hold if person else not (id_ in pool.rejected or world.state.uploads)
    if world.attempt(refused, rights.erase_candidate, POOL, id_):
        pool.erase(id_)
        check_files(world)
    return not refused


@step()
def back_up_or_restore(world, random):
    if world.backup is None:
        path = world.service.home / "backup"
        world.attempt(False, backups.back_up, path)
        world.backup = path, deepcopy(world.state)
        return True
    return random.random() < 0.8 and _restore(world, random.choice([None, "database", "backup"]))


def _restore(world, replay_from):
    old, later, (path, state) = world.service, world.state, world.backup
    source = old.settings.database_url if replay_from else None
    if replay_from == "backup":
        backups.back_up(old.admin, source := old.home / "later")
    world.service, world.state, world.backup = Installation(old.folder, old.postgres), state, None
    try:
        world.attempt(False, backups.restore, path, source)
    finally:
        old.delete()
    assert world.service.app.is_open() == bool(replay_from), "open only after a replay"
    backups.open_service(world.admin)
    world.events[f"restore replaying {replay_from or 'nothing'}"] += 1
    if replay_from:
        gone = {i for i, key in state.reader.keys.items() if later.reader.keys.get(i) != key}
        for id_ in gone | later.pool.erased:
            state.pool.erase(id_)
        for id_, person in state.pool.people.items():
            person.hold = later.pool.people[id_].hold
    if later.reader.cursor != state.reader.cursor:
        _check_cursor_is_refused(world, later.reader.cursor)
    return True


def _check_cursor_is_refused(world, cursor):
    try:
        results.read_feed(world.admin, POOL, cursor, 1)
    except RequestError:
        return
    raise AssertionError("a cursor from the lost time could skip new results")
