"""When kernels are compiled, and the cache that keeps them."""

import compileall
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import frozentree as ft
from frozentree._engine import growing, precompiling
from frozentree._engine.criteria import entropy, gini
from frozentree._engine.jit import disk_cache, policy
from frozentree._engine.jit.dependencies import dependencies
from frozentree._engine.kernels import categories, splitting, structs
from frozentree.datasets import penguins

PRELUDE = """
import sys, frozentree as ft
from frozentree._engine.jit import compiler, policy
compile, compiled = compiler._compiled, []
compiler._compiled = lambda *kernel: compiled.append(kernel) or compile(*kernel)
tree = ft.cart([(1, "A"), (2, "B")])
ft.predict_many(tree, [(1,)])  # From here on, predicting takes just one kernel.
"""
PREDICT = """
with policy.compiled(True):
    print(*ft.predict_many(tree, [(1,), (2,)]), len(compiled))
"""


def python(code, cache, **environment):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(cache)} | environment
    command = [sys.executable, "-B", "-c", code]
    return subprocess.run(command, env=environment, capture_output=True, text=True, check=True)


def predicted(cache, before="", **environment):
    """Two predictions by a new process, and how many kernels it compiled."""
    return python(PRELUDE + before + PREDICT, cache, **environment).stdout.split()


@pytest.fixture(scope="module")
def filled(tmp_path_factory):
    cache = tmp_path_factory.mktemp("cache")
    assert predicted(cache) == ["A", "B", "1"]
    return cache


@pytest.fixture
def cache(filled, tmp_path):
    return shutil.copytree(filled, tmp_path / "cache")


def test_a_cache_that_cannot_be_written_is_still_read(cache):
    refuse = "import pathlib\ndef no(*_, **__): raise PermissionError\npathlib.Path.mkdir = no"
    assert predicted(cache, refuse) == ["A", "B", "0"]


def test_kernels_compile_where_no_folder_can_be_made(tmp_path):
    (tmp_path / "file").touch()
    assert predicted(tmp_path / "file") == ["A", "B", "1"]


def test_a_damaged_file_is_compiled_again(cache):
    [file] = cache.rglob("*.kernel")
    content = bytearray(file.read_bytes())
    content[len(content) // 4] ^= 1
    file.write_bytes(content)
    assert predicted(cache) == ["A", "B", "1"]


def test_code_for_another_processor_is_not_used(cache):
    assert predicted(cache, NUMBA_CPU_NAME="generic") == ["A", "B", "1"]
    assert len(list(cache.rglob("*.kernel"))) == 2


def test_an_install_without_source_files_uses_the_same_cache(cache, tmp_path):
    package = tmp_path / "site" / "frozentree"
    shutil.copytree(Path(ft.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__"))
    compileall.compile_dir(package, legacy=True, quiet=1)
    for source in package.rglob("*.py"):
        source.unlink()
    check = "assert ft.__file__.endswith('.pyc')"
    assert predicted(cache, check, PYTHONPATH=str(package.parent)) == ["A", "B", "0"]


def test_the_first_folder_that_can_be_written_is_used(monkeypatch, tmp_path):
    (tmp_path / "file").touch()
    monkeypatch.setattr(disk_cache, "folders", lambda: [tmp_path / "file", tmp_path / "home"])
    disk_cache.write("name", b"code")
    assert disk_cache.read("name") == b"code"
    assert os.listdir(tmp_path / "home") == ["name"]


@pytest.mark.parametrize(
    ("owner", "name", "value"),
    [
        (structs, "NO_GAIN", -2.0),
        (structs.gain_of, "__code__", (lambda loss, left: loss - left).__code__),
        (structs.Histogram, "__module__", categories.__name__),
        (gini, "mix_added", entropy.mix_added),
        (structs.Histogram, "_fields", structs.Histogram._fields[::-1]),
    ],
)
def test_a_kernel_is_filed_under_all_the_code_in_memory_that_it_uses(
    monkeypatch, owner, name, value
):
    before = dependencies.__wrapped__(categories.score_bins, gini).name
    monkeypatch.setattr(owner, name, value)
    assert dependencies.__wrapped__(categories.score_bins, gini).name != before


def test_small_tables_never_import_numba(tmp_path):
    code = """
import sys, frozentree as ft
from frozentree.datasets import penguins
rows = penguins() * 10
ft.evaluate(ft.cart(rows), rows)
print("numba" in sys.modules)
"""
    assert python(code, tmp_path).stdout.split() == ["False"]


def test_compiling_is_announced_only_to_someone_who_is_watching(tmp_path):
    assert not python(PRELUDE + PREDICT, tmp_path / "script").stderr
    notebook = f"{PRELUDE}sys.modules['ipykernel'] = sys{PREDICT}"
    assert "compiling" in python(notebook, tmp_path / "notebook").stderr
    assert not python(notebook, tmp_path / "notebook").stderr


def test_after_ctrl_c_during_compiling_the_next_call_works(tmp_path):
    interrupt = """
def interrupt(library):
    del compiler._HelperLibrary.finalize
    raise KeyboardInterrupt
compiler._HelperLibrary.finalize = interrupt
try:
    with policy.compiled(True):
        ft.predict_many(tree, [(1,)])
except KeyboardInterrupt:
    print("interrupted")
"""
    assert predicted(tmp_path, interrupt) == ["interrupted", "A", "B", "2"]


def test_ctrl_c_is_not_lost_when_llvm_is_calling_back(tmp_path):
    interrupt = """
import signal
signal.signal(signal.SIGINT, signal.default_int_handler)
hook = compiler.JITCodeLibrary._object_compiled_hook
def interrupt(*arguments):
    if not presses:
        presses.append(1)
        signal.raise_signal(signal.SIGINT)
    hook(*arguments)
presses = []
compiler.cpu_target.target_context.codegen()._engine.set_object_cache(
    interrupt, compiler.JITCodeLibrary._object_getbuffer_hook
)
try:
    with policy.compiled(True):
        ft.predict_many(tree, [(1,)])
except KeyboardInterrupt:
    print("interrupted")
"""
    assert predicted(tmp_path, interrupt)[:3] == ["interrupted", "A", "B"]


@pytest.fixture
def loaded(monkeypatch):
    """The kernels that a process with none loaded goes on to load."""
    policy.load([growing.ADVANCE])
    monkeypatch.setattr(policy, "_loaded", {})
    monkeypatch.setattr(policy, "_plain_steps", 0)
    return policy._loaded


def test_a_job_that_proves_long_turns_to_compiled_kernels_midway(loaded, monkeypatch):
    monkeypatch.setattr(policy, "LOAD_STEPS", 100_000)
    monkeypatch.setattr(policy, "_compile_steps", lambda kernel: 0)
    modes, call = [], policy.call

    def noting(kernel, is_compiled, *arguments):
        modes.extend([is_compiled] * (kernel == growing.ADVANCE))
        return call(kernel, is_compiled, *arguments)

    monkeypatch.setattr(policy, "call", noting)
    tree = ft.cart([(x + 0.5, x % 2) for x in range(2000)])
    assert ft.depth(tree) == 1999
    assert modes == sorted(modes)
    assert 1 < modes.count(False) <= 300_000 / growing.PLAIN_CALL_STEPS
    assert modes[-1]


def test_a_job_waits_longer_when_compiling_is_still_to_be_paid_for(loaded, monkeypatch):
    rows = penguins() * 10
    monkeypatch.setattr(policy, "_compile_steps", lambda kernel: 10**6)
    plain = ft.cart(rows)
    assert not loaded
    monkeypatch.setattr(policy, "_compile_steps", lambda kernel: 0)
    assert ft.cart(rows) == plain
    assert growing.ADVANCE in loaded


def test_only_the_kernels_that_a_call_can_reach_are_loaded(loaded):
    with policy.compiled(True):
        ft.cart(np.array([[0.5], [1.5]]), ["A", "B"])
    assert {kernel.criterion for kernel in loaded} == {None, gini}
    assert categories.__name__ not in {kernel.function.__module__ for kernel in loaded}
    assert policy.Kernel(splitting.adjust_score) not in loaded


def test_after_precompile_no_call_loads_anything(loaded):
    ft.precompile()
    before, rows = set(loaded), penguins()
    amounts, weights = [row[:-1] for row in rows], [1 + at % 3 / 2 for at in range(len(rows))]
    with policy.compiled(True):
        for options in {}, {"weights": weights}:
            for learner in ft.id3, ft.cart, ft.c45, ft.tune:
                ft.evaluate(ft.prune(learner(rows, **options), 0.01, risk="entropy"), rows)
            ft.tune(amounts, np.arange(len(rows)) / 3, min_leaf=2, **options)
    assert set(loaded) == before


def test_precompile_says_so_if_it_cannot_store_the_kernels(monkeypatch, tmp_path):
    (tmp_path / "file").touch()
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "file"))
    monkeypatch.setattr(precompiling.policy, "load", lambda kernels: None)
    with pytest.raises(ft.FrozenTreeError, match="NUMBA_CACHE_DIR"):
        ft.precompile()
