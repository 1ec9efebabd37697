"""`demo`: the simulated study, stored through the ordinary import or written as files."""

import io
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pyarrow as pa

from registry.demo.annotations import annotation_files
from registry.demo.fitting import MAX_EFFECTS, configuration_table, signal_table
from registry.demo.simulation import COHORTS, Locus, simulate
from registry.errors import ConflictError, NotFoundError, RegistryError
from registry.model.choices import File
from registry.output.files import check_output, replacing
from registry.output.text_formats import write_delimited
from registry.phrases import option
from registry.queries.annotations.stored import annotation_rows
from registry.queries.scope import Scope
from registry.services.answers import Selection, service
from registry.services.calibrating import calibrate
from registry.services.comparing import compare
from registry.services.curation.annotating import annotate
from registry.services.curation.combining import combine
from registry.services.curation.importing import import_results
from registry.services.curation.reweighting import reweight
from registry.services.reports import report
from registry.store.opening import Location, open_registry, require_writable
from registry.store.versions import read_versions
from registry.thresholds import DEFAULT_LEVEL

# A file of its own, whatever $REGISTRY_DB says: simulated results must not land among real ones.
DEMO_LOCATION = "registry-demo.duckdb"
STUDY = "simulated demo"
JOINT, COMBINED = "joint", "combined"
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


@dataclass(frozen=True)
class _Fit:
    analysis: str
    table: pa.Table
    description: str
    labels: dict[str, Any]


@service
def run_demo(location: Location, output: File | None) -> pa.Table:
    """Store the study, write its report to `output`, and return the rows of `compare`."""
    _refuse_real_registry(location)
    if output:
        check_output(Path(output).expanduser())
    # The steps' notes are not passed on: the report itself says which samples are shared.
    with TemporaryDirectory() as folder:
        for fit in _fits(loci := simulate()):
            path = Path(folder, f"simulated.{fit.analysis}.tsv")
            path.write_bytes(_as_text(fit.table))
            options = {**_LABELS, **fit.labels}
            import_results(location, path, analysis=fit.analysis, replace=True, **options)
        for name, file, content, _ in annotation_files(loci):
            (path := Path(folder, f"simulated.{file}")).write_bytes(content)
            annotate(location, path, name=name, build=_LABELS["build"], replace=True)
    reweight(Selection(location), ENUMERATED, _SPARSE_PRIOR, REWEIGHTED, replace=True)
    combine(Selection(location), ANCESTRY_FITS, as_=COMBINED, replace=True)
    if output:
        annotated = Selection(location, annotation="enhancers")
        report(annotated, JOINT, ANCESTRY_FITS, ENUMERATED, REWEIGHTED, output=output)
    return compare(Selection(location), JOINT, ANCESTRY_FITS).rows


@service
def calibrate_demo(location: Location) -> pa.Table:
    """The rows of `calibrate` for the stored study, whose causal variants are known."""
    with TemporaryDirectory() as folder:
        (truth := Path(folder, "causal.tsv")).write_bytes(_as_text(_causal(simulate())))
        fits = (*ANCESTRY_FITS, COMBINED, JOINT)
        return calibrate(Selection(location), fits, truth=truth, level=DEFAULT_LEVEL).rows


@service
def write_study(files: File) -> pa.Table:
    """Write the study into a folder as the tables that `import` reads, and list them."""
    folder, loci = Path(files).expanduser(), simulate()
    tables = {fit.analysis: (fit.table, fit.description) for fit in _fits(loci)}
    tables["causal"] = _causal(loci), "the variants that were simulated as causal"
    texts = {folder / f"{name}.tsv": _as_text(table) for name, (table, _) in tables.items()}
    listed = [(len(table), description) for table, description in tables.values()]
    for _, file, content, description in annotation_files(loci):
        texts[folder / file] = content
        listed.append((content.count(b"\n"), description))
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for path, text in texts.items():
            if path.exists() and path.read_bytes() != text:
                raise ConflictError(
                    f"{path} exists, and is not the demo's. Give {option('files')} a new folder."
                )
    except OSError as error:
        raise RegistryError(f"Cannot write into {folder}: {error.strerror}.") from None
    for path, text in texts.items():
        with replacing(path) as stream:
            stream.write(text)
    return pa.table(
        {
            "file": list(map(str, texts)),
            "rows": [rows for rows, _ in listed],
            "holds": [description for _, description in listed],
        }
    )


def _causal(loci: list[Locus]) -> pa.Table:
    return pa.Table.from_pylist(
        [
            {"locus": locus.name, "variant": locus.variants[index]}
            for locus in loci
            for index in locus.causal
        ]
    )


def _fits(loci: list[Locus]) -> Iterator[_Fit]:
    fits = {ancestry.lower(): [ancestry] for ancestry in COHORTS} | {JOINT: list(COHORTS)}
    for name, ancestries in fits.items():
        yield _Fit(
            name,
            pa.concat_tables(signal_table(locus, ancestries) for locus in loci),
            f"each signal's probabilities in {', '.join(ancestries)}",
            {
                "ancestry": ancestries,
                "n": sum(COHORTS[ancestry].n for ancestry in ancestries),
                "method": "single effects",
                "prior": f"susie:L={MAX_EFFECTS}",
                "includes": ANCESTRY_FITS if name == JOINT else None,
            },
        )
    (locus,) = (locus for locus in loci if locus.name == MULTI_CAUSAL_LOCUS)
    yield _Fit(
        ENUMERATED,
        configuration_table(locus, locus.cohorts["EUR"]),
        f"each configuration's Bayes factor at {locus.name} in EUR",
        {
            "ancestry": "EUR",
            "n": COHORTS["EUR"].n,
            "method": "enumeration",
            "prior": f"uniform:min=0,max={MAX_EFFECTS}",
            "includes": "eur",
        },
    )


def _as_text(table: pa.Table) -> bytes:
    write_delimited(table, stream := io.BytesIO(), "\t")
    return stream.getvalue()


def _refuse_real_registry(location: Location) -> None:
    require_writable(location)
    with suppress(NotFoundError), open_registry(location) as database:
        # Earlier and withdrawn versions count too: the demo would become their successor.
        stored = [one for one in read_versions(database) if not one.withdrawn]
        real = [one.name for one in stored if one.labels["study"] != STUDY]
        annotations = annotation_rows(database, Scope(database).annotations()).to_pylist()
        real += [a["annotation"] for a in annotations if not a["file"].startswith("simulated.")]
        if real:
            raise ConflictError(
                f"{database.name} holds {real[0]}, which is not the demo's, and simulated "
                "results must not mix with real ones. Give the demo a new file."
            )
