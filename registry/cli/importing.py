"""`import`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, BadParameter, Option

from registry.cli.commands import Call, command
from registry.model.choices import Model


@command(
    "registry import susie/*.EUR.rds --analysis eur --ancestry EUR --build GRCh38",
    name="import",
    brief="analysis action version? format? ancestry? loci variants signals sets flags |",
    after_refusal="Nothing was imported.",
)
def import_results(
    call: Call,
    files: Annotated[list[Path] | None, Argument(help="Files or folders of results.")] = None,
    analysis: Annotated[str | None, Option(help="The name to store the results under.")] = None,
    ancestry: Annotated[
        list[str] | None,
        Option(help="Whose samples were used: EUR; EUR,AFR for a joint fit; or unknown."),
    ] = None,
    split_by_ancestry: Annotated[
        bool,
        Option(
            "--split-by-ancestry",
            help="Take each file's ancestry from its name, and store an analysis for each.",
        ),
    ] = False,
    build: Annotated[str | None, Option(help="The genome build, such as GRCh38.")] = None,
    model: Annotated[
        Model | None,
        Option(
            case_sensitive=False,
            help="Whether the fit allowed exactly one causal variant per locus, or several.",
        ),
    ] = None,
    level: Annotated[
        list[str] | None,
        Option(
            metavar="FLOAT",
            help="The level of the reported sets, such as 0.95, or one for each column of sets.",
        ),
    ] = None,
    members_only: Annotated[
        bool,
        Option(
            "--members-only", help="The files leave out some of the variants that were analysed."
        ),
    ] = False,
    candidates: Annotated[
        int | None, Option(help="How many variants were analysed at each locus.")
    ] = None,
    prior: Annotated[
        str | None, Option(help="The prior that the fit used, such as counts:0=0.3,1=0.7.")
    ] = None,
    weights: Annotated[
        Path | None,
        Option(help="A table of the fit's prior weights, with the columns variant and weight."),
    ] = None,
    configuration_prior: Annotated[
        Path | None,
        Option(help="A table of the prior within each count: configuration and probability."),
    ] = None,
    study: Annotated[str | None, Option(help="The study.")] = None,
    trait: Annotated[str | None, Option(help="The trait.")] = None,
    n: Annotated[int | None, Option(help="The sample size.")] = None,
    method: Annotated[
        str | None, Option(help="The fine-mapping method, if the files do not show it.")
    ] = None,
    method_version: Annotated[str | None, Option(help="The version of the method.")] = None,
    ld_reference: Annotated[str | None, Option(help="The LD reference.")] = None,
    includes: Annotated[
        list[str] | None, Option(help="Other analyses whose samples are part of this one's.")
    ] = None,
    locus: Annotated[
        str | None, Option(help="The name of the locus, for a file that gives none.")
    ] = None,
    from_format: Annotated[
        str | None, Option("--from", help="The format, where the wrong one or none is recognised.")
    ] = None,
    columns: Annotated[
        list[str] | None,
        Option(
            "--column",
            metavar="ROLE=HEADER",
            help="Which column plays a role, by header or number, such as pip=PP or pos=3.",
        ),
    ] = None,
    skip_missing: Annotated[
        bool,
        Option(
            "--skip-missing",
            help="Leave out the rows of a table that have no PIP, and flag their loci.",
        ),
    ] = False,
    fill_down: Annotated[
        list[str] | None,
        Option(
            metavar="HEADER",
            help="Columns of a table whose empty cells repeat the cell above, such as Locus,CS.",
        ),
    ] = None,
    sheet: Annotated[str | None, Option(help="The sheet to read from a workbook.")] = None,
    object: Annotated[
        str | None, Option(help="The fit or data frame to take from an R file.")
    ] = None,
    variants: Annotated[
        Path | None,
        Option(help="The IDs of a fit's numbered variants, or coordinates for bare IDs."),
    ] = None,
    regions: Annotated[
        Path | None, Option(help="A BED file of regions that cuts a genome-wide table into loci.")
    ] = None,
    sumstats: Annotated[
        Path | None,
        Option(help="GWAS summary statistics that give rsID, alleles, beta, SE, P and frequency."),
    ] = None,
    chain: Annotated[
        Path | None, Option(help="A chain file that lifts the coordinates to the given build.")
    ] = None,
    manifest: Annotated[
        Path | None,
        Option(help="A table with a row for each group of files, and options as columns."),
    ] = None,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Check the files, and store nothing.")
    ] = False,
    append: Annotated[bool, Option("--append", help="Add new loci to the analysis.")] = False,
    update: Annotated[
        bool, Option("--update", help="Replace the loci given, add new ones, and keep the rest.")
    ] = False,
    replace: Annotated[
        bool, Option("--replace", help="Store these files in place of all the analysis's loci.")
    ] = False,
) -> Any:
    """Store results as an analysis, all or nothing. The format is recognised by content."""
    options = {name: value for name, value in locals().items() if name not in ("call", "files")}
    if not manifest and not (files and analysis):
        raise BadParameter("give FILES and --analysis, or --manifest.")
    from registry.services.curation.importing import import_results

    return import_results(call.db, files or [], **options)
