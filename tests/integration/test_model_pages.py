"""The evaluation, thresholds, tags and blanks as the pages show them, on the sample pool."""

import lzma
import re
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import pytest

from tests.forms import served_form
from tests.operating import opened
from tests.service import Service
from tests.visitors import POOL, Visitor, field, page_of, session_of, words
from whyhire.sample import sample_spec, write_sample
from whyhire_api.app import create_app
from whyhire_service.candidates.review import get_state
from whyhire_service.pools.overview import live_model, sample_scores
from whyhire_service.settings import Settings


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    home = tmp_path_factory.mktemp("models")
    service = Service(Settings(home=home / "home"))
    table = pd.read_csv(write_sample(home, 1500)[0], dtype=str, keep_default_na=False)
    spec = sample_spec().model_copy(update={"name": "engineers", "audit_by": ("work_preference",)})
    service.trained_pool(table, spec)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(service.app.watcher, "wait", lambda *_: service.drain())
        app = create_app(service.app)
        people = {role: Visitor(app, session_of(service, role)) for role in ("admin", "recruiter")}
        yield SimpleNamespace(service=service, ids=list(table[spec.id]), **people)
    service.app.db.engine.dispose()


def someone(site, wanted):
    """The page and the scored state of the first candidate who fits."""
    for id_ in site.ids:
        page = page_of(site.service, id_)
        scored = get_state(site.service.admin, "engineers", int(page.split("/")[-1])).scored
        if wanted(scored):
            return page, scored
    raise AssertionError("nobody fits")


def live(site):
    return live_model(site.service.admin, "engineers")


def test_anyone_reads_the_whole_evaluation_and_only_an_admin_is_offered_a_threshold(site):
    path, measured = f"{POOL}/models/{live(site).version}", live(site).card.evaluation
    shown = words(page := site.recruiter.get(path))
    assert " ".join(measured.verdict) in shown
    low, high = measured.roc_auc_interval
    assert f"This model {measured.roc_auc:.3f} (95% interval {low:.3f} to {high:.3f})" in shown
    assert f"A logistic regression {measured.baselines.logistic_auc:.3f}" in shown
    assert f"rows that it trained on {measured.training_auc:.3f}" in shown
    assert measured.within
    assert all(f"{row.value} {row.decisions} {row.roc_auc:.3f}" in shown for row in measured.within)
    assert page.text.count('data-label="Recommended"') == len(measured.thresholds)
    assert page.text.count("<polyline") == 5
    assert "Set the threshold" not in shown
    assert "Set the threshold" in words(site.admin.get(path))


def test_the_page_and_the_letter_give_the_least_change_then_the_lasting_one(site):
    page, scored = someone(site, lambda s: s.advice and s.advice.least)
    advice, letter = scored.advice, field(site.recruiter.get(f"{page}/letters/new"), "text")
    for text in (words(site.recruiter.get(page)).lower(), letter.lower()):
        parts = (advice.least.title, *advice.least.sentences, advice.title, *advice.sentences)
        assert re.search(".*".join(map(re.escape, parts)).lower(), text, re.DOTALL)
        assert advice.why_larger.lower() in text


def test_a_what_if_and_a_letter_name_the_tags_that_counted(site):
    page, scored = someone(site, lambda s: any(f.missing for f in s.why.top_against))
    factor = next(f for f in scored.why.top_against if f.missing)
    assert factor.sentence in words(site.recruiter.post(f"{page}/what-if"))
    assert f"{factor.label}: {factor.detail}" in words(site.recruiter.get(f"{page}/letters/new"))


def test_a_missing_value_that_could_reverse_a_recommendation_is_named(site):
    page, scored = someone(site, lambda s: s.result.recommended and s.result.decisive_blanks)
    label = scored.model.card.spec.label(scored.result.decisive_blanks[0])
    for path in (page, f"{page}/what-if", f"{page}/letters/new"):
        assert re.search(f"{label}[^.]* missing, and", words(site.recruiter.get(path))), path
    assert f"Still missing: {label}" in words(site.recruiter.post(f"{page}/what-if"))
    page, _ = someone(site, lambda s: s.result.decisive_blanks == ())
    assert "missing, and" not in words(site.recruiter.get(page))


def test_own_limits_restrict_the_tags_that_advice_names(site):
    page, scored = someone(site, lambda s: s.advice and "skills" in s.advice.changes)
    adding = re.compile(r"Add ([^.]*) to Skills")
    tag = adding.search(" ".join(scored.advice.sentences))[1].split(" and ")[0]
    form = served_form(site.recruiter, f"{page}/limits")
    answer = form.submit(site.recruiter, {"choices:skills": f"{tag}\r\nKnitting"})
    assert set(adding.findall(words(answer))) == {tag}
    assert field(answer, "choices:skills") == f"{tag}\nKnitting"
    assert not adding.search(words(form.submit(site.recruiter, {"choices:skills": "Knitting"})))


def test_an_admin_sets_a_row_of_the_table_a_threshold_or_a_share(site):
    def form():
        return served_form(site.admin, f"{POOL}/models/{live(site).version}", "/threshold")

    def choose(**values):
        job = form().submit(site.admin, values | {"reason": "Fewer interviews"}).request.path
        site.service.drain()
        assert f"Version {live(site).version} went live" in words(site.admin.get(job))
        return live(site).card.threshold

    stale, row = form(), next(r for r in live(site).card.evaluation.thresholds if not r.current)
    for mistake, message in (
        ({"choice": "recommend", "amount": "100"}, "under 100"),
        ({"choice": "recommend"}, "and type it"),
        ({"choice": "0.4", "amount": "30"}, "Choose a row"),
        ({"choice": "0.4", "reason": " "}, "Give a reason"),
    ):
        assert message in words(stale.submit(site.admin, {"reason": "Why"} | mistake, status=422))
    assert f'name="choice" value="{row.threshold}"' in site.admin.get(f"{POOL}/models/1").text
    assert choose(choice=str(row.threshold)) == row.threshold
    assert choose(choice="threshold", amount="40") == 0.4
    threshold = choose(choice="recommend", amount="15")
    scores = sample_scores(site.service.admin, "engineers")
    assert sum(s >= threshold for s in scores) / len(scores) == pytest.approx(0.15, abs=0.03)
    assert "put live by admin@example.com Fewer" in words(site.admin.get(f"{POOL}/models"))
    stale.submit(site.admin, {"choice": "0.4", "reason": "Too late"}, status=409)


def test_the_models_and_advice_of_the_first_release_still_show(tmp_path):
    stored = Path(__file__).parents[1] / "released" / "sqlite.db.xz"
    (tmp_path / "whyhire.db").write_bytes(lzma.decompress(stored.read_bytes()))
    with opened(tmp_path, f"sqlite:///{tmp_path}/whyhire.db") as service:
        admin = Visitor(create_app(service.app), session_of(service, "admin"))
        models = set(re.findall(rf"{POOL}/models/\d+", admin.get(f"{POOL}/models").text))
        assert all(admin.get(path).status_code == 200 for path in models)
        first = words(admin.get(f"{POOL}/models/1"))
        assert re.search(r"ROC AUC 0\.\d+ .* An earlier release trained it", first)
        pages = re.findall(rf"{POOL}/candidates/\d+", admin.get(f"{POOL}?view=rest").text)
        assert "Would score" in words(admin.get(pages[0]))
        assert "The tool would recommend you" in words(admin.get(f"{pages[0]}/letters/new"))
