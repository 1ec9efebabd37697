"""`demo`: storing the simulated study through the ordinary import."""

from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pyarrow as pa

from registry.demo.fitting import MAX_EFFECTS, configuration_table, signal_table
from registry.demo.simulation import COHORTS, simulate
from registry.errors import ConflictError, NotFoundError
from registry.model.choices import File
from registry.output.text_formats import write_delimited
from registry.services.answers import Selection, service
from registry.services.comparing import compare
from registry.services.curation.importing import import_results
from registry.services.curation.reweighting import reweight
from registry.services.reports import report
from registry.store.opening import Location, open_registry, require_writable
from registry.store.versions import read_versions

# A file of its own, whatever $REGISTRY_DB says: simulated results must not land among real ones.
DEMO_LOCATION = "registry-demo.duckdb"
STUDY = "simulated demo"
JOINT = "joint"
ANCESTRY_FITS = [ancestry.lower() for ancestry in COHORTS]
MULTI_CAUSAL_LOCUS = "locus3"
ENUMERATED, REWEIGHTED = "eur_exact", "eur_sparse"
_SPARSE_PRIOR = "bernoulli:rho=0.002,max=3"
_LABELS: dict[str, Any] = {
    "study": STUDY,
    "trait": "simulated trait",
    "build": "GRCh38",
    "ld_reference": "true LD",
}


@service
def run_demo(location: Location, output: File | None) -> pa.Table:
    """Store the study, write its report to `output`, and return the rows of `compare`."""
    _refuse_real_registry(location)
    # The steps' notes are not passed on: the report itself says which samples are shared.
    _store_study(location)
    if output:
        report(Selection(location), JOINT, ANCESTRY_FITS, ENUMERATED, REWEIGHTED, output=output)
    return compare(Selection(location), JOINT, ANCESTRY_FITS).rows


def _store_study(location: Location) -> None:
    loci = simulate()
    fits = {ancestry.lower(): [ancestry] for ancestry in COHORTS} | {JOINT: list(COHORTS)}
    for name, ancestries in fits.items():
        _store(
            location,
            pa.concat_tables(signal_table(locus, ancestries) for locus in loci),
            analysis=name,
            ancestry=ancestries,
            n=sum(COHORTS[ancestry].n for ancestry in ancestries),
            method="single effects",
            prior=f"susie:L={MAX_EFFECTS}",
            includes=ANCESTRY_FITS if name == JOINT else None,
        )
    (locus,) = (locus for locus in loci if locus.name == MULTI_CAUSAL_LOCUS)
    _store(
        location,
        configuration_table(locus, locus.cohorts["EUR"]),
        analysis=ENUMERATED,
        ancestry="EUR",
        n=COHORTS["EUR"].n,
        method="enumeration",
        prior=f"uniform:min=0,max={MAX_EFFECTS}",
        includes="eur",
    )
    reweight(Selection(location), ENUMERATED, _SPARSE_PRIOR, REWEIGHTED, replace=True)


def _store(location: Location, table: pa.Table, **options: Any) -> None:
    with TemporaryDirectory() as folder:
        path = Path(folder, f"simulated.{options['analysis']}.tsv")
        with path.open("wb") as stream:
            write_delimited(table, stream, "\t")
        import_results(location, path, replace=True, **_LABELS, **options)


def _refuse_real_registry(location: Location) -> None:
    require_writable(location)
    with suppress(NotFoundError), open_registry(location) as database:
        # Earlier and withdrawn versions count too: the demo would become their successor.
        for version in read_versions(database):
            if version.labels["study"] != STUDY and not version.withdrawn:
                raise ConflictError(
                    f"{database.name} holds {version.name}, which is not the demo's, and simulated "
                    "results must not mix with real ones. Give --db a new file."
                )
