"""Tables to publish, and Bayes factors for coloc."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from registry.cli.commands import Call, command
from registry.cli.options import Analysis


@command("registry deposit zenodo --release paper", brief="file rows")
def deposit(
    call: Call,
    folder: Annotated[Path, Argument(help="A new or empty folder.")],
    release: Annotated[str, Option(help="The release to write.")],
) -> Any:
    """Write a release as flat tables to publish, with a README and checksums."""
    from registry.services.publishing.deposit import deposit

    return deposit(call.db, folder, release=release)


@command(
    "registry bayes-factors eur --locus locus02 -o eur.tsv", name="bayes-factors", selection=True
)
def bayes_factors(
    call: Call,
    analysis: Analysis,
    all_signals: Annotated[
        bool, Option("--all-signals", help="Include effects that the tool discarded.")
    ] = False,
) -> Any:
    """Give a locus's log Bayes factors for coloc, as signals by variants.

    They are natural logs against no effect, as coloc.bf_bf takes them.
    """
    from registry.services.publishing.bayes_factors import bayes_factors

    return bayes_factors(call.selection, analysis, all_signals=all_signals)
