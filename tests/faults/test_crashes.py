"""Workers that die at chosen moments. They run in this process, so a death is an exception."""

import pytest

from tests.service import small_history
from whyhire_db.stores.jobs import jobs
from whyhire_db.tables.jobs import jobs as table
from whyhire_service.queue.sweeper import sweep
from whyhire_worker.tasks import importing


class Death(BaseException):
    pass


def die_and_recover(service):
    with pytest.raises(Death):
        service.drain()
    with service.write() as conn:
        conn.execute(table.update().where(table.c.lease_until.is_not(None)).values(lease_until=0))
    sweep(service.app)


@pytest.fixture
def fatal_batches(monkeypatch):
    """Which of an import's tries at a batch die just before their commit."""
    fatal, tries, advance = set(), [], jobs.advance

    def advance_or_die(*arguments, **values):
        advance(*arguments, **values)
        tries.append(values["checkpoint"]["rows"])
        if len(tries) in fatal:
            raise Death

    monkeypatch.setattr(importing, "BATCH", 50)
    monkeypatch.setattr(jobs, "advance", advance_or_die)
    return fatal, tries


def test_an_import_resumes_after_every_crash_while_it_gets_on(service, fatal_batches):
    fatal, tries = fatal_batches
    fatal |= {2, 4, 6, 8}
    frame = small_history(300).astype({"skill": object})
    frame.loc[[10, 70, 290], "skill"] = "plenty"
    job = service.upload(service.create(), frame)
    for _ in fatal:
        die_and_recover(service)
    job = service.finish(job)
    assert tries[:9] == [50, 100, 100, 150, 150, 200, 200, 250, 250]
    counts = {"created": 297, "updated": 0, "unchanged": 0, "outcomes": 297, "rejected": 3}
    counts |= dict.fromkeys(("erased", "conflicts", "withdrawn", "marked_automatic"), 0)
    counts |= {"changed_after_decision": 0}
    assert (job.attempt, job.result, service.pool().size) == (5, counts, 297)


@pytest.mark.parametrize("later_size", [20, 70, 1000])
def test_an_import_resumes_at_its_row_under_a_release_with_other_batches(
    service, fatal_batches, later_size, monkeypatch
):
    fatal_batches[0].add(3)
    job = service.upload(service.create(), small_history(300))
    die_and_recover(service)
    monkeypatch.setattr(importing, "BATCH", later_size)
    result = service.finish(job).result
    assert (result["created"], result["unchanged"], service.pool().size) == (300, 0, 300)


def test_an_import_that_dies_three_times_at_one_place_fails(service, fatal_batches):
    fatal_batches[0].update({2, 3, 4})
    job = service.upload(service.create(), small_history(300))
    for _ in range(3):
        die_and_recover(service)
    assert service.job(job).state == "failed"
    assert "3 attempts" in service.job(job).error
