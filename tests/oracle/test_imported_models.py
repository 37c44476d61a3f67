from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from catboost import CatBoostClassifier, CatBoostRegressor, sum_models

from tests.games import SPEC, awkward_rows, raw_pool, shapley, trained, worths
from whyhire import Spec, read_table
from whyhire.errors import ModelError
from whyhire.model import bundle
from whyhire.scoring.forest import Forest
from whyhire_training import import_catboost

COLUMNS = ["city", "sex", "years", "shift", "referred", "test", "degree"]
WORDS = ["city", "shift", "referred", "degree"]


def raw(rows=600):
    return raw_pool(rows).fillna({"city": "nan"})


def fit(frame, columns=COLUMNS, words=WORDS, labels=None, kind=CatBoostClassifier, **options):
    options = {"iterations": 30, "depth": 4, "max_ctr_complexity": 1} | options
    catboost = kind(verbose=False, allow_writing_files=False, cat_features=words, **options)
    return catboost.fit(frame[columns], frame["hired"] if labels is None else labels)


def adopt(catboost, frame, spec=SPEC):
    """The model and the table, with the data going through a file as a user's would."""
    table = read_table(frame.replace("nan", None).to_csv(index=False).encode(), spec)
    return import_catboost(catboost._serialize_model(), table, spec), table


def with_features(**features):
    data = SPEC.model_dump()
    return Spec.parse(data | {"features": data["features"] | features})


@pytest.mark.parametrize(
    ("options", "method"),
    [
        ({}, "exact"),
        ({"one_hot_max_size": 10, "nan_mode": "Max"}, "exact"),
        ({"words": [*WORDS, "sex", "years"]}, "exact"),
        ({"max_ctr_complexity": 4, "iterations": 210}, "kernel"),
        ({"grow_policy": "Lossguide"}, "kernel"),
        ({"depth": 9, "iterations": 5}, "kernel"),
    ],
)
def test_an_import_gives_catboosts_own_scores_and_their_shapley_values(options, method):
    frame = raw()
    catboost = fit(frame, **options)
    model, table = adopt(catboost, frame)
    model = bundle.from_bytes(bundle.to_bytes(model))
    assert model.score(table) == pytest.approx(
        catboost.predict_proba(frame[COLUMNS])[:, 1], abs=1e-12
    )
    why = model.explain(table[:3], background=table[3:13])
    assert (why.method, why.exact, model.protected_inputs) == (method, True, ["sex"])

    def log_odds(rows):
        return catboost.predict(rows[COLUMNS], "RawFormulaVal")

    expected = shapley(worths(log_odds, frame[:3], frame[3:13], why.features))
    assert why.values == pytest.approx(expected, abs=1e-6)
    assert model.explain(table[:2]).scores == pytest.approx(model.score(table[:2]))
    if method == "kernel":
        with pytest.raises(ModelError, match="max_ctr_complexity=1"):
            model.explain(table[:1], "exact")


def test_categories_that_the_table_lacks_and_spellings_that_differ_by_case_keep_their_scores():
    frame = raw().replace({"city": {"Lima": "OSLO"}})
    catboost = fit(frame)
    with pytest.raises(ModelError, match="one spelling for each value"):
        adopt(catboost, frame)
    some = frame[~frame["city"].isin(["Pune", "Kyiv"])]
    model = import_catboost(catboost._serialize_model(), some, SPEC)
    frame.loc[0, "city"] = "Atlantis"
    table = frame.replace({"sex": {0: "Male", 1: "Female"}})
    expected = catboost.predict_proba(frame[COLUMNS])[:, 1]
    assert model.explain(table[:1]).scores == pytest.approx(expected[:1], abs=1e-12)
    assert model.explain(table).scores == pytest.approx(expected, abs=1e-12)
    assert model.score(table) == pytest.approx(expected, abs=1e-12)
    assert np.array_equal(model.catboost.predict_proba(model.encode(table))[:, 1], expected)


def test_a_missing_code_stands_in_for_a_blank_unless_the_model_knows_both():
    spec = with_features(city={"kind": "category", "missing": ["?"]})
    frame = raw().replace({"city": {"nan": "?"}})
    catboost = fit(frame)
    model, table = adopt(catboost, frame, spec)
    assert model.score(table) == pytest.approx(catboost.predict_proba(frame[COLUMNS])[:, 1])
    frame = frame.replace({"city": {"Oslo": ""}})
    with pytest.raises(ModelError, match=r"its own score for '\?'"):
        adopt(fit(frame), frame, spec)


def test_a_blank_is_the_word_that_intake_blanked_and_never_a_real_category():
    frame = raw().replace({"city": {"nan": "None"}, "degree": {"School": "Unknown"}})
    catboost = fit(frame)
    model, table = adopt(catboost, frame)
    table.loc[:"50", "city"], frame.loc[:49, "city"] = None, ""
    assert model.score(table) == pytest.approx(catboost.predict_proba(frame[COLUMNS])[:, 1])


def test_padded_words_and_booleans_given_as_floats_reach_the_spelling_that_was_learnt():
    frame = raw().assign(shift=lambda f: " " + f["shift"])
    catboost = fit(frame)
    model, table = adopt(catboost, frame)
    expected = catboost.predict_proba(frame[COLUMNS])[:, 1]
    assert model.score(table.astype({"referred": float})) == pytest.approx(expected, abs=1e-12)


def test_a_category_of_numbers_that_the_model_takes_as_a_number_is_one():
    frame, spec = raw(), with_features(years={"kind": "category"})
    catboost = fit(frame)
    model, table = adopt(catboost, frame, spec)
    table.loc["1", "years"], frame.loc[0, "years"] = "40", 40
    assert model.score(table) == pytest.approx(catboost.predict_proba(frame[COLUMNS])[:, 1])


def test_the_score_is_that_of_the_positive_class_even_when_it_sorts_first():
    frame = raw().replace({"hired": {"yes": "Hired", "no": "Rejected"}})
    spec = Spec.parse(SPEC.model_dump() | {"outcome": {"column": "hired", "positive": ["hired"]}})
    catboost = fit(frame)
    model, table = adopt(catboost, frame, spec)
    again = import_catboost(model.trees.to_bytes(), table, spec)
    for scores in (model.score(table), model.explain(table).scores, again.score(table)):
        assert scores == pytest.approx(catboost.predict_proba(frame[COLUMNS])[:, 0])


def test_advice_from_an_import_passes_on_the_original():
    frame = raw()
    catboost = fit(frame)
    spec = with_features(
        years={"kind": "integer", "change": "any"}, city={"kind": "category", "change": "any"}
    )
    model, table = adopt(catboost, frame, spec)
    advised = {i: a for i, a in enumerate(model.advise(table[:60])) if a.status == "optimal"}
    changed = pd.DataFrame([dict(frame.loc[i]) | a.changes for i, a in advised.items()])
    assert len(advised) > 10
    assert (catboost.predict_proba(changed[COLUMNS])[:, 1] >= model.threshold).all()


def test_an_export_comes_back_as_the_same_model(tmp_path):
    model, rows = trained(), awkward_rows()
    model.export(tmp_path / "model.cbm")
    loaded = CatBoostClassifier().load_model(tmp_path / "model.cbm")
    assert loaded.predict_proba(model.encode(rows))[:, 1] == pytest.approx(model.score(rows))
    again = import_catboost(tmp_path / "model.cbm", raw_pool(), SPEC)
    assert np.array_equal(again.explain(rows).scores, model.score(rows))
    assert (again.protected_inputs, again.spec.features) == ([], SPEC.features)
    with pytest.raises(ModelError, match="with levels School"):
        import_catboost(
            tmp_path / "model.cbm", raw_pool(), with_features(degree={"kind": "category"})
        )


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda f: fit(f.assign(height=f["test"]), ["height"], []), "'height', which the spec"),
        (lambda f: fit(f.rename(columns={"test": "0"}), ["0"], []), "set_feature_names"),
        (lambda f: fit(f, ["test"], [], f["degree"]), "MultiClass"),
        (lambda f: fit(f, ["test"], [], f["years"], CatBoostRegressor), "RMSE"),
        (lambda f: fit(f, ["test"], [], f["shift"]), "neither is in outcome.positive"),
        (lambda f: fit(f.assign(degree=f["years"]), ["degree"], []), "which number stands"),
        (lambda f: fit(f.assign(shift="x" + f["shift"]), ["shift"], ["shift"]), "knows none"),
        (lambda f: fit(f, ["skills"], ["skills"]), "as one value"),
        (lambda f: fit(f, ["years"], []), "Remove `missing`"),
    ],
)
def test_a_model_that_cannot_be_fed_as_it_was_trained_is_refused(make, message):
    spec = with_features(years={"kind": "integer", "missing": [11]})
    with pytest.raises(ModelError, match=message):
        adopt(make(raw(200)), raw(200), spec)


def test_a_file_that_is_no_model_is_refused():
    whole = trained().trees.to_bytes()
    for content in (b"", b"hello", whole[:100], whole[: len(whole) // 2], whole[:-9]):
        with pytest.raises(ModelError, match="not a CatBoost"):
            import_catboost(content, raw_pool(), SPEC)


@pytest.mark.parametrize("misread", ["borders", "nan_bits", "category_bits"])
def test_trees_that_were_misread_give_no_score(monkeypatch, misread):
    def read(*arguments, read=Forest.read):
        forest = read(*arguments)
        values = getattr(forest, misread)
        wrong = ~values if values.dtype == bool else np.nextafter(values, np.float32(np.inf))
        return replace(forest, **{misread: wrong})

    monkeypatch.setattr(Forest, "read", read)
    catboost = fit(frame := raw())
    model, table = adopt(catboost, frame)
    why = model.explain(table[:3])
    assert why.method == "kernel"
    np.testing.assert_allclose(why.scores, catboost.predict_proba(frame[COLUMNS][:3])[:, 1])


def test_a_model_whose_class_1_means_rejected_is_refused():
    frame = raw()
    with pytest.raises(ModelError, match="class 1 seems to mean rejected"):
        adopt(fit(frame, labels=1 * (frame["hired"] == "no")), frame)


def test_a_sum_of_models_is_taken_only_if_every_part_is_a_classifier():
    frame, columns = raw(), ["years", "test"]
    hired = 1 * (frame["hired"] == "yes")
    kinds = (CatBoostClassifier, CatBoostRegressor)
    classifier, regressor = (fit(frame, columns, [], hired, kind) for kind in kinds)
    for parts in ([regressor, regressor], [classifier, regressor]):
        with pytest.raises(ModelError, match="sum of models was trained with RMSE"):
            adopt(sum_models(parts), frame)
    model, table = adopt(sum_models([classifier, classifier], [0.5, 0.5]), frame)
    assert model.score(table) == pytest.approx(classifier.predict_proba(frame[columns])[:, 1])
