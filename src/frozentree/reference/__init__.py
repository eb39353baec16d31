"""The learners and prunings as short recursive functions in exact arithmetic, written to be read.

They give the same trees as their namesakes in `frozentree`, by trying every split. That suits
tables of up to some hundreds of rows and a dozen categories. Rows are tuples of cells with the
target last, and are taken as they are: no text is parsed, and no column is left out as an
identifier.

Start at `grow`, in `top_down`. It rests on `candidates`, `impurity` and `examples`. Then `bounds`
has monotonic trees, `quinlan` has C4.5, `post_pruning` has the prunings, `brute_force` has the
optimal tree, and `from_rows` reads the rows and the options. `shap_definition` has SHAP values.

>>> cart([(1, "no"), (2, "no"), (4, "yes")]).root.condition
AtMost(threshold=3.0, missing=True)
"""

from frozentree.reference.brute_force import optimal_tree
from frozentree.reference.from_rows import c45, cart, id3, regression_tree
from frozentree.reference.post_pruning import (
    prune,
    prune_pessimistic,
    prune_reduced_error,
    pruning_path,
)
from frozentree.reference.shap_definition import shap_values
from frozentree.reference.top_down import grow as grow

__all__ = [
    "c45",
    "cart",
    "id3",
    "optimal_tree",
    "prune",
    "prune_pessimistic",
    "prune_reduced_error",
    "pruning_path",
    "regression_tree",
    "shap_values",
]
