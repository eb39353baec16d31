"""How long saving and loading take, and how that grows with the number of nodes.

python -m tests.benchmarks.storage [nodes ...]
"""

import random
import sys
import tempfile
from functools import partial
from pathlib import Path

import frozentree as ft
from tests.benchmarks.common import best_time

FEATURES = [f"x{at}" for at in range(20)]


def random_tree(size, regression):
    """A binary tree with stats on every node, joined at random from `size // 2 + 1` leaves."""
    rng = random.Random(0)

    def leaf():
        if regression:
            return ft.Leaf(mean := rng.random(), stats=ft.Moments(rng.randint(1, 9), mean, mean))
        label = rng.choice(["no", "yes"])
        return ft.Leaf(label, stats=ft.Counts({label: rng.randint(1, 9)}))

    def stats_of_both(one, two):
        if regression:
            return ft.Moments(one.weight + two.weight, rng.random(), rng.random())
        parts = one.per_class, two.per_class
        return ft.Counts({label: sum(p.get(label, 0) for p in parts) for label in ("no", "yes")})

    forest = [leaf() for _ in range(size // 2 + 1)]
    while len(forest) > 1:
        at = rng.randrange(len(forest) - 1)
        left, right = forest[at], forest.pop()
        test, stats = ft.AtMost(rng.random()), stats_of_both(left.stats, right.stats)
        forest[at] = ft.BinarySplit(rng.choice(FEATURES), test, left, right, stats=stats)
    return ft.Tree(forest[0], FEATURES)


def main(sizes):
    print(f"{'tree':<15}{'nodes':>10}{'MB':>8}{'save, s':>10}{'load, s':>10}")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "tree.json")
        for task in ("classification", "regression"):
            for size in sizes:
                tree, repeats = random_tree(size, task == "regression"), 3 if size < 10**6 else 1
                saving = best_time(partial(ft.save, tree, path), 0, repeats)
                loading = best_time(partial(ft.load, path), 0, repeats)
                megabytes = path.stat().st_size / 1e6
                print(f"{task:<15}{size:>10,}{megabytes:>8.1f}{saving:>10.3f}{loading:>10.3f}")


if __name__ == "__main__":
    main([int(size) for size in sys.argv[1:]] or [10_000, 100_000])
