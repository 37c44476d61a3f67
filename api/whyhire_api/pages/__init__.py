"""The pages that people use in a browser: rendered here, with one style sheet and one script."""

from flask import Flask
from limits.storage import MemoryStorage
from limits.strategies import MovingWindowRateLimiter

from whyhire_api.pages import views, wording
from whyhire_api.pages.site import error_page, site

__all__ = ["error_page", "register", "views"]


def register(app: Flask) -> None:
    """Add the pages to the application."""
    app.extensions["password_checks"] = MovingWindowRateLimiter(MemoryStorage())
    app.jinja_env.filters |= wording.FILTERS
    app.jinja_env.trim_blocks = app.jinja_env.lstrip_blocks = True
    app.register_blueprint(site)
