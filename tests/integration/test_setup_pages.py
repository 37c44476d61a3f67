import io
import re
import time

import pytest
import sqlalchemy as sa

from tests.forms import served_form
from tests.service import small_history
from tests.visitors import POOL, Visitor, field, page_of, session_of, words
from whyhire import Spec
from whyhire_api.app import create_app
from whyhire_db.stores.jobs import files
from whyhire_db.tables.jobs import job_files
from whyhire_service.imports import receive

FILE = "id,points,grade,group,stage\n" + "".join(
    f"c{n},{n % 17},{'ABC'[n % 3]},{n % 2},{('red', 'blue', 'grey')[n // 7 % 3]}\n"
    for n in range(60)
)
FORM = {
    "name": "mine",
    "threshold": "40",
    "role0": "id",
    "role1": "feature",
    "kind1": "integer",
    "change1": "up",
    "max1": "20",
    "label1": "Test",
    "role2": "feature",
    "kind2": "ordinal",
    "change2": "employer",
    "levels2": "C\r\nB\r\nA",
    "role3": "sex",
    "labels3": "0 = Male\r\n1 = Female",
    "outcome0": "positive",
    "outcome1": "negative",
    "outcome2": "undecided",
}


def upload(service, content=FILE):
    admin = Visitor(create_app(service.app), session_of(service, "admin"))
    return admin, admin.post("/setup", file=(io.BytesIO(content.encode()), "Past Hires.csv"))


def pieces(service):
    with service.read() as conn:
        return conn.scalar(sa.select(sa.func.count()).select_from(job_files))


def test_the_review_form_becomes_the_spec_and_the_file_goes_once_imported(service):
    admin, uploaded = upload(service)
    assert field(uploaded, "name") == "past-hires"
    review = f"{uploaded.request.path}/review?outcome=stage"
    assert "Which values mean yes?" in words(admin.get(review))
    review += "&yes:stage=red"
    for mistake, message in (
        ({"role1": "id"}, "Both 'id' and 'points' are the id"),
        ({"max1": "many"}, "points: the highest must be a number"),
        ({"levels2": "A"}, "two or more distinct levels"),
        ({"name": "my pool"}, "cannot name a pool"),
    ):
        refused = admin.post(review, **FORM | mistake)
        assert message in words(refused)
        assert field(refused, "label1") == "Test"
    assert "Import and train" in words(admin.post(review, **FORM))
    service.drain(["bulk"])
    pool = service.pool("mine")
    points, grade = pool.spec.features.values()
    assert (points.label, points.change, points.max, pool.spec.threshold) == ("Test", "up", 20, 0.4)
    assert (grade.levels, grade.about) == (("C", "B", "A"), "employer")
    assert pool.spec.protected["group"].labels == {"0": "Male", "1": "Female"}
    assert (pool.spec.outcome.positive, pool.size, pieces(service)) == (("red",), 60, 0)
    assert admin.post(review, **FORM).status_code == 404


def test_a_pool_whose_training_failed_says_why_and_still_takes_decisions(embedded):
    pool = embedded.create()
    job = embedded.upload(pool, small_history(6), train=True)
    embedded.drain()
    admin = Visitor(create_app(embedded.app), session_of(embedded, "admin"))
    assert re.search("Train a model Failed .* Retry", words(admin.get(f"{POOL}/jobs/{job.id}")))
    assert "Candidate c5 c5 Not scored" in words(admin.get(POOL))
    page = page_of(embedded, "c0")
    decided = admin.post(f"{page}/decision", seen=field(admin.get(page), "seen"), decision="yes")
    assert "by admin@example.com About profile 1, without the score in view" in words(decided)
    for needs_a_model in ("what-if", "limits", "letters/new"):
        assert admin.get(f"{page}/{needs_a_model}").status_code == 409


def test_the_review_keeps_and_explains_the_changes_that_the_draft_proposes(embedded):
    past = small_history(200).rename(columns={"salary": "expected_salary"})
    past["test_score"] = (100 - past.pop("skill")) // 2  # it runs against the decisions
    admin, uploaded = upload(embedded, past.to_csv(index=False))
    review = f"{uploaded.request.path}/review?outcome=hired"
    page = admin.get(review)
    assert "Advice may ask for a lower salary. Choose “Not change it” if not." in words(page)
    assert "past decisions run against the change" in words(page)
    served_form(admin, review).submit(admin, {"name": "mine"})
    features = embedded.pool("mine").spec.features
    assert features == Spec.loads(field(page, "toml")).features
    salary, test = features["expected_salary"], features["test_score"]
    assert (salary.change, salary.step, salary.max_change > 0) == ("down", 1000, True)
    assert (test.change, test.monotone, salary.monotone) == ("up", False, True)


def test_a_pool_whose_first_model_was_held_says_why_and_what_to_do(embedded):
    past = small_history(400)
    past["hired"] = small_history(400, seed=1)["hired"]
    job = embedded.upload(embedded.create(), past, train=True)
    embedded.drain()
    admin = Visitor(create_app(embedded.app), session_of(embedded, "admin"))
    assert "No model is live" in words(admin.get(f"{POOL}/jobs/{job.id}"))
    for path in (POOL, f"{POOL}/models/1"):
        shown = words(admin.get(path))
        assert "not shown to beat the base rate" in shown
        assert "nobody is scored. Check in the spec which values" in shown
    assert "Set the threshold" not in shown


def test_the_draft_can_be_edited_as_toml(embedded):
    admin, uploaded = upload(embedded)
    review = f"{uploaded.request.path}/review?outcome=stage&yes:stage=red"
    text = f"max_changes = 2\n{field(admin.get(review), 'toml')}"
    admin.post(review, name="mine", as_toml="yes", toml=text)
    assert embedded.pool("mine").spec.max_changes == 2


def test_an_unreadable_cancelled_or_abandoned_upload_is_not_kept(embedded):
    assert (upload(embedded, "%PDF-1.7")[1].status_code, pieces(embedded)) == (422, 0)
    admin, uploaded = upload(embedded)
    admin.post(f"{uploaded.request.path}/discard")
    assert pieces(embedded) == 0
    admin, uploaded = upload(embedded)
    with embedded.write() as conn:
        files.expire(conn, time.time() + 1)
    assert "Upload the file again" in words(admin.get(uploaded.request.path))


def test_an_upload_that_breaks_off_leaves_no_part_of_it(embedded, monkeypatch):
    class Interrupted(io.BytesIO):
        def read(self, size):
            if self.tell() > files.PIECE:
                raise ConnectionError
            return super().read(size)

    monkeypatch.setattr(files, "PIECE", 100)
    with pytest.raises(ConnectionError):
        receive(embedded.admin, None, Interrupted(FILE.encode()))
    assert pieces(embedded) == 0
