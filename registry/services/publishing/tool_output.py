"""`pips` and `sets` when they write a file for another tool."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from registry.arrays import with_columns
from registry.errors import RegistryError, some_of
from registry.inputs import check_input
from registry.joins import join, numbered, ordered
from registry.model.choices import File, ToolFormat
from registry.notes import collecting, note
from registry.output.files import planned_output
from registry.output.tool_files import ToolFile, tool_file
from registry.phrases import option
from registry.queries.finding_sets import SetRequest
from registry.queries.listings import pip_rows
from registry.queries.pip_choice import PipChoice
from registry.queries.scope import Scope
from registry.queries.sets import keyed_members
from registry.readers.files.source import Source
from registry.readers.side_files.fasta import open_fasta
from registry.services.publishing.alleles import with_named_alleles, with_reference
from registry.services.publishing.flames import INDEX, write_flames
from registry.services.publishing.open_targets import check_open_targets, write_open_targets
from registry.services.publishing.tracks import write_track
from registry.store.versions import Version

_OF_SET = ("signal", "target", "level", "size", "probability")


@dataclass(frozen=True)
class ToolOutput:
    file: ToolFile
    fasta: Source | None

    @classmethod
    def of(
        cls, output: File | None, format: ToolFormat | None, fasta: File | None
    ) -> "ToolOutput | None":
        """Checked before any work. None if rows are asked for, and no file."""
        if output is None and format is None and fasta is None:
            return None
        file = tool_file(output, format)
        if file is None and output is not None:
            raise RegistryError(
                f"{option('output')} writes .vcf, .bed and .bedGraph here, or what "
                f"{option('format')} names. Save a table with the DataFrame's own methods."
            )
        if file is None or (fasta is not None and file.format in ("bed", "bedgraph")):
            raise RegistryError(
                f"{option('fasta')} gives the reference alleles of a VCF, or of sets for FLAMES or "
                "Open Targets. Leave it out here."
            )
        if file.format == "flames":
            return cls(file, _fasta(fasta))
        with planned_output(file.path):
            return cls(file, _fasta(fasta))

    def spare_genes(self, scope: Scope) -> None:
        """A BED file of genes is the one input whose name an output could have."""
        if scope.genes is not None and self.file.format == "bed":
            with planned_output(self.file.path):
                check_input(Path(scope.genes))


def _fasta(path: File | None) -> Source | None:
    return None if path is None else open_fasta(Path(path).expanduser())


def write_pips(
    scope: Scope,
    versions: Sequence[Version],
    results: pa.Table,
    choice: PipChoice,
    min_pip: float,
    to: ToolOutput,
) -> pa.Table:
    to.spare_genes(scope)
    # Its notes are about columns that these files do not have.
    with collecting():
        rows = pip_rows(scope.database, results, scope.region(versions), choice, min_pip)
    rows = with_columns(rows, value=choice.pips(rows))
    if to.file.format == "vcf":
        rows = _with_sets(rows, keyed_members(scope.database, results, SetRequest()))
    records = write_track(to.file, rows, versions, _one_build(versions), to.fasta)
    return _written(to.file.path, records, to)


def _with_sets(pips: pa.Table, members: pa.Table) -> pa.Table:
    """A row for each usable set that holds a variant, or one without a set."""
    keys = ["locus", "trait_key", "variant"]
    pips, members = (with_columns(t, trait_key=t["trait"].fill_null("")) for t in (pips, members))
    usable = members.filter(members["usable"]).select([*keys, *_OF_SET])
    return ordered(join(numbered(pips, "row"), usable, *keys, how="left outer"), "row", "signal")


def write_sets(
    scope: Scope,
    versions: Sequence[Version],
    results: pa.Table,
    request: SetRequest,
    to: ToolOutput,
) -> pa.Table:
    to.spare_genes(scope)
    names = results["analysis"].unique().to_pylist()
    versions = [version for version in versions if version.name in names]
    file, build = to.file, _one_build(versions)
    members = keyed_members(scope.database, results, request)
    members = with_columns(
        members,
        value=pc.coalesce(members["pip"], members["probability"]),
        posterior=pc.coalesce(members["probability"], members["pip"]),
    )
    if file.format not in ("flames", "open-targets"):
        return _written(file.path, write_track(file, members, versions, build, to.fasta), to)

    if not request.all_signals:
        why = f"are flagged as unusable ({option('all_signals', True)} keeps them)"
        members = _whole_sets(members, pc.field("usable"), why)
    members = _whole_sets(members, pc.field("value").is_valid(), "have members with no probability")
    if file.format == "open-targets":
        check_open_targets(members, build)
    if file.format == "flames" and not to.fasta:
        # FLAMES takes the two alleles in either order.
        members = with_named_alleles(members)
        members = with_columns(members, ref=members["first"], alt=members["second"])
    else:
        members = with_reference(members, build, to.fasta).rows
    why = "have members whose position or alleles are not known"
    members = _whole_sets(members, pc.field("ref").is_valid(), why)
    if not len(members):
        raise RegistryError("There is no credible set here to write.")
    if file.format == "flames":
        return _written(file.path / INDEX, write_flames(file.path, members, build), to)
    return _written(file.path, write_open_targets(file.path, scope.database, members, versions), to)


def _whole_sets(members: pa.Table, fit: pc.Expression, why: str) -> pa.Table:
    """The sets all of whose members are fit. A part of a set would pass for a smaller one."""
    if not len(unfit := members.filter(~fit)):
        return members
    sets, analyses = unfit["set"].unique(), unfit["analysis"].unique().to_pylist()
    loci = some_of(unfit["locus"].unique().to_pylist(), 3)
    problem = f"{len(sets):,} set(s) of {some_of(analyses)}, at {loci}, {why}"
    if not len(kept := members.filter(~pc.field("set").isin(sets))):
        raise RegistryError(f"{problem}, so there is nothing to write.")
    note("sets_left_out", f"{problem}, so they are left out.", *analyses)
    return kept


def _one_build(versions: Sequence[Version]) -> str | None:
    builds = {version.labels["build"] for version in versions} - {None}
    if len(builds) > 1:
        raise RegistryError(
            f"This file is on one build, but these results are on {' and '.join(sorted(builds))}. "
            "Name analyses of one build."
        )
    return next(iter(builds), None)


def _written(path: Path, records: int, to: ToolOutput) -> pa.Table:
    return pa.table({"file": [str(path)], "format": [to.file.format], "records": [records]})
