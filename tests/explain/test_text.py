import math

import attrs
import pytest
from hypothesis import given

import frozentree as ft
from frozentree import AtMost, Counts, Equals, Leaf, MultiwaySplit, OneOf, Tree, reference
from frozentree.testing.strategies import trees
from tests.explain.examples import chain, means, missing_is_a, nested, stump, tennis


def lines(tree, **options):
    return ft.to_text(tree, **options).split("\n")


def test_a_tree_prints_as_in_the_textbook():
    assert str(tennis()).split("\n") == [
        "Outlook = Overcast: Yes (4)",
        "Outlook = Rain",
        "|   Wind = Strong: No (2)",
        "|   Wind = Weak: Yes (3)",
        "Outlook = Sunny",
        "|   Humidity = High: No (3)",
        "|   Humidity = Normal: Yes (2)",
    ]


def test_a_printed_threshold_separates_close_values():
    tree = reference.cart([(0.001, "A"), (0.003, "B")], features=["x"])
    assert lines(tree) == [
        "x <= 0.002: A (1)",
        "x > 0.002: B (1)",
        "Missing values count as x > 0.002.",
    ]


def test_missing_values_that_go_left_are_noted():
    assert lines(missing_is_a()) == [
        "x <= 4.75: A (3)",
        "x > 4.75: B (2)",
        "Missing values count as x <= 4.75.",
    ]


def test_missing_values_are_not_mentioned_where_they_cannot_come():
    tree = nested(AtMost(3, missing=True), AtMost(5, missing=True), on_left=False)
    assert lines(tree) == ["x <= 3 or missing: out", "x > 3", "|   x <= 5: L", "|   x > 5: R"]


@pytest.mark.parametrize(
    ("condition", "left", "right"),
    [
        (Equals(None), "x is missing", "x is not missing"),
        (Equals("None"), "x = None", "x != None"),
        (Equals("missing"), "x = 'missing'", "x != 'missing'"),
        (OneOf({False, None}), "x = False or missing", "x = True"),
        (OneOf({"b", "a"}), "x in {a, b}", "x not in {a, b}"),
        (OneOf({"a\n", None}), r"x = 'a\n' or missing", r"x != 'a\n' and not missing"),
    ],
)
def test_categories_and_missing_values_are_told_apart(condition, left, right):
    assert lines(stump(condition)) == [f"{left}: A", f"{right}: B"]


def test_a_branch_names_only_the_categories_that_reach_it():
    inside = nested(OneOf({"a", "b", "c"}), OneOf({"a", "z"}), on_left=True)
    assert lines(inside)[1:3] == ["|   x = a: L", "|   x in {b, c}: R"]
    outside = nested(OneOf({"a", None}), OneOf({"a", "z"}), on_left=False)
    assert lines(outside)[2:] == ["|   x = z: L", "|   x != z: R"]


def test_a_default_is_shown_when_it_is_not_the_majority():
    root = attrs.evolve(tennis().root, default=Leaf("No"))
    last = lines(Tree(root, tennis().features))[-1]
    assert last == "Outlook not in {Overcast, Rain, Sunny}: No (default)"


def test_a_default_that_nothing_reaches_is_not_shown():
    root = MultiwaySplit("x", {False: Leaf("A"), True: Leaf("B"), None: Leaf("A")}, Leaf("B"))
    assert lines(Tree(root, ["x"])) == ["x = False: A", "x = True: B", "x is missing: A"]


def test_a_mixed_leaf_says_how_much_of_it_has_its_label():
    assert str(Tree(Leaf("A", stats=Counts({"A": 0.1 + 0.2, "B": 1})), ["x"])) == "A (0.3 of 1.3)"


def test_means_are_rounded_but_large_ones_stay_apart():
    assert lines(means(1 / 3, 1e9 + 1))[:2] == ["x <= 1: 0.333333 (2)", "x > 1: 1000000001 (2)"]


def test_a_cut_says_how_many_leaves_it_hides():
    assert lines(tennis(), max_depth=0) == ["... 5 leaves"]
    assert lines(tennis(), max_depth=1)[1] == "Outlook = Rain: ... 2 leaves"


@pytest.mark.parametrize("show", [ft.to_text, ft.to_svg, ft.to_dot])
@pytest.mark.parametrize("max_depth", [-1, 1.5, True, "2"])
def test_a_depth_that_is_no_whole_number_is_refused(show, max_depth):
    with pytest.raises(ft.OptionError, match="max_depth"):
        show(tennis(), max_depth=max_depth)


@pytest.mark.parametrize("show", [ft.to_text, ft.to_svg, ft.to_dot, ft.rules])
def test_a_bare_node_is_shown_as_a_tree_of_its_own(show):
    rain = ft.subtree(tennis(), ("Rain",))
    assert show(rain) == show(Tree(rain, ["Wind"]))
    with pytest.raises(ft.WrongTypeError, match="Expected a Tree"):
        show("Rain")


@given(trees())
def test_any_subtree_can_be_shown_and_compared(tree):
    for _, node in list(ft.walk(tree))[:4]:
        assert ft.to_text(node)
        assert ft.to_svg(node)
        assert bool(ft.diff(node, tree)) == (node != tree.root)


@pytest.mark.parametrize("label", [math.inf, -math.inf, 10**400], ids=["inf", "-inf", "huge"])
def test_a_subtree_is_shown_whose_classes_no_regression_could_predict(label):
    node = ft.BinarySplit("x", ft.AtMost(0), Leaf(0.5), Leaf(label))
    assert ft.to_text(node) == ft.to_text(ft.Tree(node, ["x"], ft.Target("y", [0.5, label])))


def test_importances_refuse_a_bare_node_as_it_has_no_costs_or_loss():
    with pytest.raises(ft.WrongTypeError, match="Wrap it"):
        ft.importances(Leaf("A"))


@given(trees())
def test_every_branch_has_exactly_one_line(tree):
    notes = (
        "Missing values ",
        "Unseen categories ",
        "Each leaf predicts ",
        "The prediction never ",
        "The probability of ",
    )
    branches = [n for n in lines(tree) if not n.startswith(notes) and not n.endswith("(default)")]
    assert len(branches) == max(len(list(ft.walk(tree))) - 1, 1)


def test_text_works_at_depth_2000():
    assert lines(chain(2000))[-2] == "|   " * 1999 + "x > 1999.5: 0 (1)"
