"""Reports, figures and the demo."""

from registry.api.methods import HasLocation


class ReportMethods(HasLocation):
    pass
