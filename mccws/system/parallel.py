"""An ordered parallel map on threads, which are safe across fork and in servers. Kernels release the GIL."""

import os
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import ContextVar

# The `threads` argument of the current call, for an encoder that has its own thread pool.
THREAD_LIMIT: ContextVar[int | None] = ContextVar("THREAD_LIMIT", default=None)


def count_cores() -> int:
    """Count the CPUs that this process may use."""
    return getattr(os, "process_cpu_count", os.cpu_count)() or 1  # Python 3.12 has only `cpu_count`.


def map_in_order[Item, Result](
    function: Callable[[Item], Result], items: Iterable[Item], consume: Callable[[Result], None], threads: int
) -> None:
    """Apply `function` to `items` on `threads` threads, and pass the results to `consume` in order.

    A result is consumed as soon as it and its predecessors are ready, even while `items` blocks. If `items` raises,
    all earlier results are still consumed. If `function` raises, no later result is.
    """

    def process_item(item: Item, previous: Future[None] | None) -> None:
        try:
            result = function(item)
        finally:
            if previous:
                previous.result()
        consume(result)

    if threads == 1:
        for item in items:
            consume(function(item))
        return
    pending: deque[Future[None]] = deque()
    with ThreadPoolExecutor(threads) as pool:
        for item in items:
            pending.append(pool.submit(process_item, item, pending[-1] if pending else None))
            while pending and (len(pending) > 2 * threads or pending[0].done()):
                pending.popleft().result()
        if pending:
            pending[-1].result()
