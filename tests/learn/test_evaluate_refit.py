"""`repeats=` means for scoring and refitting what it means for growing."""

import duckdb
import pandas as pd
import pytest

import frozentree as ft

COUNTED = pd.DataFrame({"x": [1.5, 3.2, 3.5, 4.5], "n": [3, 1, 0, 4], "y": list("abba")})
COPIES = COUNTED.loc[COUNTED.index.repeat(COUNTED.n), ["x", "y"]]
TREE = ft.cart(pd.DataFrame({"x": [1.5, 2.5, 3.5, 4.5], "y": list("aabb")}))


@pytest.mark.parametrize("function", [ft.evaluate, ft.refit, ft.prune_reduced_error])
def test_a_row_with_repeats_counts_as_so_many_copies(function):
    expected = function(TREE, COPIES)
    assert expected != function(TREE, COUNTED)
    assert function(TREE, COUNTED, repeats="n") == expected
    assert function(TREE, COUNTED, repeats=[3, 1, 0, 4]) == expected
    assert function(TREE, duckdb.from_df(COUNTED), repeats="n") == expected


def test_weights_and_repeats_together_are_refused_with_the_way_out():
    with pytest.raises(ft.OptionError, match="their product"):
        ft.evaluate(TREE, COUNTED, weights="n", repeats="n")
