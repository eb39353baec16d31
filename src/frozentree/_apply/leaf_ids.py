"""The number of the leaf that each row reaches."""

import numpy as np

from frozentree._apply.routed_rows import arrays_of, stops_in
from frozentree._engine.jit.signatures import Ints
from frozentree._model.tree import Tree, derived
from frozentree._table.containers import Data


def leaf_ids(tree: Tree, data: Data) -> Ints:
    """For each row, the position of its leaf in `leaves(tree)`, as in the SQL and ONNX exports.

    The defaults of multiway splits are numbered after the leaves, in the order of `walk`.

    >>> from frozentree import AtMost, BinarySplit, Leaf
    >>> tree = Tree(BinarySplit("age", AtMost(30), Leaf("no"), Leaf("yes")), ["age"])
    >>> leaf_ids(tree, [(41,), (25,)]).tolist()
    [1, 0]
    """
    return derived(tree, ids_by_node).take(stops_in(tree, data))


def ids_by_node(tree: Tree) -> Ints:
    """For each node of `arrays_of(tree)`, its id as a leaf, or its default's id, or else -1."""
    arrays = arrays_of(tree)
    is_split, in_order = arrays.n_children > 0, arrays.preorder().argsort()
    has_default = is_split & arrays.splits.is_multiway
    if arrays.nodes is not None:  # Only a tree that was made from nodes can lack a default.
        has_default[has_default] = [n.default is not None for n in arrays.nodes[has_default]]
    answers = np.append(in_order[~is_split[in_order]], in_order[has_default[in_order]])
    ids = np.full(len(arrays), -1, dtype=np.int64)
    ids[answers] = np.arange(len(answers))
    return ids
