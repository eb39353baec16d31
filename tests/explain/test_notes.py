"""How text, pictures, diffs and importances show a tree's claims and its loss."""

import attrs
import pytest

import frozentree as ft
from frozentree import AtMost, BinarySplit, Feature, Leaf, Moments, Target, Tree
from tests.storage.examples import EXAMPLES_2

CREDIT, DAYS, CLAIMS, MEDIAN = EXAMPLES_2.values()


def test_the_text_says_what_is_guaranteed():
    assert str(CREDIT).split("\n")[-3:] == [
        "The probability of Risk = good never rises as Debt rises.",
        "The probability of Risk = good never falls as Grade rises (low < fair < high).",
        "The probability of Risk = good never falls as Owns rises (False < True).",
    ]
    many = Tree(Leaf(1.0), [Feature("n", "categorical", monotonic=1, order=range(50))])
    assert str(many).endswith("as n rises (0 < 1 < 2 < ... < 48 < 49).")


def test_the_text_says_what_the_leaves_predict():
    assert str(DAYS).split("\n") == [
        "zone = far: 9 (10)",
        "zone = near: 3 (10)",
        "Each leaf predicts the 90th percentile of days.",
    ]
    assert str(MEDIAN) == "7\nEach leaf predicts the median of y."
    assert str(CLAIMS).split("\n")[-2:] == [
        "Each leaf predicts the mean of claims, under Poisson loss.",
        "The prediction never falls as born rises.",
    ]


@pytest.mark.parametrize("draw", [ft.to_svg, ft.to_dot])
def test_a_picture_says_so_too_and_escapes_it(draw):
    assert "as Grade rises (low &lt; fair &lt; high)." in draw(CREDIT)
    assert "Each leaf predicts the 90th percentile of days." in draw(DAYS)


def test_a_picture_of_quantiles_is_on_their_scale():
    picture = ft.to_svg(DAYS)
    assert "90th percentile 8\nmean 4" in picture
    assert ">2</text>" not in picture  # The least mean, which is below every quantile.


def test_diff_reports_claims_and_losses():
    debt, grade, owns = CREDIT.features
    other = [attrs.evolve(debt, monotonic=0), attrs.evolve(grade, order=["low", "high", "fair"])]
    assert ft.diff(CREDIT, Tree(CREDIT.root, [*other, owns], CREDIT.target)).columns == (
        "feature Debt: monotonic decreasing -> not monotonic",
        "feature Grade: monotonic increasing (low < fair < high) -> "
        "monotonic increasing (low < high < fair)",
    )
    assert ft.diff(MEDIAN, Tree(MEDIAN.root, [], Target("y", loss=ft.Quantile(0.9)))).columns == (
        "target: y (a number), loss absolute_error -> y (a number), loss Quantile(level=0.9)",
    )
    one, two = (Tree(Leaf(1.0, stats=Moments(1, 1, 0, loss=loss)), []) for loss in (1, 2))
    assert str(ft.diff(one, two)).endswith("loss 1 -> weight 1, mean 1, variance 0, loss 2")


def test_importances_are_in_the_loss_of_the_tree():
    def stats(weight, loss):
        return Moments(weight, 1, 1, loss=loss)

    leaf = Leaf(1.0, stats=stats(2, 1))
    below = BinarySplit("b", AtMost(0), leaf, leaf, stats=stats(4, 2))
    root = BinarySplit("a", AtMost(0), below, leaf, stats=stats(6, 11 / 3))
    found = ft.importances(Tree(root, ["a", "b"], Target("y", loss="poisson")))
    assert dict(found) == pytest.approx({"a": 0.75, "b": 0.25})
    unmeasured = attrs.evolve(root, stats=Moments(6, 1, 1))
    with pytest.raises(ft.TreeError, match="refit"):
        ft.importances(Tree(unmeasured, ["a", "b"], Target("y", loss="poisson")))
