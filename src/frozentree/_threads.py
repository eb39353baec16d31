"""Threads that last for one call, so that none is left over for a fork to lose.

`concurrent.futures` will not do, because it refuses work once the main thread has ended. Nor will
`threading.Thread`, whose `start` waits for the thread: that is a tenth of a small job's time.
"""

import os
from _thread import start_new_thread
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from queue import SimpleQueue
from typing import Self, TypeVar

T = TypeVar("T")
R = TypeVar("R")


class ThreadPool:
    """The calling thread and its workers: by default, one thread for each usable core."""

    def __init__(self, threads: int | None) -> None:
        affinity = getattr(os, "sched_getaffinity", None)
        self.size = threads or (len(affinity(0)) if affinity else os.cpu_count() or 1)
        self._workers = 0
        self._tasks: SimpleQueue[Callable[[], None] | None] = SimpleQueue()
        self._ended: SimpleQueue[None] = SimpleQueue()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for _worker in range(self._workers):
            self._tasks.put(None)
        for _worker in range(self._workers):
            self._ended.get()

    def map(self, work: Callable[[int, T], R], jobs: Sequence[T]) -> list[R]:
        """`work(thread, job)` for each job, where `thread` numbers the thread that takes it.

        If jobs fail, the error raised is that of the first, as it would be on one thread.
        """
        if not (helpers := self._started(min(self.size, len(jobs)) - 1)):
            return [work(0, job) for job in jobs]
        results: dict[int, R] = {}
        errors: dict[int, BaseException] = {}
        waiting = list(range(len(jobs)))[::-1]
        finished: SimpleQueue[None] = SimpleQueue()

        def serve(thread: int) -> None:
            at = -1
            try:
                while True:
                    try:
                        at = waiting.pop()
                    except IndexError:
                        return
                    results[at] = work(thread, jobs[at])
            except BaseException as error:  # After an error or Ctrl-C, all stop at their next job.
                waiting.clear()
                errors[at if isinstance(error, Exception) else -1] = error
            finally:
                finished.put(None)

        for thread in range(helpers):
            self._tasks.put(partial(serve, thread + 1))
        serve(0)
        for _thread in range(helpers + 1):
            finished.get()
        if errors:
            raise errors[min(errors)]
        return [results[at] for at in range(len(jobs))]

    def _started(self, wanted: int) -> int:
        """Start workers until there are so many, or the system allows no more, and count them."""
        with suppress(RuntimeError):
            while self._workers < wanted:
                start_new_thread(self._work, ())
                self._workers += 1
        return max(min(wanted, self._workers), 0)

    def _work(self) -> None:
        while task := self._tasks.get():
            task()
        self._ended.put(None)
