"""The rows whose way through a tree was decided by a category that it had not seen."""

from collections.abc import Mapping

import numpy as np

from frozentree._apply.routed_rows import arrays_of, reader_of
from frozentree._engine.jit.signatures import Flags, Ints
from frozentree._model.tree import Tree
from frozentree._table.raw_columns import RawColumn, as_coded, occurring


def decided_by_unseen(tree: Tree, columns: Mapping[str, RawColumn], stops: Ints) -> Flags:
    """Whether each row took a default, or went right at a split with a category new to the tree.

    These are the rows for which `Explanation.unseen` names a feature.
    """
    arrays = arrays_of(tree)
    decided: Flags = arrays.n_children[stops] > 0
    binary = np.flatnonzero((arrays.n_children > 0) & ~arrays.splits.is_multiway)
    for reader, feature in zip(reader_of(tree).cells, arrays.tested, strict=True):
        if not reader.categories:
            continue
        column, seen = as_coded(columns[reader.name]), {*reader.categories, None}
        is_new = np.array([reader.read(cell) not in seen for cell in occurring(column)])
        if is_new.any():
            is_right = np.zeros(len(arrays), dtype=bool)
            is_right[arrays.first_child[binary[arrays.splits.feature[binary] == feature]] + 1] = 1
            decided |= is_new[column.codes] & arrays.path_sums(is_right)[stops]
    return decided
