import subprocess
import sys

import numpy as np
import onnx
import pandas as pd
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import frozentree as ft
from frozentree import AtMost, BinarySplit, Equals, Feature, Leaf, MultiwaySplit, OneOf, Tree
from frozentree.datasets import penguins
from tests.export.engines import Onnx, assert_agrees, staircase, stump


def test_the_model_is_valid_and_has_an_input_for_each_feature_that_is_not_ignored():
    ignored, *others = penguins()[0]._fields[:-1]
    model = ft.to_onnx(ft.cart(penguins(), ignore=ignored, max_depth=2))
    onnx.checker.check_model(model, full_check=True)
    assert [given.name for given in model.graph.input] == others
    types = {given.type.tensor_type.elem_type for given in model.graph.input}
    assert types == {onnx.TensorProto.DOUBLE, onnx.TensorProto.STRING}


def test_an_output_gives_way_to_a_feature_of_its_name():
    tree = Tree(stump(AtMost(1), "leaf").root, ["leaf", Feature("____0", "numeric")])
    assert ft.to_onnx(tree).graph.output[-1].name == "leaf_"
    assert_agrees(Onnx(), tree, [(0, 5), (2, 5)])


def test_a_root_with_one_leaf_and_one_split_is_not_taken_for_a_leaf():
    below = BinarySplit("x", AtMost(0), Leaf("B"), Leaf("C"))
    for branches in ({1: below, 2: Leaf("A")}, {1: Leaf("A")}):
        assert_agrees(Onnx(), Tree(MultiwaySplit("x", branches, Leaf("D")), ["x"]), [(1,), (2,)])


@pytest.mark.parametrize("gap", [None, np.nan, pd.NA], ids=repr)
def test_a_gap_left_in_a_text_column_is_missing(gap):
    session = Onnx().session(stump(OneOf({"red", None})))
    cells = np.array(["red", gap, "new"], object)
    assert session.run(None, {"x": cells})[0].tolist() == ["left", "left", "right"]


PADS = st.sampled_from(["", "", " ", "\t\n", "\xa0\u3000", "\x1f"])
WORDS = st.sampled_from(
    ["NA", "na", "?", "None", "Yes", "no", "T", "1", "007", "7.0", "r.d", "a b"]
)
LETTERS = st.text(
    "kK\u212asS\u017fiI\u0130\u0131\u03c3\u03c2\u03a3\xdf\u1e9e", min_size=1, max_size=2
)
TEXTS = st.tuples(PADS, WORDS | LETTERS, PADS).map("".join)


@example(["T", "S", "as", "at"], [], ["\u017f", "a\u017f", "s", "aS"])
@given(st.lists(TEXTS, min_size=1, max_size=6, unique=True), st.lists(TEXTS), st.lists(TEXTS))
def test_case_padding_and_markers_are_read_as_predict_reads_them(tested, untested, others):
    branches = {value: Leaf(at) for at, value in enumerate([*tested, None])}
    feature = Feature("x", "categorical", categories=[*tested, *untested])
    cells = [*tested, *untested, *others, "", "true", "7"]
    cells += [change(cell) for cell in cells for change in (str.upper, str.lower, str.strip)]
    tree = Tree(MultiwaySplit("x", branches, Leaf(-1)), [feature])
    assert_agrees(Onnx(), tree, [(pad + cell,) for cell in cells for pad in ("", " ")])


def test_a_cell_that_is_none_of_the_intervals_is_an_error():
    feature = Feature("x", "categorical", categories=["(0, 10]", "(10, 30]"])
    tree = Tree(stump(Equals("(0, 10]")).root, [feature])
    assert_agrees(Onnx(), tree, [(" (0, 10]",), ("(10, 30] ",), ("NA",)])
    with pytest.raises(Onnx.error, match="none of the intervals"):
        Onnx().run(tree, [("2",)])


def test_no_rows_give_no_answers():
    assert Onnx().answers(stump(Equals("red")), []) == ([], [])


@pytest.mark.parametrize(("count", "length"), [(30_000, 1), (3, 49_000)])
def test_many_or_long_categories_load_and_are_matched_in_any_case(count, length):
    categories = [f"{'k' * length}{at}" for at in range(count)]
    cells = [categories[0], f" {categories[-1].upper()}", categories[count // 2].upper(), "k"]
    assert_agrees(Onnx(), stump(OneOf(categories)), [(cell,) for cell in cells])


def test_a_deep_tree_loads_on_a_small_stack(tmp_path):
    onnx.save(ft.to_onnx(staircase(6000)), path := tmp_path / "deep.onnx")
    script = f"""
import threading, numpy, onnxruntime
from concurrent import futures
threading.stack_size(2**19)
loading = futures.ThreadPoolExecutor().submit(onnxruntime.InferenceSession, {str(path)!r})
print(loading.result().run(["leaf"], {{"x": numpy.arange(6001.0)}})[0].tolist())
"""
    printed = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert printed.strip() == str(list(range(6001)))


def test_a_model_of_many_classes_grows_with_the_tree_and_not_with_leaves_times_classes():
    tree = Tree(MultiwaySplit("x", {at: Leaf(at) for at in range(1000)}), ["x"])
    assert ft.to_onnx(tree).ByteSize() < 5 * len(ft.to_json(tree))
    assert_agrees(Onnx(), tree, [(0,), (999,)])


def test_a_category_that_is_spelt_like_a_gap_is_an_ordinary_one():
    tree = ft.cart([("None", "A"), ("nan", "A"), ("red", "A"), (None, "B")])
    assert_agrees(Onnx(), tree, [("None",), ("nan",), (None,)])


def test_a_split_of_many_branches_is_not_a_deep_one():
    branches = {f"v{at}": Leaf(at / 2) for at in range(6000)}
    tree = Tree(MultiwaySplit("x", branches, Leaf(-1.0)), ["x"])
    assert_agrees(Onnx(), tree, [(value,) for value in [*branches, "new", None]])


@pytest.mark.parametrize(
    ("tree", "reason"),
    [
        (stump(Equals("k" * 50_001)), "is longer"),
        (stump(OneOf({0.5, 2**53 + 1})), "double or int64"),
        (stump(Equals("\ud800")), "UTF-8"),
        (stump(Equals(1), ""), "a name for each"),
        (Tree(Leaf("A"), []), "at least one feature"),
        (Tree(Leaf(2**63), ["x"]), "past 2"),
    ],
    ids=lambda part: part if isinstance(part, str) else "",
)
def test_a_tree_that_onnx_cannot_express_is_refused(tree, reason):
    with pytest.raises(ft.FormatError, match=reason):
        ft.to_onnx(tree)
