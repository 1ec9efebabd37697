"""Configurations, priors and re-weighting."""

import pandas as pd

from registry.api.methods import HasLocation, data_frame, query
from registry.queries.configurations import configurations
from registry.queries.counts import counts, prior
from registry.queries.coverage import coverage


class PosteriorMethods(HasLocation):
    coverage = query(coverage)
    counts = query(counts)
    configurations = query(configurations)

    def prior(self, spec: str, candidates: int) -> pd.DataFrame:
        """What a prior gives to each count, and to one configuration of it. Reads no registry."""
        return data_frame(prior(spec, candidates))
