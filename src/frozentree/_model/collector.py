"""Building many nodes without waiting for the garbage collector."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def collector_paused() -> Iterator[None]:
    """Pause the search for reference cycles, in a block or a decorated function.

    Nodes cannot form a cycle, yet searching them as they pile up doubles the time to build them.
    """
    if not gc.isenabled():  # Whoever paused it, here or in another thread, will resume it.
        yield
        return
    gc.disable()
    try:
        yield
    finally:
        gc.enable()
