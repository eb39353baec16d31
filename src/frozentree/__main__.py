"""A short demonstration: `python -m frozentree`."""

import tempfile
from pathlib import Path

import frozentree as ft
from frozentree.datasets import penguins


def main() -> None:
    """Grow a tree on three penguins in four, test it on the fourth, and save and reload it."""
    rows = penguins()
    training = [row for at, row in enumerate(rows) if at % 4]
    tree = ft.cart(training, max_leaves=6)
    print(f"A tree grown on {len(training)} penguins:\n\n{tree}\n")
    print(f"Held out: {ft.evaluate(tree, rows[::4])}")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "penguins.json")
        ft.save(tree, path)
        print(f"Saved in {path.stat().st_size:,} bytes. Reloaded equal: {ft.load(path) == tree}")


if __name__ == "__main__":
    main()
