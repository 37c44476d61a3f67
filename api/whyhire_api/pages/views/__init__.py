"""One module for each part of the site. Importing it adds its routes."""

from whyhire_api.pages.views import (  # noqa: F401
    advice,
    appeals,
    audits,
    candidate,
    editor,
    jobs,
    letters,
    log,
    models,
    pool,
    rights,
    settings,
    setup,
    sign_in,
    users,
)
