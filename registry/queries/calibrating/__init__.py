"""Whether stated probabilities hold: against known truth, or against a larger sample."""
