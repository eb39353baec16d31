"""Kernels over arrays: scoring, split search, partitioning and routing."""
