"""Routing many rows, which tests small sets of categories as bits and searches larger ones."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

import frozentree as ft
from frozentree._engine.jit import policy

NAMES = [f"c{at:02}" for at in range(70)]
EDGES = st.sampled_from([NAMES[at] for at in (0, 1, 29, 30, 31, 32, 63, 64, 69)] + [None])


@pytest.mark.parametrize("compiled", [False, True])
@given(group=st.frozensets(EDGES, min_size=2))
def test_a_row_goes_left_just_if_its_category_is_in_the_set(compiled, group):
    inner = ft.BinarySplit("c", ft.OneOf(group), ft.Leaf("in"), ft.Leaf("out"))
    every = ft.OneOf({*NAMES, None})  # This gives each category a code, at its place in NAMES.
    fork = ft.BinarySplit("c", every, ft.Leaf("in"), ft.Leaf("out"))
    tree = ft.Tree(ft.BinarySplit("x", ft.AtMost(0), inner, fork), ["x", "c"])
    cells = [*NAMES, None, "unseen"]
    with policy.compiled(compiled):
        found = ft.predict_many(tree, [(-1.5, cell) for cell in cells]).tolist()
    assert found == ["in" if cell in group else "out" for cell in cells]
