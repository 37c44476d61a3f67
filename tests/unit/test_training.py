import io
import zipfile

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

from tests.games import SPEC, awkward_rows, raw_pool, trained
from whyhire import Model, Spec
from whyhire.errors import IntakeError, ModelError, TrainingError
from whyhire.intake.table import conform
from whyhire.model import bundle
from whyhire.model.holdout import held_out
from whyhire.scoring.encoding import Encoding
from whyhire.threads import in_chunks, thread_count
from whyhire_training import train
from whyhire_training.fitting.split import split


def quick(table, spec=SPEC, seed=0):
    return train(table, spec, seed, iterations=43, depth=6, durable=False)


def test_the_same_seed_gives_the_same_bundle_and_protected_columns_change_no_score():
    table = raw_pool()
    assert bundle.to_bytes(quick(table)) == bundle.to_bytes(trained())
    assert np.array_equal(quick(table.assign(sex=0)).score(table), trained().score(table))
    assert not np.array_equal(quick(table, seed=1).score(table), trained().score(table))


def test_a_score_never_falls_as_an_upward_feature_rises():
    table = raw_pool()
    scores = [trained().score(table.assign(test=value)) for value in range(10, 95, 4)]
    assert (np.diff(scores, axis=0) >= -1e-12).all()
    assert (scores[-1] > scores[0]).all()


def test_the_evaluation_is_of_the_held_out_rows_and_the_threshold_matches_past_decisions():
    model, rows = trained(), split(conform(raw_pool(), SPEC), SPEC)
    scores, labels, found = model.score(rows.test), rows.test_labels, model.evaluation
    assert (found.trained_on, found.held_out) == (len(rows.train), 600 - len(rows.train))
    assert found.roc_auc == metrics.roc_auc_score(labels, scores) > 0.75
    assert found.brier == pytest.approx(np.mean((scores - labels) ** 2))
    assert found.positive.recall == np.mean(scores[labels] >= model.threshold)
    assert found.negative.precision == np.mean(~labels[scores < model.threshold])
    assert (model.score(rows.train) >= model.threshold).sum() == rows.train_labels.sum()


@pytest.mark.parametrize("id_column", [None, "id"])
def test_a_row_stays_on_its_side_of_the_hold_out_as_the_pool_grows(id_column):
    spec = Spec.parse(SPEC.model_dump() | {"id": id_column})
    frame = raw_pool(2000).assign(id=[f"c{i}" for i in range(2000)])
    some = frame.sample(300, random_state=0)
    whole = held_out(conform(frame, spec), spec)
    assert 0.17 < whole.mean() < 0.23
    assert np.array_equal(held_out(conform(some.reset_index(), spec), spec), whole[some.index])


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (raw_pool(30), "Too few outcomes"),
        (raw_pool().assign(hired=None), "Too few outcomes"),
        (raw_pool().drop(columns="hired"), "no column 'hired'"),
        (raw_pool().assign(hired="yes"), "needs both classes"),
    ],
)
def test_too_few_outcomes_or_one_class_is_refused(table, message):
    with pytest.raises(TrainingError, match=message):
        quick(table)


def test_a_saved_model_explains_the_same_and_holds_no_rare_word(tmp_path):
    table, rows = raw_pool(), awkward_rows()
    table.loc[:3, ["city", "skills"]] = "Tristan da Cunha"
    model = quick(table)
    model.save(tmp_path / "model")
    loaded = Model.load(tmp_path / "model")
    for method in ("exact", "kernel"):
        assert np.array_equal(
            loaded.explain(rows, method).values, model.explain(rows, method).values
        )
    with zipfile.ZipFile(tmp_path / "model") as saved:
        assert not any(b"Tristan" in saved.read(name) for name in saved.namelist())


def zipped(manifest):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr("manifest.json", manifest)
        archive.writestr("classifier", "")
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"hello", "not a whyhire model"),
        (zipped("[]"), "not a whyhire model"),
        (zipped('{"version": 1}'), "not a whyhire model"),
        (zipped('{"version": 99}'), "later release"),
    ],
    ids=range(4),
)
def test_a_file_that_is_no_bundle_is_refused(data, message):
    with pytest.raises(ModelError, match=message):
        bundle.from_bytes(data)


@pytest.mark.parametrize("rows", [1, 8, 9, 200])
def test_every_form_of_a_table_gives_the_same_inputs(rows):
    encoding, raw = trained().encoding, raw_pool()[:rows]
    table = conform(raw, SPEC)
    words = ["degree", "city", "shift", "skills"]
    numbers = np.column_stack([table[n].astype(float) for n in ("test", "years", "referred")])
    strided = dict(zip(("test", "years", "referred"), numbers.T, strict=True))
    forms = [
        raw,
        raw.convert_dtypes(),
        raw.astype("category"),
        raw.to_dict("list"),
        raw.assign(skills=raw["skills"].str.split(",")),
        raw.assign(
            city=raw["city"].str.upper(), skills=" " + raw["skills"].str.replace(",", " , ")
        ),
        strided | {n: table[n].to_numpy(object, na_value=None) for n in words},
        strided | {n: pd.Categorical(conform(raw_pool(), SPEC)[n])[:rows] for n in words},
    ]
    for form in forms:
        assert np.array_equal(encoding.matrix(form), encoding.matrix(table), equal_nan=True)


def test_a_number_and_its_spellings_are_one_category():
    features = Spec.parse(SPEC.model_dump() | {"features": {"x": {"kind": "category"}}}).features
    encoding = Encoding.fit({"x": [1, 2] * 5}, features)
    assert encoding.matrix({"x": [2, 2.0, "2", " 2.0", 3, None]})[:, 0].tolist() == [
        1,
        1,
        1,
        1,
        2,
        2,
    ]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda t: t.drop(columns="years"), "no column 'years'"),
        (lambda t: t.assign(years="many"), "'years' holds 'many'"),
        (lambda t: t.assign(referred=2.0), "'referred' holds 2.0"),
        (lambda t: t.assign(degree="PhD"), "one of School"),
        (lambda t: t.to_dict("list") | {"years": [1]}, "differ in length"),
        (lambda t: t.iloc[0], "For one candidate"),
    ],
)
def test_a_table_that_does_not_fit_is_refused(change, message):
    with pytest.raises(IntakeError, match=message):
        trained().explain(change(raw_pool(20)))


@pytest.mark.parametrize("cap", ["1", "64", "junk"])
def test_chunks_cover_each_row_once_within_the_thread_cap(monkeypatch, cap):
    monkeypatch.setenv("OMP_NUM_THREADS", cap)
    assert thread_count() == 1 or cap != "1"
    for rows in range(40):
        chunks = []
        in_chunks(chunks.append, rows, most=4)
        assert sorted(i for chunk in chunks for i in range(chunk.start, chunk.stop)) == [
            *range(rows)
        ]
        assert all(chunk.stop - chunk.start <= 4 for chunk in chunks)
