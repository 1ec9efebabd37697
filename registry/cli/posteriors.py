"""Configurations, priors and re-weighting."""
