"""The manual is true: its examples run, its links resolve, and its API page is complete."""

import ast
import doctest
import importlib
import inspect
import os
import re
import subprocess
import sys
from itertools import pairwise
from pathlib import Path

import pytest

from tests.database.engines import has_java

ROOT = Path(__file__).parent.parent
DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", *sorted(DOCS.glob("*.md"))]
MODULES = [
    "frozentree",
    "frozentree.datasets",
    "frozentree.reference",
    "frozentree.sklearn",
    "frozentree.testing.laws",
    "frozentree.testing.strategies",
]
FENCED = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def blocks(page):
    """Each Python block of a page, with the number of lines above it."""
    text = page.read_text("utf-8")
    found = (match for match in FENCED.finditer(text) if match[1] in ("python", "py"))
    return [(text.count("\n", 0, match.start(2)), match[2]) for match in found]


def prose(page):
    return FENCED.sub("", page.read_text("utf-8"))


def needs_spark(code):
    return "pyspark" in code


def run(page, *, spark=False):
    """Run the blocks from the top in one namespace, and then the tests that they define.

    A block that starts with >>> is a doctest.
    """
    namespace = {"__name__": "__main__"}
    for line, code in blocks(page):
        if needs_spark(code) and not spark:
            continue
        if code.startswith(">>>"):
            test = doctest.DocTestParser().get_doctest(code, {}, page.name, str(page), line)
            test.globs, report = namespace, []
            runner = doctest.DocTestRunner(verbose=False, optionflags=doctest.ELLIPSIS)
            failed = runner.run(test, out=report.append, clear_globs=False).failed
            assert not failed, "".join(report)
        else:
            exec(compile("\n" * line + code, page, "exec"), namespace)
    for name in [name for name in namespace if name.startswith("test_")]:
        namespace[name]()


def each_page(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


@each_page([page for page in PAGES if blocks(page)])
def test_the_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run(page)
    for picture in tmp_path.glob("*.svg"):
        if (shown := DOCS / picture.name).exists():
            stale = shown.read_text("utf-8") != picture.read_text("utf-8")
            assert not stale, f"Replace {shown} with {picture}, which the page now draws."


@pytest.mark.spark
@each_page([page for page in PAGES if any(needs_spark(code) for _, code in blocks(page))])
def test_the_examples_run_with_spark(page, tmp_path):
    pytest.importorskip("pyspark", reason="PySpark is not installed")
    if not has_java():
        pytest.skip("Spark needs Java")
    # A process of its own, because a JVM that is already running has another working folder.
    program = (
        "import pathlib, sys, tests.database.engines as engines, tests.test_docs as docs\n"
        "with engines.spark_session(): docs.run(pathlib.Path(sys.argv[1]), spark=True)"
    )
    environment = os.environ | {"PYTHONPATH": str(ROOT)}
    subprocess.run([sys.executable, "-c", program, page], cwd=tmp_path, env=environment, check=True)


@pytest.mark.parametrize("code", [">>> 1 + 1\n3", "assert 1 + 1 == 3", "def test_sum(): assert 0"])
def test_a_wrong_example_fails(code, tmp_path):
    (page := tmp_path / "page.md").write_text(f"```python\n{code}\n```\n")
    with pytest.raises(AssertionError):
        run(page)


def test_the_pages_with_typed_examples_pass_strict_mypy(tmp_path):
    pages = [DOCS / "matching.md", DOCS / "testing.md"]
    for page in pages:
        program = [
            doctest.script_from_examples(code) if code.startswith(">>>") else code
            for _, code in blocks(page)
        ]
        (tmp_path / f"{page.stem}.py").write_text("\n".join(program), "utf-8")
    command = [sys.executable, "-m", "mypy", "--strict", *(f"{page.stem}.py" for page in pages)]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout


@pytest.mark.parametrize("module", MODULES)
def test_the_api_page_lists_each_public_name_once(module):
    [section] = re.findall(
        rf"^## `{module}`\n(.*?)(?=^## |\Z)", prose(DOCS / "api.md"), re.M | re.S
    )
    listed = re.findall(r"`(\w+)`", section)
    assert sorted(listed) == sorted(importlib.import_module(module).__all__)


def documented_constants():
    """A constant or a type alias is documented by the string that follows it in the source."""
    names = set()
    for path in (ROOT / "src").rglob("*.py"):
        body = ast.parse(path.read_text("utf-8")).body
        for statement, following in pairwise(body):
            match statement, following:
                case (
                    ast.Assign([ast.Name(name)]) | ast.AnnAssign(ast.Name(name)),
                    ast.Expr(ast.Constant(str())),
                ):
                    names.add(name)
    return names


def test_every_public_name_has_a_docstring():
    constants, lacking = documented_constants(), []
    for module in map(importlib.import_module, MODULES):
        for name in module.__all__:
            value = getattr(module, name)
            own = inspect.isfunction(value) or inspect.isclass(value)
            if not (value.__doc__ if own else name in constants):
                lacking.append(f"{module.__name__}.{name}")
    assert lacking == []


def anchors(page):
    titles = re.findall(r"^#+ (.+)$", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


@each_page(PAGES)
def test_links_resolve(page):
    broken = []
    for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", re.sub(r"`[^`]*`", "", prose(page))):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(link)
    assert broken == []


def test_the_readme_links_to_every_page():
    readme = prose(ROOT / "README.md")
    assert [page.name for page in DOCS.glob("*.md") if f"](docs/{page.name})" not in readme] == []
