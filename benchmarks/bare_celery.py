"""The floor for a round trip: a Celery task that does nothing, with Redis as its result backend."""

import os

from celery import Celery

app = Celery("bare", broker=os.environ.get("BARE_URL"), backend=os.environ.get("BARE_URL"))


@app.task(name="nothing")
def nothing():
    return None
