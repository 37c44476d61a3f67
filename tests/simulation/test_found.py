"""Short orders of steps that long simulations only come upon by chance."""

import pytest

from tests.simulation.inputs import CROWD, FEATURES, FIRST_SPEC, LABELS, LEVELS, POOL, File
from whyhire import Spec
from whyhire.errors import ConflictError
from whyhire_service import datasets, imports, models, orders
from whyhire_service.candidates.decisions import Origin
from whyhire_service.candidates.reading import get_candidate
from whyhire_service.candidates.rights import read_protected
from whyhire_service.candidates.storing import Submission, put_candidates
from whyhire_service.pools.pools import change_settings, put_spec
from whyhire_service.queue.requests import Importing, Training

ADA = CROWD[0] | {"id": "ada", "tools": ("Go", "SQL"), "region": "1", "status": "Hired"}
PIPED = {"kind": "tags", "separator": "|"}
CORRECTION = Origin("page", correction=True)


class Pool:
    def __init__(self, service):
        self.service, self.admin = service, service.admin
        self.edit()

    def edit(self, features=(), labels=LABELS[1], **outcome):
        """The first spec with these changes. A feature of None is removed."""
        features = FIRST_SPEC["features"] | dict(features)
        changes = {
            "features": {name: feature for name, feature in features.items() if feature},
            "protected": {"region": {"kind": "other", "labels": labels}},
            "outcome": FIRST_SPEC["outcome"] | outcome,
        }
        put_spec(self.admin, POOL, Spec.parse(FIRST_SPEC | changes))

    def send(self, *rows, separator=",", **options):
        file = File(rows, "id").encode(separator)
        job = imports.import_file(self.admin, POOL, file, Importing(advice=False, **options))
        return self.service.finish(job).result

    def put(self, origin, **given):
        put_candidates(self.admin, POOL, [Submission("ada", **given)], origin)

    def train(self):
        return self.service.finish(orders.train(self.admin, POOL, Training(advice=False))).result

    def seen_by_training(self):
        pool = self.service.pool(POOL)
        with self.service.read() as conn:
            return datasets.for_training(conn, pool, pool.spec).table.loc["ada"]


@pytest.fixture
def pool(service):
    return Pool(service)


def test_a_correction_that_corrects_nothing_reports_no_update(pool):
    pool.send(ADA)
    pool.edit({"degree": FEATURES["degree"]})
    pool.send(ADA)
    assert pool.send(ADA, correction=True)["updated"] == 0


def test_a_correction_on_the_page_reaches_tags_that_were_stored_with_another_separator(pool):
    pool.send(ADA)
    pool.edit({"tools": PIPED})
    pool.send(ADA | {"skill": 1}, separator="|")
    pool.put(CORRECTION, features={"tools": ["Rust"]})
    assert pool.seen_by_training()["tools"] == "Rust"


def test_a_repeated_file_is_no_conflict_after_a_new_separator_or_new_labels(pool):
    pool.send(ADA)
    pool.put(CORRECTION, features={"tools": ["Rust"]}, protected={"region": "3"})
    pool.edit({"tools": PIPED}, labels=LABELS[3])
    assert pool.send(ADA, separator="|")["conflicts"] == 0


def test_a_feature_that_was_dropped_after_a_correction_can_be_imported_again(pool):
    pool.send(ADA)
    pool.put(CORRECTION, features={"city": "Leeds"})
    pool.edit({"city": None})
    pool.send(ADA | {"skill": 1})
    pool.edit()
    pool.send(ADA)
    assert get_candidate(pool.admin, POOL, "ada").features["city"] == ADA["city"]


def test_codes_that_were_stored_without_labels_take_the_new_ones(pool):
    pool.edit(labels={})
    pool.send(ADA)
    pool.edit()
    assert read_protected(pool.admin, POOL, "ada") == {"region": "North"}
    assert pool.send(ADA)["updated"] == 0


def test_a_programs_word_for_a_decision_does_not_replace_the_files(pool):
    pool.send(ADA)
    pool.put(Origin("api"), outcome="Offer")
    pool.edit(positive=["Hired"], undecided=["Offer"])
    assert pool.send(ADA)["updated"] == 0
    said = [(o.source, o.said) for o in get_candidate(pool.admin, POOL, "ada").outcomes]
    assert said == [("import", "Hired"), ("api", "Offer")]


def test_a_relabelled_outcome_is_news_for_training(pool):
    pool.send(*CROWD)
    pool.train()
    pool.edit(negative=["Rejected"], undecided=["Withdrawn"])
    pool.send(ADA | {"status": "Withdrawn"})
    pool.edit()
    assert "skipped" not in pool.train()


def test_a_value_that_fills_a_gap_is_news_for_training(pool):
    pool.send(*CROWD, ADA)
    pool.edit({"degree": FEATURES["degree"]})
    pool.send(ADA | {"skill": 1, "degree": None})
    pool.train()
    pool.send(ADA | {"skill": 1})
    assert "skipped" not in pool.train()


def test_a_spec_whose_every_feature_is_left_out_is_refused(pool):
    change_settings(pool.admin, POOL, {"left_out": ["gap"]})
    with pytest.raises(ConflictError, match="left_out"):
        pool.edit(dict.fromkeys(["skill", "tools", "city"]))


def test_a_model_cannot_bring_back_a_feature_whose_stored_values_it_would_misread(pool):
    pool.send(*CROWD)
    pool.train()
    pool.edit({"degree": FEATURES["degree"]})
    version = pool.train()["model"]
    pool.edit(wider := {"degree": {"kind": "ordinal", "levels": LEVELS}})
    pool.send(ADA | {"degree": "Doctor"})
    pool.edit()
    with pytest.raises(ConflictError, match="degree"):
        models.promote(pool.admin, POOL, version, "It is better")
    pool.edit(wider)
    models.promote(pool.admin, POOL, version, "It is better")
    assert pool.send(ADA | {"degree": None, "skill": 1})["updated"] == 1
