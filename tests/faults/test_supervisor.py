import signal
import subprocess

import psutil
import pytest

from tests.faults.test_workers import alive
from tests.servers import free_port, wait_until
from whyhire.errors import WhyhireError
from whyhire_cli.processes import supervisor
from whyhire_cli.processes.supervisor import Supervisor


@pytest.fixture
def failing(monkeypatch):
    """A supervisor whose one role exits with an error, and the times that it was started."""
    starts, start = [], subprocess.Popen
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    monkeypatch.setattr(supervisor, "_RETRY_SECONDS", 0)
    monkeypatch.setattr(subprocess, "Popen", lambda *a, **k: starts.append(a) or start(*a, **k))
    with Supervisor([["no-such-role"]]) as supervising:
        yield supervising, starts


def test_a_role_that_never_stays_up_stops_the_service(failing):
    with pytest.raises(WhyhireError, match="stops as soon as it starts"):
        wait_until(failing[0].check)


def test_a_role_that_once_stayed_up_is_tried_for_ever(failing, monkeypatch):
    supervising, starts = failing
    with monkeypatch.context() as patch:
        patch.setattr(supervisor, "_EARLY_SECONDS", 0)
        supervising.check()
    wait_until(lambda: supervising.check() or len(starts) > 5)


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL], ids=repr)
def test_serve_restarts_a_killed_role_and_leaves_no_process_behind(embedded, stop):
    arguments = ["serve", "--port", free_port(), "--bulk-workers", 1]
    with embedded.process(*arguments, stdout=subprocess.PIPE) as process:
        assert b"Press Ctrl-C" in process.stdout.readline()
        serve = psutil.Process(process.pid)

        def forked_single_worker():
            roles = (role for role in serve.children() if alive(role) and role.children())
            try:
                return next((role for role in roles if "--queue=single" in role.cmdline()), None)
            except psutil.NoSuchProcess:  # the killed one died between two looks, so look again
                return None

        killed = wait_until(forked_single_worker)
        everyone = serve.children(recursive=True)
        if stop == signal.SIGTERM:  # once is enough
            killed.kill()
            wait_until(lambda: forked_single_worker() not in (None, killed), what="a new worker")
        everyone += serve.children(recursive=True)
        process.send_signal(stop)
        assert process.wait(40) == (-stop if stop == signal.SIGKILL else 0)
        seconds = 40 if stop == signal.SIGKILL else 1
        wait_until(lambda: not any(map(alive, everyone)), seconds, "every process to end")
        process.stdout.close()
