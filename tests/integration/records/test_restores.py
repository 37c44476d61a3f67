"""A restore brings back nobody who was erased, and no access that was revoked."""

from dataclasses import dataclass

import pytest

from tests.calling import POOL, Caller
from tests.forms import served_form
from tests.operating import cli, opened, restore
from tests.pool_client import PoolClient, history
from tests.visitors import Visitor, field, session_of


@dataclass
class Access:
    key: str
    session: str
    letter: str  # its page
    link: str

    def works(self, pool):
        """Whether the key, the session and the link each let their holder in."""
        client, headers = pool.api.app.test_client(), {"Authorization": f"Bearer {self.key}"}
        return [
            client.get(POOL, headers=headers).status_code == 200,
            Visitor(pool.api.app, self.session).signed_in,
            client.get(self.link).status_code == 200,
        ]


def grant(pool, role, candidate):
    pool.api.run(kind="advise", candidates=[candidate])
    form = served_form(pool.visitor, f"{pool.page(candidate)}/letters/new")
    released = form.submit(pool.visitor, {"text": "Thank you for applying."})
    [letter] = pool.get(f"/candidates/{candidate}/export")["letters"]
    return Access(
        key=Caller(pool.service, role, app=pool.api.app).key,
        session=session_of(pool.service, role),
        letter=f"{pool.page(candidate)}/letters/{letter['id']}",
        link="/letter/" + field(released, "link").rpartition("/")[2],
    )


@pytest.fixture
def access(live, tmp_path):
    """After the backup `monday`: an erasure, a hold, a lifted hold and three revocations."""
    kept, revoked = grant(live, "auditor", "c4"), grant(live, "recruiter", "c5")
    live.api.put(f"{POOL}/candidates/c3/legal-hold")
    cli(live.service, "backup", tmp_path / "monday")
    live.erase("c1")
    live.api.put(f"{POOL}/candidates/c2/legal-hold")
    live.api.delete(f"{POOL}/candidates/c3/legal-hold")
    cli(live.service, "keys", "revoke", revoked.key)
    cli(live.service, "users", "disable", "recruiter@example.com")
    served_form(live.visitor, revoked.letter, "/revoke").submit(live.visitor)
    assert (kept.works(live), revoked.works(live)) == ([True] * 3, [False] * 3)
    return kept, revoked


@pytest.fixture
def elsewhere(service, request, tmp_path):
    """A home and a URL for a second database of the same kind."""
    home = tmp_path / "second"
    if service.settings.database_url.startswith("sqlite"):
        return home, f"sqlite:///{home}/whyhire.db"
    return home, request.getfixturevalue("postgres").new_database()


@pytest.mark.parametrize("source", ["the old database", "a later backup"])
def test_a_restore_replays_erasures_holds_and_revocations(
    live, access, elsewhere, tmp_path, source
):
    replay_from = live.service.settings.database_url
    if source == "a later backup":
        cli(live.service, "backup", replay_from := tmp_path / "tuesday")
    restore(*elsewhere, tmp_path / "monday", "--replay-from", replay_from)
    with opened(*elsewhere) as service:
        pool, (kept, revoked) = PoolClient(service), access
        pool.candidate("c1", status=404)
        assert [pool.candidate(id_)["legal_hold"] for id_ in ("c2", "c3")] == [True, False]
        assert (kept.works(pool), revoked.works(pool)) == ([True] * 3, [False] * 3)
        assert pool.send(history())["erased"] == 1


def test_with_nothing_to_replay_the_service_is_closed_until_an_admin_opens_it(
    access, elsewhere, tmp_path
):
    restore(*elsewhere, tmp_path / "monday")
    with opened(*elsewhere) as service:
        pool, (kept, revoked) = PoolClient(service), access
        pool.candidate("c1", status=503)
        stranger = Visitor(pool.api.app)
        statuses = [stranger.get(path).status_code for path in ("/sign-in", kept.link, "/healthz")]
        assert statuses == [503, 503, 200]
        cli(service, "open")
        assert pool.get()["candidates"] == 200
        assert kept.works(pool) + revoked.works(pool) == [False] * 6
