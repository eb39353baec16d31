"""How long text, rules, importances and pictures take, and how that grows with the tree.

python -m tests.benchmarks.explaining [nodes ...]
"""

import sys

import frozentree as ft
from tests.benchmarks.storage import FEATURES, best_time, random_tree

JOBS = {
    "to_text": ft.to_text,
    "rules": ft.rules,
    "importances": ft.importances,
    "to_svg": ft.to_svg,
    "to_svg, whole": lambda tree: ft.to_svg(tree, max_depth=ft.depth(tree)),
    "to_dot": ft.to_dot,
}


def main(sizes):
    trees = [random_tree(size, regression=False) for size in sizes]
    print(f"{'seconds for nodes':<20}" + "".join(f"{size:>10,}" for size in sizes))
    for name, job in JOBS.items():
        print(f"{name:<20}" + "".join(f"{best_time(1, job, tree):>10.3f}" for tree in trees))
    row = [0.5] * len(FEATURES)
    times = (best_time(100, ft.explain, tree, row) for tree in trees)
    print(f"{'explain, one row':<20}" + "".join(f"{time:>10.6f}" for time in times))


if __name__ == "__main__":
    main([int(size) for size in sys.argv[1:]] or [10_000, 100_000])
