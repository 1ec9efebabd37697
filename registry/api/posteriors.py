"""Configurations, priors and re-weighting."""

from registry.api.methods import HasLocation


class PosteriorMethods(HasLocation):
    pass
