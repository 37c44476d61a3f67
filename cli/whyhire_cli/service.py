"""The installation that the environment names, as a command sees it."""

import getpass

import click

from whyhire_service import installation
from whyhire_service.context import Context
from whyhire_service.settings import Settings


def admin(*, migrate: bool = True) -> Context:
    """Connect until the command ends, as an admin whom the log names by their login."""
    connection = installation.connect(Settings.from_environment(), migrate=migrate)
    return click.get_current_context().with_resource(connection).as_admin(_actor_name())


def prepare_role() -> Settings:
    """Migrate, then disconnect, because a role's forked children must not share a connection."""
    with installation.connect(Settings.from_environment()) as service:
        return service.settings


def _actor_name() -> str:
    try:
        return f"cli:{getpass.getuser()}"
    except (KeyError, OSError):  # a container's user may have no name
        return "cli"
