"""The values, and what needs nothing else: cells, routing of one row, walking and rewriting."""
