"""What is logged, and what a setting does, are the same through every door."""

import pytest

from tests.calling import POOL
from tests.forms import served_form
from tests.operating import cli
from tests.pool_client import PAGES, row

SETTINGS = f"{PAGES}/settings"
RESCORE = {
    "api": lambda pool: pool.api.post(f"{POOL}/jobs", {"kind": "rescore"}),
    "page": lambda pool: served_form(pool.visitor, PAGES, "/rescore").submit(pool.visitor),
    "cli": lambda pool: cli(pool.service, "jobs", "start", "engineers", "rescore", "--no-wait"),
}


def test_reading_protected_values_on_a_page_is_logged(pool):
    pool.send(row())
    assert "Female" in pool.visitor.get(f"{pool.page()}/rights").text
    [entry] = pool.logged("candidate.protected_read")
    assert entry["about"] == pool.candidate()["key"]
    assert "admin@example.com" in entry["actor"]


def test_downloading_an_audits_rows_from_a_page_is_logged(live):
    job = live.api.finish(live.api.post(f"{POOL}/jobs", {"kind": "audit_export"}))
    [name] = job["result"]["files"]
    assert "Female" in live.visitor.get(f"{PAGES}/jobs/{job['id']}/files/{name}").text
    assert [entry["detail"]["job"] for entry in live.logged("job.file_read")] == [job["id"]]


def test_exports_from_the_command_line_are_logged(live, tmp_path):
    cli(live.service, "pools", "export", "engineers", tmp_path / "results.csv")
    cli(live.service, "models", "export", "engineers", 1, tmp_path / "model.whyhire")
    assert [len(live.logged(f"{what}.exported")) for what in ("results", "model")] == [1, 1]


@pytest.mark.parametrize("door", RESCORE)
def test_a_rescore_advises_as_the_pools_setting_says(live, door):
    short = next(id_ for id_, passes in live.listed("recommended").items() if not passes)
    for bulk_advice in (False, True):
        live.api.patch(f"{POOL}/settings", {"bulk_advice": bulk_advice})
        RESCORE[door](live)
        live.service.drain()
        assert (live.result(short)["advice"] is not None) == bulk_advice


def test_a_stale_tab_does_not_put_back_a_shorter_retention(pool):
    pool.api.patch(f"{POOL}/settings", {"retention_days": 30})
    stale, fresh = (served_form(pool.visitor, SETTINGS, "/schedule") for _ in range(2))
    fresh.submit(pool.visitor, {"retention_days": "730"})
    stale.submit(pool.visitor, {"time_zone": "Europe/London"}, status=409)
    assert pool.get()["settings"]["retention_days"] == 730


def test_a_stale_tab_does_not_put_back_an_earlier_spec(pool):
    stale = served_form(pool.visitor, SETTINGS, "/spec")
    pool.set_spec(threshold=0.7)
    stale.submit(pool.visitor, status=409)
    served_form(pool.visitor, SETTINGS, "/spec").submit(pool.visitor)
    assert pool.get()["spec"]["threshold"] == 0.7


def test_a_stale_tab_does_not_put_back_an_earlier_letter(pool):
    stale, fresh = (served_form(pool.visitor, SETTINGS, "/letter") for _ in range(2))
    newer = fresh.values["template"] + "\n\nWith our thanks."
    fresh.submit(pool.visitor, {"template": newer})
    stale.submit(pool.visitor, status=409)
    assert "With our thanks." in pool.visitor.get(SETTINGS).text
