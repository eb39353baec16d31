"""Hypothesis strategies for tables, trees and rows. They shrink to small counterexamples."""

from frozentree.testing._cells import CELLS
from frozentree.testing._trees import rows, trees

__all__ = ["CELLS", "rows", "trees"]
