"""Questions across the whole registry."""

from registry.api.methods import HasLocation, query
from registry.queries.overlaps import overlaps
from registry.queries.signals import signals
from registry.queries.summary import summary


class SurveyMethods(HasLocation):
    overlaps = query(overlaps)
    signals = query(signals)
    summary = query(summary)
