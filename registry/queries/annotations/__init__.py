"""Annotations beside variants and signals, shortlists, enrichment and folds."""
