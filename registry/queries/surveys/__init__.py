"""Questions across many analyses: `overlaps`, `signals` and `summary`."""
