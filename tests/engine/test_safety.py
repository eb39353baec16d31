"""Speed costs no safety: threads, forks, Ctrl-C and bounds."""

import gc
import multiprocessing
import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import frozentree as ft
from frozentree._engine import growing
from frozentree._engine.jit import policy


def table(rows=30_000):
    random = np.random.default_rng(0)
    x = random.normal(size=(rows, 12))
    return x, (x[:, :3].sum(axis=1) + random.normal(size=rows) > 0).astype(int)


def grown(_=None):
    return ft.cart(*table(), threads=2)


def python(code, **environment):
    command = [sys.executable, "-c", code]
    done = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


def test_calls_from_several_threads_give_the_same_tree():
    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(grown, range(8))) == {ft.cart(*table(), threads=1)}
    assert gc.isenabled()


@pytest.mark.skipif(not hasattr(os, "fork"), reason="this system cannot fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_forked_processes_give_the_same_tree():
    before = grown()
    with multiprocessing.get_context("fork").Pool(2) as pool:
        assert pool.map_async(grown, range(2)).get(timeout=120) == [before, before]


def test_ctrl_c_stops_a_fit_after_the_calls_under_way_and_leaves_the_library_usable(monkeypatch):
    expected, threads, calls = grown(), len(sys._current_frames()), []
    call, interrupted_at = policy.call, []

    def interrupting(kernel, *arguments):
        calls.append(arguments[-1])
        is_main = threading.get_ident() == threading.main_thread().ident
        if is_main and len(calls) >= 10 and not interrupted_at:
            interrupted_at.append(len(calls))
            signal.default_int_handler(signal.SIGINT, None)
        return call(kernel, *arguments)

    with monkeypatch.context() as patched:
        patched.setattr(policy, "call", interrupting)
        patched.setattr(growing, "CALL_STEPS", 200_000)
        with pytest.raises(KeyboardInterrupt):
            grown()
    assert len(calls) <= interrupted_at[0] + 2
    assert max(calls) <= 200_000  # The work that each call was allowed.
    assert len(sys._current_frames()) == threads
    assert grown() == expected


def test_a_thread_can_grow_a_tree_after_the_main_one_has_ended():
    code = """
import threading, numpy, frozentree
def train():
    threading.main_thread().join()
    x = numpy.random.default_rng(0).random((30_000, 12))
    print(frozentree.depth(frozentree.cart(x, (x[:, 0] > 0.5) ^ (x[:, 1] > 0.9), threads=2)))
threading.Thread(target=train).start()
"""
    assert python(code) == ["2"]


def test_the_laws_hold_with_every_index_checked():
    path = Path(__file__).parents[1] / "laws"
    code = f"import pytest; raise SystemExit(pytest.main(['-q', {str(path)!r}]))"
    assert "passed" in python(code, NUMBA_BOUNDSCHECK="1")
