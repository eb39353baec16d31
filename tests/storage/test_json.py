import difflib
import gc
import json
from importlib.resources import files

import pytest
from hypothesis import given
from jsonschema import Draft202012Validator

import frozentree as ft
from frozentree import AtMost, Counts, Equals, Leaf, Tree
from frozentree._model import monotonicity
from frozentree._storage import json_writer
from frozentree.testing.laws import saving_loses_nothing
from frozentree.testing.strategies import trees
from tests.model.examples import WEATHER, A, chain, interlocked, stump
from tests.storage import fuzzing
from tests.storage.examples import EXAMPLES, EXAMPLES_2, GOLDEN

SCHEMA = Draft202012Validator(json.loads(files(ft).joinpath("tree.schema.json").read_bytes()))


@given(trees())
def test_loading_gives_an_equal_tree_with_the_same_types_and_text(tree):
    saving_loses_nothing(tree)


@given(trees(max_depth=3))
def test_what_is_written_is_strict_json_that_fits_the_schema(tree):
    SCHEMA.validate(json.loads(ft.to_json(tree).encode(), parse_constant=pytest.fail))


def test_the_schema_is_a_schema():
    Draft202012Validator.check_schema(SCHEMA.schema)


@pytest.mark.parametrize("name", EXAMPLES | EXAMPLES_2)
def test_golden_files_are_read_and_written_as_ever(name):
    version, tree = (1, EXAMPLES[name]) if name in EXAMPLES else (2, EXAMPLES_2[name])
    golden = (GOLDEN / f"v{version}-{name}.json").read_text(encoding="utf-8")
    saving_loses_nothing(tree)
    assert ft.to_json(tree) == golden
    SCHEMA.validate(json.loads(golden))


ONLY_A_DEFAULT = ft.MultiwaySplit("x", {1: Leaf(1)}, Leaf(1, stats=ft.Moments(1, 1, 0, loss=0)))


@pytest.mark.parametrize("tree", [*EXAMPLES_2.values(), Tree(ONLY_A_DEFAULT, ["x"])])
def test_version_1_cannot_carry_what_version_2_added(tree):
    document = json.loads(ft.to_json(tree))
    assert document["version"] == 2
    document["version"] = 1
    assert not SCHEMA.is_valid(document)
    with pytest.raises(ft.FormatError, match=r"At \$.version: Version 1 has none of the keys"):
        ft.from_json(json.dumps(document))


def test_a_claim_that_takes_too_long_to_check_is_refused(monkeypatch):
    document = json.loads(ft.to_json(Tree(interlocked(100), list("xabz"))))
    document["version"], document["features"][0]["monotonic"] = 2, 1
    assert ft.from_json(json.dumps(document)).features[0].monotonic == 1
    monkeypatch.setattr(monotonicity, "BASE_STEPS", 1000)
    with pytest.raises(ft.FormatError, match=r"At \$.features: .* limit of 1,000 steps"):
        ft.from_json(json.dumps(document))


def test_one_and_one_point_zero_and_true_stay_apart_from_load_to_load():
    for label in (1, 1.0, True, "1"):
        saving_loses_nothing(Tree(Leaf(label, stats=Counts({label: 2})), []))


@pytest.mark.parametrize("low", [20240303, 2**53])
def test_neighbouring_integers_stay_apart_even_for_a_reader_that_has_only_doubles(low):
    text = ft.to_json(stump(AtMost(low + 1)))
    threshold = json.loads(text, parse_int=float)["nodes"][0]["at_most"]
    assert (int(threshold["int"]) if isinstance(threshold, dict) else threshold) == low + 1
    assert [ft.predict(ft.from_json(text), [low + step]) for step in (1, 2)] == ["a", "b"]


def test_a_lone_surrogate_is_escaped_and_a_pair_that_would_merge_is_refused():
    tree = stump(Equals("caf\udce9"))
    assert ft.from_json(ft.to_json(tree).encode()) == tree
    with pytest.raises(ft.FormatError, match="surrogates"):
        ft.to_json(stump(Equals(chr(0xD83C) + chr(0xDF33))))


def test_growing_one_leaf_changes_only_its_line_and_those_of_its_ancestors():
    grown = ft.replace_at(WEATHER, ("overcast",), ft.without_stats(WEATHER).root.branches["rain"])
    lines = difflib.ndiff(*(ft.to_json(tree).splitlines() for tree in (WEATHER, grown)))
    signs = [line[0] for line in lines]
    assert (signs.count("-"), signs.count("+")) == (2, 4)


def test_a_tree_of_depth_100_000_round_trips():
    tree = chain(100_000)
    assert ft.from_json(ft.to_json(tree)) == tree


def test_layout_key_order_node_order_and_a_byte_order_mark_do_not_matter():
    document = json.loads(ft.to_json(tree := stump(AtMost(1))))
    split, left, right = document["nodes"]
    document["nodes"] = [split | {"left": 2, "right": 1}, right, left]
    assert ft.from_json(json.dumps(document, sort_keys=True).encode("utf-8-sig")) == tree


CLASSIFIER, REGRESSION, TYPES = (
    ft.to_json(EXAMPLES[n]) for n in ("classifier", "regression", "types")
)
MONOTONIC, QUANTILE, POISSON, _ = map(ft.to_json, EXAMPLES_2.values())
BAD_SHAPES = [
    (MONOTONIC, '"monotonic": -1', '"monotonic": 0', "$.features[0].monotonic: Expected 1 or -1"),
    (MONOTONIC, '"monotonic": 1', '"monotonic": true', "$.features[1].monotonic: Expected 1 or"),
    (MONOTONIC, '"monotonic": 1, ', "", "$.features[1]: 'Grade' has an order"),
    (MONOTONIC, ', "order": [false, true]', "", "$.features[2]: The categorical feature 'Owns'"),
    (MONOTONIC, "[false, true]", "[]", "$.features[2].order: An order has at least one"),
    (MONOTONIC, '"good"]}', '"good"], "loss": "poisson"}', "$.target: The loss 'poisson' is for"),
    (POISSON, '"poisson"', '"squared_error"', "$.target.loss: Expected 'poisson'"),
    (QUANTILE, "0.9", "1", "$.target.loss: A quantile is above 0 and below 1"),
    (QUANTILE, "0.375", "null", "$.nodes[1].moments: Expected a number"),
    (QUANTILE, "0.375", "-1", "$.nodes[1].moments: A weight"),
    (CLASSIFIER, '"frozentree"', '"other"', "$: This is not a saved tree"),
    (CLASSIFIER, '"version": 1', '"version": 3, "new": 0', "$.version: This is version 3"),
    (CLASSIFIER, '"version": 1', '"version": true', "$.version: Expected the version"),
    (CLASSIFIER, '"version": 1', '"version": 1, "note": 0', "$: The key 'note' does not belong"),
    (CLASSIFIER, '"target"', '"goal"', "$: The key 'target' is absent"),
    (CLASSIFIER, '"unused"', '"odd", "holds": "text"', "$.features[0]: A kind is one of"),
    (CLASSIFIER, '"holds": "number"', '"holds": "text"', "$.features[2]: The numeric feature"),
    (CLASSIFIER, '"number"', '"number", "categories": [1]', "$.features[2]: The numeric feature"),
    (CLASSIFIER, ', "holds": "number"', "", "$.features[2]: The key 'holds' is absent"),
    (CLASSIFIER, '["no", "yes"]', '["no", "yes", "no"]', "$.target.classes: 'no' is given twice"),
    (CLASSIFIER, '"left": 1', '"left": 0', "$.nodes[1].left: Expected how far below"),
    (CLASSIFIER, '"left": 1', '"left": -1', "$.nodes[1].left: Expected how far below"),
    (CLASSIFIER, '"left": 1', '"left": true', "$.nodes[1].left: Expected how far below"),
    (CLASSIFIER, '"missing": "left"', '"missing": true', "$.nodes[1].missing: Expected 'left'"),
    (CLASSIFIER, '"at_most"', '"below"', "$.nodes[1]: A split has one of the keys"),
    (CLASSIFIER, "77.5", '77.5, "equals": 1', "$.nodes[1]: The key 'equals' does not belong"),
    (CLASSIFIER, "77.5", '"77.5"', "$.nodes[1]: A threshold is a number"),
    (CLASSIFIER, "77.5", "[77.5]", "$.nodes[1].at_most: Expected a single value; got a list"),
    (CLASSIFIER, "77.5", '{"py/object": "os.system"}', "$.nodes[1].at_most: A tagged value"),
    (CLASSIFIER, "77.5", '{"float": "nan"}', "$.nodes[1].at_most.float: Expected text such as"),
    (CLASSIFIER, '["no", 1]', '["no", -1]', "$.nodes[5].counts: A weight"),
    (CLASSIFIER, '["no", 1]', '["no", "1"]', "$.nodes[5].counts[0]: Expected a number"),
    (CLASSIFIER, '["no", 1]', '["no"]', "$.nodes[5].counts[0]: Expected a pair"),
    (CLASSIFIER, '[["no", 1]]', '{"no": 1}', "$.nodes[5].counts: Expected a list; got an object"),
    (CLASSIFIER, '"default": {"leaf"', '"default": {"x"', "$.nodes[0].default: The key 'leaf'"),
    (TYPES, '{"leaf": true}', "{}", "$.nodes[17]: A node has the key 'leaf' or"),
    (TYPES, '{"leaf": true}', "true", "$.nodes[17]: Expected an object"),
    (TYPES, '{"leaf": true}', '{"leaf": null}', "$.nodes[17]: A leaf predicts"),
    (TYPES, '"equals": "1"', '"equals": ""', "$.nodes[4].equals: Blank text"),
    (TYPES, "T00:00:00", "T00:00:00Z", "$.nodes[0].one_of[0].datetime: Expected text such as"),
    (REGRESSION, ', "variance": 0.0', "", "$.nodes[1].moments: Expected the keys"),
]
BAD_MEANINGS = [
    (POISSON, '"mean": 0.5', '"mean": -0.5', "$.nodes[2]: A node has a mean below 0"),
    (MONOTONIC, '"monotonic": -1', '"monotonic": 1', "$.features: The tree is not monotonic in"),
    (MONOTONIC, '"good"]}', '"good", "ugly"]}', "$.features: A monotonic feature needs"),
    (MONOTONIC, '"fair", "high"]}', '"high"]}', "$.features[1]: The order of 'Grade' leaves out"),
    (CLASSIFIER, '"version": 1', '"version": 1, "version": 1', "$: 'version' is given twice"),
    (CLASSIFIER, '"left": 1', '"left": 1, "left": 1', "$.nodes[1]: 'left' is given twice"),
    (CLASSIFIER, '"day"', '"outlook"', "$.features: Each feature needs a name of its own"),
    (CLASSIFIER, '[["no", 2]]', '[["nay", 2]]', "$.target: There are costs for 'nay'"),
    (
        CLASSIFIER,
        '"right": 2',
        '"right": 5',
        "$.nodes[1].right: 5 nodes further on is past the end",
    ),
    (CLASSIFIER, '"right": 2', '"right": 1', "$.nodes[1].right: nodes[2] has a parent already"),
    (CLASSIFIER, '["雨", 4]', '["雨", 3]', "$.nodes[0].branches: nodes[3] has a parent already"),
    (CLASSIFIER, '["雨", 4], ', "", "$.nodes[4]: No split leads to this node"),
    (CLASSIFIER, '["雨"', '["sunny"', "$.nodes[0].branches: 'sunny' is given twice"),
    (CLASSIFIER, '"feature": "humidity"', '"feature": "x"', "$.nodes[1]: The tree splits on 'x'"),
    (CLASSIFIER, '"feature": "humidity"', '"feature": "day"', "$.nodes[1]: The tree splits on"),
    (CLASSIFIER, '"numeric"', '"categorical"', "$.nodes[1]: 'humidity' is categorical"),
    (CLASSIFIER, "77.5", '{"date": "2024-01-01"}', "$.nodes[1]: 'humidity' holds number"),
    (CLASSIFIER, "77.5", '{"date": "2023-02-30"}', "$.nodes[1].at_most.date: Expected text"),
    (CLASSIFIER, "77.5", "NaN", "$.nodes[1].at_most: Expected a finite number"),
    (CLASSIFIER, "77.5", "1e999", "$.nodes[1].at_most: Expected a finite number"),
    (CLASSIFIER, "77.5", str(2**53 + 1), "$.nodes[1].at_most: Expected an integer past 2**53"),
    (CLASSIFIER, '["no", 1]', '["nay", 1]', "$.nodes[5]: A node has 'nay'"),
    (CLASSIFIER, '"default": {"leaf": "no"', '"default": {"leaf": 1', "$.nodes[0]: A node has 1"),
    (CLASSIFIER, "0.875", "0.5", "$.nodes[2]: A leaf's probabilities must add up to 1"),
    (REGRESSION, '"leaf": 0.1', '"leaf": "a"', "$.nodes[1]: A node has 'a'"),
    (REGRESSION, '"classes": []', '"classes": [0.1]', "$.nodes[0]: Counts and probabilities"),
]


@pytest.mark.parametrize(
    ("text", "old", "new", "message"), BAD_SHAPES + BAD_MEANINGS, ids=lambda v: v[:24]
)
def test_a_fault_is_refused_with_its_place(text, old, new, message):
    with pytest.raises(ft.FormatError) as error:
        ft.from_json(text.replace(old, new, 1))
    assert str(error.value).startswith(f"At {message}")


@pytest.mark.parametrize(("text", "old", "new", "_"), BAD_SHAPES, ids=lambda v: v[:24])
def test_the_schema_refuses_a_wrong_shape_too(text, old, new, _):
    assert not SCHEMA.is_valid(json.loads(text.replace(old, new, 1)))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "not JSON"),
        (CLASSIFIER[:30], "not JSON.*line 3"),
        (CLASSIFIER.encode("utf-16"), "UTF-8"),
        ("9" * 5000, "not JSON"),
        ("[" * 200_000, "nested far deeper"),
        ("[]", "Expected an object; got a list"),
        (ft.to_json(Tree(A, [])).replace('{"leaf": "a"}', ""), "at least one node"),
    ],
    ids=range(7),
)
def test_what_is_no_document_is_refused(text, message):
    with pytest.raises(ft.FormatError, match=message):
        ft.from_json(text)
    assert gc.isenabled()


def test_the_size_limit_counts_bytes_and_binds_writing_as_well_as_reading(monkeypatch):
    monkeypatch.setattr(json_writer, "MAX_BYTES", len(CLASSIFIER.encode()))
    tree = ft.from_json(CLASSIFIER)
    monkeypatch.setattr(json_writer, "MAX_BYTES", len(CLASSIFIER))
    with pytest.raises(ft.FormatError, match=r"^The document is over the limit"):
        ft.from_json(CLASSIFIER)
    with pytest.raises(ft.FormatError, match="over the limit"):
        ft.to_json(tree)


def test_arguments_of_the_wrong_type_are_named():
    with pytest.raises(ft.WrongTypeError, match="use load"):
        ft.from_json(GOLDEN)
    with pytest.raises(ft.WrongTypeError, match="Wrap it"):
        ft.to_json(A)


@pytest.mark.parametrize("read", fuzzing.READERS)
def test_damaged_documents_give_a_valid_tree_or_our_own_error(read):
    assert {fuzzing.outcome(read, seed) for seed in range(1500)} == {"accepted", "refused"}
