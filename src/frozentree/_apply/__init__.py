"""A tree over a whole table: predict, evaluate, refit."""
