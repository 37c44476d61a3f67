"""The Flask application."""

from importlib.metadata import version

from apiflask import APIFlask

from whyhire_api import greenhouse, monitoring, openapi, pages, problems, v1
from whyhire_api.bodies import Request
from whyhire_api.paths import CandidateId, keep_escaped_slashes
from whyhire_api.rates import RateLimiter
from whyhire_api.waiting import Watcher
from whyhire_service.settings import positive_number
from whyhire_worker.dispatch.dispatcher import Dispatcher

RATE_LIMIT = 10_000  # requests a second from one key to one process
_BURST_SECONDS = 10


def create_app(dispatcher: Dispatcher) -> APIFlask:
    app = APIFlask(
        "whyhire_api",
        title="whyhire",
        version=version("whyhire"),
        spec_path=None,  # `monitoring` serves it, behind a key
        docs_path=None,
        static_folder=None,  # type: ignore[arg-type]
    )
    app.request_class = Request
    app.url_map.converters["candidate"] = CandidateId
    app.wsgi_app = keep_escaped_slashes(app.wsgi_app)  # type: ignore[method-assign, assignment]
    rate = positive_number("WHYHIRE_RATE_LIMIT", RATE_LIMIT)
    app.extensions.update(
        dispatcher=dispatcher,
        watcher=Watcher(dispatcher),
        rate_limiter=RateLimiter(rate, max(rate * _BURST_SECONDS, 1)),
    )
    problems.register(app)
    openapi.register(app)
    for routes in (monitoring.routes, *v1.ROUTES, greenhouse.routes):
        app.register_blueprint(routes)
    pages.register(app)
    return app
