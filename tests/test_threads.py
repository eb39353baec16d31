"""The thread pool."""

import sys
import threading

import pytest

from frozentree._threads import ThreadPool


@pytest.mark.parametrize("threads", [1, 2, 5])
def test_results_come_in_the_order_of_the_jobs_and_no_thread_is_left(threads):
    before = len(sys._current_frames())
    with ThreadPool(threads) as pool:
        assert pool.map(lambda _, job: job * job, range(50)) == [job * job for job in range(50)]
    assert len(sys._current_frames()) == before


def test_the_first_job_to_be_given_decides_the_error_though_a_later_one_fails_sooner():
    later_failed = threading.Event()

    def work(_, job):
        if job == 0:
            later_failed.wait(10)
        later_failed.set()
        raise ValueError(job)

    with ThreadPool(2) as pool, pytest.raises(ValueError, match="0"):
        pool.map(work, [0, 1])
