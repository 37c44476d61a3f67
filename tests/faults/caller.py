"""An ATS that does what the API asks of it: it repeats a request, under one idempotency key,
until it has an answer."""

import time
import uuid

import urllib3

PATIENCE = 120


class Caller:
    def __init__(self, address, key):
        self.address, self.key = address, key
        self.connections = urllib3.PoolManager(maxsize=16, retries=False, timeout=30)
        self.repeats = 0

    def ask(self, method, path, **content):
        headers = {"Authorization": f"Bearer {self.key}", "Idempotency-Key": uuid.uuid4().hex}
        deadline = time.monotonic() + PATIENCE
        while time.monotonic() < deadline:
            try:
                reply = self.connections.request(
                    method, self.address + path, headers=headers, **content
                )
                if reply.status not in (429, 503):
                    assert reply.status < 300, f"{method} {path}: {reply.status} {reply.data}"
                    return reply.json()
            except urllib3.exceptions.HTTPError:
                pass
            self.repeats += 1
            time.sleep(0.2)
        raise AssertionError(f"{method} {path} had no answer in {PATIENCE} seconds")

    def result(self, job):
        """Wait for the job, which must succeed."""
        while job["state"] in ("queued", "running"):
            time.sleep(0.1)
            job = self.ask("GET", f"/v1/jobs/{job['id']}")
        assert job["state"] == "done", job["error"]
        return job["result"]

    def follow_feed(self, pool, settled):
        """Each entry's key, profile and model, up to the feed's end once `settled` is set."""
        seen, cursor = [], ""
        while True:
            last_call = settled.is_set()
            page = self.ask("GET", f"{pool}/results?limit=2000&after={cursor}")
            seen += [(entry["key"], entry["profile"], entry["model"]) for entry in page["results"]]
            cursor = page["next"]
            if not page["results"]:
                if last_call:
                    return seen
                time.sleep(0.05)
