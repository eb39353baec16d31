import pickle

import attrs
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule

import frozentree as ft
from frozentree import (
    DEFAULT,
    LEFT,
    RIGHT,
    AtMost,
    BinarySplit,
    Counts,
    Equals,
    Feature,
    Leaf,
    MultiwaySplit,
    Target,
    Tree,
    reference,
)
from frozentree.testing.strategies import trees
from tests.model.examples import RAIN, SUNNY, WEATHER, A, B, chain, counted


def without_counts(tree):
    return {path for path, node in ft.walk(tree) if node.stats is None}


@given(trees())
def test_subtree_finds_what_walk_reports_and_putting_it_back_changes_nothing(tree):
    for path, node in ft.walk(tree):
        assert ft.subtree(tree, path) is node
        assert ft.replace_at(tree, path, node) is tree
    assert ft.rewrite(tree, lambda node: node) is tree


@pytest.mark.parametrize("use", [ft.subtree, lambda tree, path: ft.replace_at(tree, path, A)])
@pytest.mark.parametrize(
    ("path", "error", "message"),
    [
        (
            ("snow",),
            ft.TreeError,
            r"path\[0\] is 'snow'.*only 'overcast', 'rain', 'sunny', DEFAULT",
        ),
        (("sunny", "left"), ft.TreeError, r"path\[1\] is 'left'.*only LEFT, RIGHT"),
        (("sunny", DEFAULT), ft.TreeError, "only LEFT, RIGHT"),
        (("overcast", LEFT), ft.TreeError, "is a leaf"),
        ("sunny", ft.WrongTypeError, "A path is a tuple"),
        (([],), ft.WrongTypeError, "cannot be a cell"),
    ],
)
def test_a_path_that_leads_nowhere_is_refused(use, path, error, message):
    with pytest.raises(error, match=message):
        use(WEATHER, path)


def test_an_edit_shares_what_it_did_not_touch_and_keeps_the_counts_above():
    edited = ft.replace_at(WEATHER, ("sunny", RIGHT), Leaf("yes"))
    assert ft.subtree(edited, ("rain",)) is RAIN
    assert ft.subtree(edited, ("sunny", LEFT)) is SUNNY.left
    assert edited.root.default is WEATHER.root.default
    assert without_counts(edited) == {("sunny", RIGHT)}


def test_a_replacement_keeps_the_counts_of_its_place_and_no_others():
    pruned = Leaf("no", stats=SUNNY.stats)
    assert ft.subtree(ft.replace_at(WEATHER, ("sunny",), pruned), ("sunny",)) is pruned
    assert ft.subtree(ft.replace_at(WEATHER, ("rain",), pruned), ("rain",)) == Leaf("no")


@pytest.mark.parametrize("condition", [AtMost(80), AtMost(75, missing=True)])
def test_counts_below_a_changed_condition_are_dropped(condition):
    moved = attrs.evolve(SUNNY, condition=condition)
    edited = ft.replace_at(WEATHER, ("sunny",), moved)
    assert without_counts(edited) == {("sunny", LEFT), ("sunny", RIGHT)}
    assert ft.rewrite(WEATHER, lambda node: moved if node is SUNNY else node) == edited


def test_a_subtree_that_moved_loses_all_its_counts():
    raised = ft.replace_at(WEATHER, (), SUNNY)
    assert raised == ft.without_stats(raised)
    lowered = ft.replace_at(WEATHER, (), BinarySplit("humidity", AtMost(0), A, WEATHER.root))
    assert lowered == ft.without_stats(lowered)


def test_the_other_branches_keep_their_counts_when_one_is_added_or_removed():
    branches = {"weak": RAIN.branches["weak"], "gale": RAIN.branches["strong"]}
    edited = ft.replace_at(WEATHER, ("rain",), attrs.evolve(RAIN, branches=branches))
    assert without_counts(edited) == {("rain", "gale")}


def test_a_split_can_be_given_a_default_with_its_own_counts():
    default = Leaf("yes", stats=RAIN.stats)
    edited = ft.replace_at(WEATHER, ("rain", DEFAULT), default)
    assert ft.subtree(edited, ("rain", DEFAULT)) is default
    assert ft.predict(edited, ("rain", 1, "gale", 1)) == "yes"
    with pytest.raises(ft.WrongTypeError, match="a Leaf as the default"):
        ft.replace_at(WEATHER, (DEFAULT,), RAIN)


def test_an_edit_may_bring_a_new_label_and_split_on_an_unused_feature():
    tree = attrs.evolve(WEATHER, target=Target("play", ["no", "yes"], costs={"no": 3}))
    new = BinarySplit("day", AtMost(5), Leaf("work"), Leaf("yes", probabilities={"nap": 1}))
    edited = ft.replace_at(tree, ("overcast",), new)
    assert edited.features[3] == Feature("day", "numeric", holds="number")
    assert edited.target == Target("play", ["nap", "no", "work", "yes"], costs={"no": 3})
    assert ft.predict(edited, ("overcast", 1, "weak", "2")) == "work"


@pytest.mark.parametrize(
    ("node", "message"),
    [
        (BinarySplit("moon", Equals("full"), A, B), "splits on 'moon'"),
        (BinarySplit("wind", AtMost(3), A, B), "'wind' is categorical"),
        (BinarySplit("humidity", Equals("high"), A, B), "holds number"),
        (Leaf(1), "of one type"),
        (WEATHER, "must be a node.*Use its root"),
    ],
)
def test_an_edit_that_makes_no_sense_is_refused(node, message):
    with pytest.raises(ft.FrozenTreeError, match=message):
        ft.replace_at(WEATHER, ("overcast",), node)


def test_a_regression_tree_takes_no_label():
    with pytest.raises(ft.TreeError, match="is a number"):
        ft.replace_at(Tree(Leaf(1.5), []), (), A)


def test_rewrite_reaches_defaults_and_shows_a_split_its_new_children():
    def relabel(node):
        if isinstance(node, Leaf):
            return attrs.evolve(node, prediction=node.prediction.upper())
        assert all(leaf.prediction.isupper() for leaf in ft.leaves(node))
        return node

    edited = ft.rewrite(WEATHER, relabel)
    assert edited.root.default == Leaf("YES", stats=WEATHER.root.stats)
    assert not without_counts(edited)


@pytest.mark.parametrize("fn", [lambda node: None, "upper"])
def test_rewrite_needs_a_function_that_returns_nodes(fn):
    with pytest.raises(ft.WrongTypeError):
        ft.rewrite(WEATHER, fn)


def test_rewrite_works_at_depth_100_000():
    edited = ft.rewrite(chain(100_000, "c"), lambda node: B if node == Leaf("c") else node)
    assert ft.predict(edited, [10**6]) == "b"


def test_the_other_edits_work_at_depth_2_000():
    tree, bottom = chain(2000, "c"), (RIGHT,) * 2000
    assert ft.fold(tree, lambda _, sizes: 1 + sum(sizes)) == 4001
    assert ft.subtree(tree, bottom) == Leaf("c")
    assert ft.depth(ft.simplify(ft.replace_at(tree, bottom, B))) == 1999
    assert ft.without_stats(tree).root is tree.root


def test_without_stats_keeps_defaults_and_own_probabilities():
    own = {"a": 0.75, "b": 0.25}
    leaf = Leaf("a", stats=Counts({"a": 1}), probabilities=own)
    tree = Tree(MultiwaySplit("x", {0: leaf}, counted("b", b=1), stats=leaf.stats), ["x"])
    assert ft.without_stats(tree).root == MultiwaySplit("x", {0: Leaf("a", probabilities=own)}, B)


CELL = st.sampled_from([0, 1, 2, None])


class Edits(RuleBasedStateMachine):
    """Any version of a grown tree is edited, again and again, and all versions are kept."""

    @initialize(
        table=st.lists(
            st.tuples(CELL, CELL, st.sampled_from("pq"), st.sampled_from("ab")),
            min_size=6,
            max_size=14,
        ),
        splits=st.sampled_from(["multiway", "subsets"]),
    )
    def grow(self, table, splits):
        self.table, self.versions = [(0, 0, "p", "a"), (2, 2, "q", "b"), *table], []
        self.keep(reference.cart(self.table, splits=splits))

    def keep(self, tree):
        self.versions.append((tree, ft.to_json(tree), pickle.dumps(tree)))

    def pick(self, data):
        tree, _, _ = data.draw(st.sampled_from(self.versions))
        return tree, *data.draw(st.sampled_from(list(ft.walk(tree))))

    @rule(data=st.data())
    def graft(self, data):
        (tree, path, _), (_, _, node) = self.pick(data), self.pick(data)
        self.keep(edited := ft.replace_at(tree, path, node))
        assert ft.to_nested_dict(ft.subtree(edited, path)) == ft.to_nested_dict(node)
        for level in range(len(path)):
            assert ft.subtree(edited, path[:level]).stats is ft.subtree(tree, path[:level]).stats

    @rule(data=st.data(), label=st.sampled_from("abc"))
    def collapse(self, data, label):
        tree, path, node = self.pick(data)
        self.keep(edited := ft.replace_at(tree, path, leaf := Leaf(label, stats=node.stats)))
        assert ft.subtree(edited, path) is leaf

    @rule(
        data=st.data(),
        feature=st.sampled_from(["x0", "x1"]),
        cut=st.builds(AtMost, st.integers(0, 1), st.booleans()),
    )
    def change_test(self, data, feature, cut):
        tree, _, chosen = self.pick(data)

        def change(node):
            if node is chosen and isinstance(node, BinarySplit):
                return attrs.evolve(node, feature=feature, condition=cut)
            return node

        self.keep(ft.rewrite(tree, change))

    @rule(data=st.data(), edit=st.sampled_from([ft.simplify, ft.without_stats]))
    def tidy(self, data, edit):
        self.keep(edit(self.pick(data)[0]))

    @invariant()
    def earlier_versions_never_change(self):
        for tree, text, pickled in self.versions:
            assert ft.to_json(tree) == text
            assert pickle.loads(pickled) == tree

    @invariant()
    def every_count_is_that_of_the_rows_that_reach_it(self):
        pending = [(self.versions[-1][0].root, self.table)]
        while pending:
            node, reached = pending.pop()
            labels = [row[-1] for row in reached]
            assert node.stats in (None, Counts({label: labels.count(label) for label in labels}))
            if not isinstance(node, Leaf):
                at = int(node.feature[1:])
            if isinstance(node, BinarySplit):
                for child, outcome in [(node.left, True), (node.right, False)]:
                    pending.append(
                        (child, [r for r in reached if node.condition.holds(r[at]) == outcome])
                    )
            elif isinstance(node, MultiwaySplit):
                pending += [
                    (n, [r for r in reached if r[at] == v]) for v, n in node.branches.items()
                ]
                pending.append((node.default, reached))


TestEdits = Edits.TestCase
TestEdits.settings = settings(stateful_step_count=12)


@pytest.mark.parametrize(
    "edit",
    [
        ft.simplify,
        ft.without_stats,
        lambda tree: ft.rewrite(tree, lambda node: Leaf("no") if node == RAIN else node),
        lambda tree: ft.replace_at(tree, ("rain",), SUNNY),
    ],
)
def test_a_bare_node_is_edited_as_the_root_of_a_tree_is(edit):
    assert edit(WEATHER.root) == edit(WEATHER).root
