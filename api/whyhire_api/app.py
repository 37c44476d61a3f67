"""The Flask application."""

from importlib.metadata import version

from apiflask import APIFlask

from whyhire_api import monitoring, openapi, pages, problems, routing, v1
from whyhire_api.greenhouse import assessments
from whyhire_service.context import Service


def create_app(service: Service) -> APIFlask:
    app = APIFlask(
        "whyhire_api",
        title="whyhire",
        version=version("whyhire"),
        spec_path=None,  # `monitoring` serves it, behind a key
        docs_path=None,
        static_folder=None,  # type: ignore[arg-type]
    )
    app.extensions["service"] = service
    routing.register(app)
    problems.register(app)
    openapi.register(app)
    for routes in (monitoring.routes, *v1.ROUTES, assessments.routes):
        app.register_blueprint(routes)
    pages.register(app)
    return app
