"""Hypothesis strategies for tables, trees and rows. They shrink to small counterexamples."""

from frozentree.testing._cells import CELLS
from frozentree.testing._tables import Table, hidden_tree_tables, separable_tables, tables
from frozentree.testing._trees import rows, trees

__all__ = ["CELLS", "Table", "hidden_tree_tables", "rows", "separable_tables", "tables", "trees"]
