"""Who did what."""

from flask import render_template, request

from whyhire_api.context import dispatcher
from whyhire_api.pages.forms import position
from whyhire_api.pages.guard import get
from whyhire_api.roles import Permission
from whyhire_db.stores.pools import log, pools

PAGE = 50


@get("/log", Permission.LOG)
def read_log() -> str:
    with dispatcher().read() as conn:
        names = {pool.id: pool.name for pool in pools.every(conn)}
        chosen = pools.get(conn, name).id if (name := request.args.get("in")) else None
        entries = log.entries(conn, chosen, before=position("before"), limit=PAGE + 1)
    more = len(entries) > PAGE
    return render_template("log.html", entries=entries[:PAGE], more=more, pools=names, chosen=name)
