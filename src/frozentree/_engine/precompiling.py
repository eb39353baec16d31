"""Compiling every kernel ahead of time."""

from typing import Any

from frozentree._engine.criteria import (
    CLASS_CRITERIA,
    poisson,
    quantile,
    squared_error,
    user_impurity,
)
from frozentree._engine.jit import disk_cache, policy
from frozentree._engine.jit.dependencies import dependencies
from frozentree._engine.jit.policy import Kernel
from frozentree._engine.kernels import (
    constraints,
    cost_complexity,
    descent,
    measuring,
    subtree_raising,
    tree_shap,
)
from frozentree._engine.kernels.histogram_search import search_histograms
from frozentree._engine.kernels.splitting import advance
from frozentree._engine.kernels.structs import MULTIWAY, SUBSETS, THRESHOLD, SearchOptions
from frozentree._engine.optimal import chains, depth_two, middle_cut
from frozentree._engine.optimal.problem import STEPS_PER_CELL
from frozentree._engine.workspace import kernels_for, kernels_in
from frozentree._model.errors import FrozenTreeError
from frozentree._model.messages import listed


def precompile() -> None:
    """Compile all the kernels into the cache, so that no later process waits for them.

    Call it when building an image, or before starting workers. The cache is in `NUMBA_CACHE_DIR`
    if that is set, or else inside the package or, if that is read-only, in `~/.cache/frozentree`.
    """
    kernels = all_kernels()
    policy.load(kernels)
    if not all(disk_cache.has_any(dependencies(*kernel).name) for kernel in kernels):
        folders = listed(map(str, disk_cache.folders()))
        raise FrozenTreeError(
            f"The compiled kernels could not be stored in {folders}. "
            "Set NUMBA_CACHE_DIR to a folder that can be written."
        )


def all_kernels() -> list[Kernel]:
    functions: list[Any] = [
        advance,
        search_histograms,
        constraints.fit_isotonic,
        descent.link_nodes,
        descent.route,
        measuring.describe_splits,
        measuring.count_classes,
        measuring.sum_moments,
        cost_complexity.find_alphas,
        subtree_raising.raise_subtrees,
        chains.fill_chains,
        chains.restrict,
        depth_two.search_depth_two,
        middle_cut.find_middle,
        *STEPS_PER_CELL,
        tree_shap.add_shap_values,
    ]
    kernels = [*map(Kernel, functions)]
    kernels += [Kernel(measuring.class_losses, criterion) for criterion in CLASS_CRITERIA.values()]
    kernels += [Kernel(measuring.fit_leaves, criterion) for criterion in (poisson, quantile)]
    others: list[Any] = [poisson, quantile, user_impurity]
    search, kinds = SearchOptions(min_leaf=1, ratio_power=1), (THRESHOLD, MULTIWAY, SUBSETS)
    for criterion in *CLASS_CRITERIA.values(), squared_error, *others:
        for weighted in False, True:
            kernels += kernels_in(
                kernels_for(criterion, search, kinds, weighted, 3, monotonic=True)
            )
    return kernels
