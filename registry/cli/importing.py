"""`import`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, BadParameter, Option

from registry.cli.commands import Call, command


@command(
    "registry import susie/*.EUR.rds --analysis eur --ancestry EUR --build GRCh38",
    name="import",
    brief="analysis action version format ancestry loci variants signals sets flags",
    after_refusal="Nothing was imported.",
)
def import_results(
    call: Call,
    files: Annotated[list[Path] | None, Argument(help="Files or folders of results.")] = None,
    analysis: Annotated[str | None, Option(help="The name to store them under.")] = None,
    ancestry: Annotated[
        str | None, Option(help="EUR; EUR,AFR for a joint fit; or unknown.")
    ] = None,
    build: Annotated[str | None, Option(help="The genome build, such as GRCh38.")] = None,
    model: Annotated[
        str | None, Option(metavar="single|multi", help="Exactly one causal variant, or several.")
    ] = None,
    prior: Annotated[str | None, Option(help="The prior, such as counts:0=0.3,1=0.7.")] = None,
    weights: Annotated[Path | None, Option(help="Prior weights: variant, weight.")] = None,
    configuration_prior: Annotated[
        Path | None, Option(help="The prior within each count: configuration, probability.")
    ] = None,
    study: Annotated[str | None, Option(help="The study.")] = None,
    trait: Annotated[str | None, Option(help="The trait.")] = None,
    n: Annotated[int | None, Option(help="The sample size.")] = None,
    method: Annotated[str | None, Option(help="The method, if the files do not show it.")] = None,
    method_version: Annotated[str | None, Option(help="Its version.")] = None,
    ld_reference: Annotated[str | None, Option(help="The LD reference.")] = None,
    includes: Annotated[str | None, Option(help="Analyses whose samples it includes: A,B.")] = None,
    locus: Annotated[str | None, Option(help="The locus, for a file that names none.")] = None,
    object: Annotated[str | None, Option(help="The fit to take from an R file.")] = None,
    candidates: Annotated[int | None, Option(help="How many variants were analysed.")] = None,
    from_format: Annotated[str | None, Option("--from", help="The format, if two fit.")] = None,
    columns: Annotated[
        list[str] | None, Option("--column", metavar="ROLE=HEADER", help="Such as pip=PP.")
    ] = None,
    variants: Annotated[
        Path | None, Option(help="IDs for a fit without names, or coordinates for bare IDs.")
    ] = None,
    chain: Annotated[Path | None, Option(help="A chain file that lifts to --build.")] = None,
    manifest: Annotated[Path | None, Option(help="A table of files and their options.")] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Check, and store nothing.")] = False,
    append: Annotated[bool, Option("--append", help="Add new loci to the analysis.")] = False,
    update: Annotated[
        bool, Option("--update", help="Replace the loci given, add new ones, and keep the rest.")
    ] = False,
    replace: Annotated[
        bool, Option("--replace", help="Store these files in place of all its loci.")
    ] = False,
) -> Any:
    """Store results as an analysis, all or nothing. The format is recognised by content."""
    options = {name: value for name, value in locals().items() if name not in ("call", "files")}
    if not manifest and not (files and analysis):
        raise BadParameter("give FILES and --analysis, or --manifest.")
    from registry.services.curation.importing import import_results

    return import_results(call.db, files or [], **options)
