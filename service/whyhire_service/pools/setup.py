"""A new pool from a file. Until a person accepts a spec, the upload is a draft in no pool."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO

from whyhire.errors import ConflictError, NotFoundError
from whyhire.intake.draft import peek
from whyhire.spec import Spec
from whyhire_db.stores.index import drafts, files
from whyhire_service.context import Context, Permission, requires
from whyhire_service.imports import receive, submit_upload
from whyhire_service.pools.pools import add_pool
from whyhire_service.queue.requests import Importing
from whyhire_service.records import Job

_GONE = (
    "This upload is no longer here. Uploads are deleted once imported, and after a day. "
    "Upload the file again."
)


@requires(Permission.CONFIGURE)
def upload_draft(ctx: Context, stream: BinaryIO) -> str:
    """Returns the draft's id. A file that cannot be read is never stored."""
    peek(stream)
    stream.seek(0)
    return receive(ctx, None, stream)[0]


@requires(Permission.CONFIGURE)
@contextmanager
def open_draft(ctx: Context, draft_id: str) -> Iterator[BinaryIO]:
    with ctx.read() as conn:
        if not drafts.exists(conn, draft_id):
            raise NotFoundError(_GONE)
    with files.spooled(files.pieces(ctx.service.db, draft_id, files.UPLOAD)) as file:
        yield file


@requires(Permission.CONFIGURE)
def create_from_draft(ctx: Context, draft_id: str, name: str, spec: Spec) -> Job:
    """Create the pool, and return the job that imports the file and then trains."""
    with ctx.write() as conn:
        if (pool := add_pool(conn, ctx, name, spec)) is None:
            raise ConflictError(f"There is already a pool named {name!r}. Choose another name.")
        if not (size := drafts.assign_to_pool(conn, draft_id, pool.id)):
            raise NotFoundError(_GONE)
        return submit_upload(conn, ctx, pool, "import", draft_id, size, Importing(train=True))


@requires(Permission.CONFIGURE)
def discard_draft(ctx: Context, draft_id: str) -> None:
    with ctx.write() as conn:
        drafts.delete(conn, draft_id)
