"""Hypothesis strategies for tables, trees and rows. They shrink to small counterexamples."""

from frozentree.testing._cell_strategies import CELLS
from frozentree.testing._table_strategies import Table, hidden_tree_tables, separable_tables, tables
from frozentree.testing._tree_strategies import rows, trees

__all__ = ["CELLS", "Table", "hidden_tree_tables", "rows", "separable_tables", "tables", "trees"]
