"""Running the service's roles as child processes, and leaving none behind."""

import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Self

from whyhire.errors import WhyhireError

_SUPERVISED = "WHYHIRE_SUPERVISED"
_GRACE_SECONDS = 20
_EARLY_SECONDS = 10
_EARLY_EXITS = 3
_RETRY_SECONDS = 3


class Supervisor:
    """Each role is a `whyhire` command line, run in a process group of its own."""

    def __init__(
        self, roles: Sequence[Sequence[str]], environment: Mapping[str, str] | None = None
    ) -> None:
        self._roles = roles
        self._environment = {**os.environ, **(environment or {}), _SUPERVISED: "1"}
        self._running: dict[int, tuple[subprocess.Popen, float]] = {}
        self._early_exits = dict.fromkeys(range(len(roles)), 0)  # of those yet to stay up

    def __enter__(self) -> Self:
        # A shell starts background commands with SIGINT ignored, so that one is set too.
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, signal.default_int_handler)
        for index in range(len(self._roles)):
            self._start(index)
        return self

    def __exit__(self, *_: object) -> None:
        """Let jobs in hand finish, unless they take long or a second interrupt comes."""
        processes = [process for process, _ in self._running.values()]
        deadline = time.monotonic() + _GRACE_SECONDS
        with suppress(subprocess.TimeoutExpired, KeyboardInterrupt):
            for process in processes:
                process.terminate()
            for process in processes:
                process.wait(max(deadline - time.monotonic(), 0))
        self.kill()

    def kill(self) -> None:
        for process, _ in self._running.values():
            _kill_group(process)
        self._running.clear()

    def check(self) -> None:
        """Restart the roles that have exited, or raise if one has never managed to stay up.

        One that has is tried for ever, since what stops it now may be a database that restarts.
        """
        for index, (process, started) in list(self._running.items()):
            age = time.monotonic() - started
            if age > _EARLY_SECONDS:
                self._early_exits.pop(index, None)
            if process.poll() is None or (index not in self._early_exits and age < _RETRY_SECONDS):
                continue
            _kill_group(self._running.pop(index)[0])
            if process.returncode > 0 and index in self._early_exits:
                self._early_exits[index] += 1
                if self._early_exits[index] == _EARLY_EXITS:
                    role = " ".join(self._roles[index])
                    raise WhyhireError(f"`whyhire {role}` stops as soon as it starts. See above.")
            self._start(index)

    def _start(self, index: int) -> None:
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", "whyhire_cli", *self._roles[index]],
            env=self._environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,  # logs go to standard error
            process_group=0,
        )
        self._running[index] = process, time.monotonic()


def _kill_group(process: subprocess.Popen) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGKILL)
    process.communicate()


def follow_supervisor() -> None:
    """If supervised, stop when the supervisor's pipe closes, as it does when it is killed."""
    if os.environ.pop(_SUPERVISED, None):
        pipe = os.dup(0)

        def watch() -> None:
            os.read(pipe, 1)
            os.kill(os.getpid(), signal.SIGTERM)
            time.sleep(_GRACE_SECONDS)
            os.killpg(0, signal.SIGKILL)

        threading.Thread(target=watch, daemon=True).start()
