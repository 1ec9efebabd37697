"""Questions across the whole registry."""

from registry.api.methods import HasLocation


class SurveyMethods(HasLocation):
    pass
