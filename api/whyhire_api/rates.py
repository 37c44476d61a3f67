"""A limit on how often each caller may ask, kept in this process's memory."""

import threading
import time
from collections import OrderedDict
from collections.abc import Hashable

_MOST_CALLERS = 100_000


class RateLimiter:
    """A token bucket for each caller: `burst` requests at once, refilled at `per_second`."""

    def __init__(self, per_second: float, burst: float) -> None:
        self.per_second = per_second
        self._burst = burst
        self._buckets: OrderedDict[Hashable, tuple[float, float]] = OrderedDict()
        self._lock = threading.Lock()

    def delay(self, caller: Hashable) -> float:
        """Count a request and return 0, or refuse it and return the seconds until the next."""
        with self._lock:
            now = time.monotonic()
            tokens, then = self._buckets.pop(caller, (self._burst, now))
            tokens = min(tokens + (now - then) * self.per_second, self._burst)
            self._buckets[caller] = (tokens - 1 if tokens >= 1 else tokens), now
            if len(self._buckets) > _MOST_CALLERS:
                self._buckets.popitem(last=False)
        return max(1 - tokens, 0) / self.per_second
