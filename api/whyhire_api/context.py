"""What a request reaches through its application."""

from flask import current_app

from whyhire_worker.dispatch.dispatcher import Dispatcher


def dispatcher() -> Dispatcher:
    return current_app.extensions["dispatcher"]
