"""Rows, arrays and dataframes to typed columns."""
