"""Configurations, priors and re-weighting."""

import pandas as pd

from registry.api.methods import HasLocation, command, data_frame, query
from registry.curation.reweighting import reweight
from registry.queries.configuration_odds import odds
from registry.queries.configurations import configurations
from registry.queries.counts import counts, prior
from registry.queries.coverage import coverage
from registry.queries.sensitivity import sensitivity


class PosteriorMethods(HasLocation):
    coverage = query(coverage)
    counts = query(counts)
    configurations = query(configurations)
    odds = query(odds)
    reweight = command(reweight)
    sensitivity = query(sensitivity)

    def prior(self, spec: str, candidates: int) -> pd.DataFrame:
        """What a prior gives to each count, and to one configuration of it. Reads no registry."""
        return data_frame(prior(spec, candidates))
