"""The services on configurations and priors."""

from registry.queries.posteriors.configurations import configurations as _configurations
from registry.queries.posteriors.counts import counts as _counts
from registry.queries.posteriors.counts import prior as _prior
from registry.queries.posteriors.coverage import coverage as _coverage
from registry.queries.posteriors.odds import odds as _odds
from registry.queries.posteriors.sensitivity import sensitivity as _sensitivity
from registry.services.answers import reading, service

coverage = reading(_coverage)
counts = reading(_counts)
prior = service(_prior)
configurations = reading(_configurations)
odds = reading(_odds)
sensitivity = reading(_sensitivity)
