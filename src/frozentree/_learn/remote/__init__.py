"""Trees over a table that stays in DuckDB or Spark: it counts, and the engine here decides."""
