"""The rows of `analyses`, `loci` and `pips`."""

from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa

from registry.arrays import integers, sorted_by, with_columns
from registry.errors import RegistryError, some_of
from registry.model.catalogue import VARIANT_STATISTICS, names_of
from registry.notes import note
from registry.phrases import command, option
from registry.queries.pip_choice import PipChoice
from registry.queries.scope import Region
from registry.store.database import Database
from registry.store.expressions import among, known_allele, of_results, rsid, variant_name
from registry.store.schema import candidate, stored_set, version
from registry.store.versions import Version
from registry.store.views import analyses_view, labelled

_LOCUS_COLUMNS = (
    *("analysis", "locus", "trait", "chrom", "start_pos", "end_pos", "status", "candidates"),
    *("listed", "members_only", "sets", "default_target", "pip_sum", "pip_kind"),
    *("pip_definition", "prior", "flags"),
)


def analysis_rows(database: Database, versions: Sequence[Version], results: pa.Table) -> pa.Table:
    """The labels of each version that has any of these results, and how much it has."""
    ids = pa.array([listed.id for listed in versions], pa.int64())
    query = labelled(analyses_view, every_version=True).add_columns(version.c.id)
    labels = database.table(query.where(among(version.c.id, ids.to_pylist())))
    totals = results.group_by("version_row").aggregate([("id", "count"), ("listed", "sum")])
    totals = totals.sort_by("version_row")
    labels = labels.take(pc.index_in(ids.take(totals["version_row"]), labels["id"]))
    return with_columns(
        labels.drop_columns("id"), loci=totals["id_count"], variants=totals["listed_sum"]
    )


def locus_rows(database: Database, results: pa.Table, choice: PipChoice) -> pa.Table:
    """`sets` counts a result's usable default 95% sets."""
    counts = database.table(
        sa.select(stored_set.c.result_id, sa.func.count().label("sets"))
        .where(of_results(stored_set, integers(results["id"])))
        .where(stored_set.c.is_default, stored_set.c.usable)
        .group_by(stored_set.c.result_id)
    )
    sets = counts["sets"].take(pc.index_in(results["id"], counts["result_id"]))
    return with_columns(
        results,
        sets=sets.cast(pa.int64()).fill_null(0),
        pip_sum=choice.sums(results),
        pip_kind=choice.kinds(results),
    ).select(_LOCUS_COLUMNS)


def pip_rows(
    database: Database, results: pa.Table, region: Region | None, choice: PipChoice, min_pip: float
) -> pa.Table:
    """Both PIPs of each variant whose chosen PIP reaches `min_pip`, by locus and position."""
    shown = [
        variant_name().label("variant"),
        rsid().label("rsid"),
        *candidate.c["pip", "pip_kept", "chrom", "pos"],
        *(known_allele(name).label(name) for name in ("ref", "alt")),
        *candidate.c[tuple(names_of(VARIANT_STATISTICS))],
    ]
    query = sa.select(*candidate.c["result_id", "ordinal", "unordered_alleles"], *shown).where(
        of_results(candidate, integers(results["id"])), choice.pip() >= min_pip
    )
    rows = database.table(query.where(region.holds(candidate)) if region else query)
    rows = sorted_by(rows, "result_id", "ordinal")
    loci = results.select(["analysis", "locus", "trait"])
    loci = loci.take(pc.index_in(rows["result_id"], results["id"]))
    note_unknown_alleles(with_columns(rows, analysis=loci["analysis"]))
    return with_columns(loci, **{column.name: rows[column.name] for column in shown})


def note_unknown_alleles(rows: pa.Table) -> None:
    """`rows` are of `candidate`, with `analysis`."""
    has_effect = (
        pc.field("z").is_valid() | pc.field("beta").is_valid() | pc.field("frequency").is_valid()
    )
    doubts = {
        "unknown_effect_allele": (
            has_effect & pc.field("effect_allele").is_null(),
            "The effect allele is not known for {}. Their z, beta and frequency are as the file "
            "wrote them, and may be for either allele.",
        ),
        "unknown_reference_allele": (
            pc.field("unordered_alleles"),
            "The reference allele is not known for {}. Their IDs may give the alleles in either "
            "order, so ref and alt are empty.",
        ),
    }
    rows = rows.select(["analysis", "z", "beta", "frequency", "effect_allele", "unordered_alleles"])
    for kind, (condition, text) in doubts.items():
        if len(doubtful := rows.filter(condition)):
            analyses = doubtful["analysis"].unique().to_pylist()
            which = f"{len(doubtful):,} of these rows (in {some_of(analyses)})"
            note(kind, text.format(which), *analyses)


def require_pips(results: pa.Table, choice: PipChoice | None = None) -> None:
    """Refuse an analysis whose files hold no PIPs, unless the choice gives it kept ones."""
    has_kept = results["pip_kept_sum"].null_count < len(results)
    has_pips = results["pip_definition"].null_count < len(results)
    if has_pips or (has_kept and choice and choice.kept):
        return
    if pc.any(pc.equal(results["status"], "ok")).as_py():
        name = results["analysis"][0].as_py()
        kept = f" {option('pip', 'kept')} takes PIPs from its signals." * bool(has_kept and choice)
        raise RegistryError(
            f"{name} has no PIPs: its files hold none. "
            f"{command('sets', name)} gives its sets, which can also be compared.{kept}"
        )


def checked_probability(parameter: str, value: float) -> float:
    if not 0 <= value <= 1:
        raise RegistryError(f"{option(parameter)} is {value:g}; expected 0 to 1.")
    return float(value)
