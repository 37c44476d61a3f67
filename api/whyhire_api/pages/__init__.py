"""The pages that people use in a browser: rendered here, with one style sheet and one script."""

from flask import Flask

from whyhire_api.pages import views, wording
from whyhire_api.pages.site import error_page, site
from whyhire_api.rates import RateLimiter

__all__ = ["error_page", "register", "views"]


def register(app: Flask) -> None:
    """Add the pages to the application."""
    app.extensions["password_checks"] = RateLimiter(per_second=2, burst=60)
    app.jinja_env.filters |= wording.FILTERS
    app.jinja_env.trim_blocks = app.jinja_env.lstrip_blocks = True
    app.register_blueprint(site)
