"""The Python interface."""

import pandas as pd

from registry.api.annotations import AnnotationsMethods
from registry.api.combining import CombiningMethods
from registry.api.comparing import ComparingMethods
from registry.api.frames import frame
from registry.api.importing import ImportingMethods
from registry.api.listing import ListingMethods
from registry.api.posteriors import PosteriorsMethods
from registry.api.publishing import PublishingMethods
from registry.api.reports import ReportsMethods
from registry.api.shifts import ShiftsMethods
from registry.api.sql import SqlMethods
from registry.api.stewardship import StewardshipMethods
from registry.api.surveys import SurveysMethods
from registry.errors import RegistryError
from registry.model.choices import File
from registry.services.arguments import checked_argument
from registry.store.opening import Location, resolve_location


class Registry(
    ImportingMethods,
    ListingMethods,
    SqlMethods,
    ComparingMethods,
    ShiftsMethods,
    SurveysMethods,
    AnnotationsMethods,
    ReportsMethods,
    PublishingMethods,
    PosteriorsMethods,
    CombiningMethods,
    StewardshipMethods,
):
    """A registry in a DuckDB file or on a server: by default $REGISTRY_DB, else registry.duckdb.

    Each method is the command of that name. It returns its rows as a DataFrame, and raises its
    notes as `RegistryWarning`. Between calls nothing is open or locked.

    Queries share these keywords. A list keeps what has any of its values.

        release: Answer from this release, and not from the current versions.
        locus: A locus name, a stored gene, or a region such as "chr1:1000-2000".
        ancestry: Only analyses of this ancestry: "EUR", or "EUR,AFR" for a joint fit.
        trait, study, method: Only results with this label.
        genes: A BED, GTF or GFF3 file. The rows gain `gene` and `gene_distance`, as they do
            without it once `annotate` has stored genes.

    Those that list variants or sets take `annotation`: the names of stored annotations, or
    conditions such as "cadd>=20". Each adds its value, or to a set its signal's probability on it.

    Those that use PIPs also take `pip`: "tool" for the tool's own, or "kept" for the PIP over its
    kept signals only. By default they use "kept" if a tool counts effects that it discarded, or
    if the tools define their PIPs differently. A warning says when that changes the answer.
    """

    def __init__(self, db: Location | None = None) -> None:
        self._db = resolve_location(checked_argument("db", db, Location | None))

    def demo(self, output: File | None = None, *, files: File | None = None) -> pd.DataFrame:
        """Store the simulated study in this registry, which must hold nothing else.

        Args:
            output: Also write its report to this file.
            files: Store nothing, and write the study into this folder as tables to import.

        Returns:
            The rows of `compare`, for the joint fit against each ancestry. With `files`, each
            `file`, its number of `rows` and what it `holds`.
        """
        from registry.demo.study import DEMO_LOCATION, run_demo, write_study

        if files is not None:
            if output is not None:
                raise RegistryError("With `files` there is no report, so leave `output` out.")
            return frame(write_study(files))
        if self._db == resolve_location(None) != DEMO_LOCATION:
            raise RegistryError(
                "The default registry is for real results. Give the demo a file of its own: "
                f"Registry('{DEMO_LOCATION}').demo()."
            )
        return frame(run_demo(self._db, output))
