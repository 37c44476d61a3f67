"""The log of who did what."""

from flask import render_template, request

from whyhire_api.pages.forms import position
from whyhire_api.pages.guard import get
from whyhire_service import log
from whyhire_service.context import Context
from whyhire_service.pools.pools import list_pools

PAGE = 50


@get("/log", log.read_log)
def read_log(ctx: Context) -> str:
    chosen, names = request.args.get("in") or None, [state.pool.name for state in list_pools(ctx)]
    found = log.read_log(ctx, chosen, before=position("before"), limit=PAGE + 1)
    more = len(found) > PAGE
    return render_template("log.html", entries=found[:PAGE], more=more, pools=names, chosen=chosen)
