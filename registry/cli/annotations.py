"""Annotations, and the questions that they answer."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from registry.cli.commands import Call, command
from registry.cli.options import Analyses, Annotations, Level, Pip
from registry.thresholds import DEFAULT_LEVEL

_BRIEF = "annotation action version kind value_type entries build | file stored_by"


@command("registry annotate enhancers.bed --name enhancers --build GRCh38", brief=_BRIEF)
def annotate(
    call: Call,
    file: Annotated[
        Path,
        Argument(
            help="BED, narrowPeak, GTF, GFF3, VEP's output, a VCF with CSQ or ANN, or a table of "
            "variants or rsIDs."
        ),
    ],
    name: Annotated[str, Option(help="The annotation's name, and that of its column.")],
    build: Annotated[str, Option(help="The file's genome build, such as GRCh38.")],
    value: Annotated[
        str | None,
        Option(help="The column that holds the values. For BED: name, score, signal or none."),
    ] = None,
    as_genes: Annotated[
        bool, Option("--as-genes", help="Take the regions of a BED file for genes.")
    ] = False,
    complete: Annotated[
        bool,
        Option("--complete", help="Count a variant that the table does not list as not annotated."),
    ] = False,
    replace: Annotated[
        bool, Option("--replace", help="Store the file as the annotation's next version.")
    ] = False,
) -> Any:
    """Store regions, genes or values by variant, for every analysis of that build."""
    from registry.services.curation.annotating import annotate

    return annotate(
        call.db,
        file,
        name=name,
        build=build,
        value=value,
        as_genes=as_genes,
        complete=complete,
        replace=replace,
    )


@command("registry annotations", brief=_BRIEF)
def annotations(
    call: Call,
    names: Annotated[
        list[str] | None, Argument(help="Annotations; all of them if none is named.")
    ] = None,
    release: Annotated[str | None, Option(help="List those of this release.")] = None,
) -> Any:
    """List the stored annotations."""
    from registry.services.annotations import annotations
    from registry.services.answers import Selection

    return annotations(Selection(call.db, release), names or [])


@command(
    "registry shortlist eur afr joint --min-analyses 2 --annotation enhancers",
    brief="rank variant trait? analyses pip_* directions gene | rsid locus signal",
    selection=True,
)
def shortlist(
    call: Call,
    analyses: Analyses = None,
    min_pip: Annotated[
        float, Option(help="The PIP at which an analysis supports a variant.")
    ] = 0.1,
    min_analyses: Annotated[
        int, Option(help="Leave out variants that fewer analyses support.")
    ] = 1,
    annotation: Annotations = None,
    where: Annotated[
        list[str] | None,
        Option(
            metavar="NAME=VALUE",
            help="Only variants with this annotation, as in vep=missense_variant, enhancers or "
            "'cadd>=20'. Repeatable: all must hold.",
        ),
    ] = None,
    level: Level = DEFAULT_LEVEL,
    pip: Pip = None,
) -> Any:
    """List the variants to follow up, with what each analysis says of them.

    They are ranked by the number of analyses that support them, and then by their highest PIP.
    No probabilities are combined.
    """
    from registry.services.annotations import shortlist

    call.show_annotations([*(annotation or []), *(where or [])])
    return shortlist(
        call.selection,
        analyses or [],
        min_pip=min_pip,
        min_analyses=min_analyses,
        annotation=annotation,
        where=where,
        level=level,
        pip=pip,
    )


@command(
    "registry enrichment eur afr --annotation enhancers",
    brief="analysis annotation pip_class variants annotated share enrichment low high "
    "| loci unknown",
    selection=True,
)
def enrichment(
    call: Call,
    annotation: Annotated[
        list[str],
        Option(help="An annotation, or a condition such as vep=missense_variant. Repeatable."),
    ],
    analyses: Analyses = None,
    pip: Pip = None,
    seed: Annotated[int, Option(help="The seed for resampling loci.")] = 0,
) -> Any:
    """Show whether variants of high PIP are annotated more often than those of the lowest.

    low and high are the ends of a 95% interval, from resampling loci.
    """
    from registry.services.annotations import enrichment

    return enrichment(call.selection, analyses or [], annotation=annotation, pip=pip, seed=seed)
