"""Comparison reports and their figures, built on the query services."""
