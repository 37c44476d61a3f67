"""How many threads one call may use, and spreading rows over them."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

CHUNK = 2**15


def thread_count() -> int:
    """The cores that this process may use, capped by `OMP_NUM_THREADS`."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    cap = os.environ.get("OMP_NUM_THREADS", "")
    return max(1, min(cores or 1, int(cap)) if cap.isdigit() else cores or 1)


def in_chunks(work: Callable[[slice], None], rows: int, most: int = CHUNK) -> None:
    """Call `work` on even slices of the rows. No thread outlives the call, since workers fork."""
    if rows <= most:
        work(slice(0, rows))
        return
    threads = thread_count()
    size = -(-rows // (-(-rows // (most * threads)) * threads))
    chunks = [slice(start, min(start + size, rows)) for start in range(0, rows, size)]
    with ThreadPoolExecutor(threads) as pool:
        list((pool.map if threads > 1 else map)(work, chunks))
