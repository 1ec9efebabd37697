"""The Python interface."""

from registry.api.clusters import ClusterMethods
from registry.api.core import CoreMethods
from registry.api.posteriors import PosteriorMethods
from registry.api.reports import ReportMethods
from registry.api.stewardship import StewardshipMethods
from registry.api.surveys import SurveyMethods
from registry.store.opening import Location, resolve_location


class Registry(
    CoreMethods, PosteriorMethods, SurveyMethods, ReportMethods, StewardshipMethods, ClusterMethods
):
    """A registry in a DuckDB file or on a server: by default $REGISTRY_DB, else registry.duckdb.

    Each method is the command of that name, and returns its rows as a DataFrame. Between calls
    nothing is open or locked.
    """

    def __init__(self, db: Location | None = None) -> None:
        self._location = resolve_location(db)
