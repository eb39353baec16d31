import pickle
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

import frozentree as ft
from frozentree import AtMost, Equals, Leaf, MultiwaySplit, OneOf, Tree
from frozentree.datasets import penguins
from frozentree.testing import laws
from frozentree.testing.strategies import rows, trees
from tests.explain.examples import chain, missing_is_a, nested, stump, tennis


@given(trees(), st.data())
def test_an_explanation_agrees_with_predict_and_is_true_of_its_row(tree, data):
    for row in data.draw(st.lists(rows(tree), min_size=4, max_size=4)):
        why = ft.explain(tree, row)
        cells = {feature.name: cell for feature, cell in zip(tree.features, row, strict=True)}
        assert why.prediction == ft.predict(tree, row)
        assert ft.subtree(tree, why.path) is why.leaf
        assert why.cells == tuple(cells[clause.feature] for clause in why.clauses)
        assert all(clause.holds(cells[clause.feature]) for clause in why.clauses)
        assert why.reason.isprintable()


@pytest.mark.parametrize("learner", [ft.id3, ft.cart])
def test_explanations_and_rules_agree_with_predict_on_a_grown_tree(learner):
    tree = learner(penguins()[::2])
    rules, birds = ft.rules(tree), [bird[:-1] for bird in penguins()]
    laws.predictions_agree(
        tree,
        birds + [("Atlantis", *bird[1:]) for bird in birds],
        explain=lambda tree, rows: [ft.explain(tree, row).prediction for row in rows],
        rules=lambda _, rows: [r.prediction for row in rows for r in rules if r.matches(row)],
    )


def test_explaining_and_drawing_need_no_numpy():
    script = """if True:
        import pickle, sys
        sys.modules["numpy"] = None
        import frozentree as ft
        tree = pickle.load(sys.stdin.buffer)
        for show in (ft.to_text, ft.to_svg, ft.to_dot, ft.rules, ft.importances):
            show(tree)
        print(ft.explain(tree, [9]).reason)
    """
    given = pickle.dumps(missing_is_a())
    assert (
        subprocess.check_output([sys.executable, "-c", script], input=given).strip() == b"x > 4.75"
    )


def test_an_explanation_gives_the_conditions_and_the_support():
    why = ft.explain(tennis(), ["Sunny", None, "High", "Gale"])
    assert why.reason == "Outlook = Sunny and Humidity = High"
    assert str(why) == "No (3), because\n  Outlook = Sunny\n  Humidity = High"
    assert (why.missing, why.unseen) == ((), ())  # Neither odd cell was on the way.


def test_ranges_are_merged_and_shown_beside_the_rows_value():
    why = ft.explain(nested(AtMost(30), AtMost(45, True), on_left=False), ["45"])
    assert str(why) == "L, because\n  30 < x <= 45  (it is 45)"


def test_a_missing_value_that_decided_is_named():
    why = ft.explain(missing_is_a(), [float("nan")])
    assert (why.prediction, why.reason, why.missing) == ("A", "x is missing", ("x",))


def test_an_unseen_value_that_decided_is_named_and_claims_no_support():
    why = ft.explain(tennis(), ["Rain", "Hot", "High", "Gale"])
    assert (why.reason, why.unseen) == ("Outlook = Rain and Wind = Gale (unseen)", ("Wind",))
    assert str(why).startswith("Yes (default), because")


def test_a_missing_value_with_no_branch_is_both_missing_and_unseen():
    why = ft.explain(tennis(), [None, "Hot", "High", "Weak"])
    assert (why.missing, why.unseen) == (("Outlook",), ("Outlook",))


def test_a_category_on_the_right_is_explained_by_what_it_is_not():
    assert str(ft.explain(stump(Equals("red")), ["blue"])) == "B, because\n  x != red  (it is blue)"


def test_a_present_value_is_not_explained_by_or_missing():
    assert ft.explain(stump(OneOf({"a", "b", None})), ["a"]).reason == "x in {a, b}"


def test_a_value_with_no_branch_and_no_default_is_an_error():
    with pytest.raises(ft.DataError, match="Give the split a default"):
        ft.explain(Tree(MultiwaySplit("x", {"a": Leaf("A")}), ["x"]), ["b"])


def test_a_lone_leaf_still_gives_a_reason():
    assert str(ft.explain(Tree(Leaf("A"), ["x"]), [1])) == "A, because the tree has no splits"


def test_an_explanation_is_a_value():
    why = ft.explain(missing_is_a(), [2])
    assert {pickle.loads(pickle.dumps(why))} == {why}


def test_explain_works_at_depth_2000():
    assert ft.explain(chain(2000), [1999]).reason == "1998.5 < x <= 1999.5"


def test_a_category_that_training_never_saw_is_flagged_at_a_binary_split():
    tree = ft.cart([("red", "A")] * 2 + [("green", "B")] * 3, features="colour")
    assert ft.explain(tree, ["blue"]).reason == "colour = blue (unseen)"
    assert ft.explain(tree, ["green"]).unseen == ()
