"""The pages that people use in a browser."""

from flask import Flask


def register(app: Flask) -> None:
    """Add the pages to the application."""
