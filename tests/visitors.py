"""People at the pages, through Flask's test client, and the pool that they look at."""

import html
import re
from contextlib import contextmanager

import numpy as np

from tests.service import SMALL_SPEC, Service, small_history
from whyhire import Spec
from whyhire_db.stores.access import accounts
from whyhire_db.stores.candidates import candidates, ranking
from whyhire_service.accounts import add_user
from whyhire_service.sessions import start_session
from whyhire_service.settings import Settings

PASSWORD = "four unrelated words here"
SCRIPT, FORMULA = "<script>alert(1)</script>", "=1+1"
POOL = "/pools/engineers"
SPEC = Spec.loads(
    SMALL_SPEC.dumps().replace('negative = ["no"]', 'negative = ["no"]\nundecided = ["Pending"]')
    + """
[features.gap]
kind = "integer"
label = "Career break"

[features.rivals]
kind = "integer"
label = "Competing candidates"
about = "employer"
"""
)


def history(rows=600):
    """`gap` gives sex away, and `rivals` is the employer's. A fifth are undecided, and the first
    two have names, ids and cities that would do harm if they were not kept as text."""
    frame, random = small_history(rows), np.random.default_rng(1)
    frame["gap"] = np.where(frame["sex"] == "Female", random.integers(6, 30, rows), 0)
    frame["rivals"] = random.choice([777_001, 777_009], rows)
    held_back = (frame["gap"] > 20) | (frame["rivals"] > 777_001)
    frame.loc[held_back & (frame["skill"] < 80), "hired"] = "no"
    frame.loc[frame.index % 5 == 0, "hired"] = None
    for row, text in enumerate((SCRIPT, FORMULA)):
        frame.loc[row, ["id", "name", "city"]] = text
        frame.loc[row, "skill"] = 20
    return frame


@contextmanager
def installation(home, database_url=None, broker_url=None):
    """A service with the trained pool."""
    service = Service(Settings(home=home, database_url=database_url or "", broker_url=broker_url))
    service.trained_pool(history(), SPEC)
    yield service
    service.app.db.engine.dispose()


def session_of(service, role):
    with service.write() as conn:
        email = f"{role}@example.com"
        if (user := accounts.find(conn, email)) is None:
            user = add_user(conn, service.admin, email, role)
            accounts.set_access(conn, user, "no password", disabled=False)
        return start_session(conn, service.app, user)


def page_of(service, id_):
    with service.read() as conn:
        return f"{POOL}/candidates/{candidates.get(conn, service.pool(), id_).key}"


def undecided(service, recommended=False):
    """The pages of undecided candidates, highest score first."""
    with service.read() as conn:
        rows = ranking.ranked(conn, service.pool(), limit=600, recommended=recommended)
    return [f"{POOL}/candidates/{r.key}" for r in rows if r.outcome is None and r.id[0] == "c"]


def field(response, name):
    """What a form's input or text area holds."""
    pattern = rf'name="{re.escape(name)}"(?: value="([^"]*)"|[^>]*>\n?([^<]*)</textarea>)'
    value, text = re.search(pattern, response.text).groups()
    return html.unescape(text if value is None else value)


def words(response):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", response.text)).split())


class Visitor:
    def __init__(self, app, session=None):
        self.client = app.test_client()
        if session:
            self.client.set_cookie("whyhire_session", session)
        self.get = self.client.get

    def post(self, path, follow=True, **form):
        form = {"csrf": field(self.get("/sign-in"), "csrf")} | form
        return self.client.post(path, data=form, follow_redirects=follow)

    def sign_in(self, email, password=PASSWORD, path="/sign-in"):
        return self.post(path, follow=False, email=email, password=password)

    @property
    def signed_in(self):
        return self.get("/").status_code == 200
