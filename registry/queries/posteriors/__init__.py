"""Questions about joint posteriors and their priors."""
