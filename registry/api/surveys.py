"""Questions across the whole registry."""

from registry.api.methods import HasLocation, query
from registry.queries.summary import summary


class SurveyMethods(HasLocation):
    summary = query(summary)
