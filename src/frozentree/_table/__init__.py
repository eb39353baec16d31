"""Rows, arrays and dataframes to typed columns.

A column takes two forms on its way from the user's container to the engine, which packs it:

1. `containers` finds it and `read_column` makes it a `RawColumn`: numbers, or cells with codes.
2. `typed_columns` makes that a `Column`, by `inference`, or refuses it, by `diagnostics`.

`roles` says which column is the target or the weights, `typed_table` puts them together, and
`review` looks over the whole.
"""
