"""Setting up, correcting, freezing, moving and checking a registry."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option, echo

from registry.cli.commands import Call, command
from registry.cli.options import Analyses
from registry.errors import RegistryError
from registry.model.choices import Role

Current = Annotated[list[str], Argument(help="Analyses, by name.")]
Reason = Annotated[str | None, Option(help="Why, for the history.")]
OneRelease = Annotated[str | None, Option(help="Only this release.")]
Fixed = Annotated[str | None, Option(hidden=True)]
_HISTORY = "analysis version action stored_by stored_at | reason changes releases loci current"


@command("registry init --db postgresql://keeper@db.example.org/finemap")
def init(call: Call) -> Any:
    """Make an empty registry, in a file or in an existing database of a server."""
    from registry.services.curation.upgrading import init

    return init(call.db)


@command("registry grant lab1 submitter")
def grant(
    call: Call,
    user: Annotated[str | None, Argument(help="A PostgreSQL user or group.")] = None,
    role: Annotated[Role | None, Argument(help="`none` takes the role away.")] = None,
) -> Any:
    """Give a server's user a role, and list everyone's."""
    from registry.services.curation.granting import grant

    return grant(call.db, user, role)


@command("registry upgrade --db consortium.duckdb")
def upgrade(call: Call) -> Any:
    """Migrate a registry to this software's schema. A file is first copied aside."""
    from registry.services.curation.upgrading import upgrade

    return upgrade(call.db)


@command("registry history eur", brief=_HISTORY)
def history(call: Call, analyses: Analyses = None) -> Any:
    """Show who did what and when, in UTC."""
    from registry.services.history import history

    return history(call.db, analyses or [])


@command('registry withdraw eur --reason "wrong LD panel"', brief=_HISTORY)
def withdraw(
    call: Call, analyses: Current, reason: Annotated[str, Option(help="Why, for the history.")]
) -> Any:
    """Take analyses out of current answers. Their versions stay readable."""
    from registry.services.curation.correcting import withdraw

    return withdraw(call.db, analyses, reason=reason)


@command("registry restore eur@1", brief=_HISTORY)
def restore(
    call: Call,
    analysis: Annotated[str, Argument(help="NAME@2, or NAME to undo a withdrawal.")],
    reason: Reason = None,
) -> Any:
    """Make an earlier version current again."""
    from registry.services.curation.correcting import restore

    return restore(call.db, analysis, reason=reason)


@command('registry relabel afr --ancestry AFR --reason "typed as ARF"', brief=_HISTORY)
def relabel(
    call: Call,
    analyses: Current,
    ancestry: Annotated[str | None, Option(help="EUR, or EUR,AFR for a joint fit.")] = None,
    study: Annotated[str | None, Option(help="The study.")] = None,
    trait: Annotated[str | None, Option(help="The trait, of results that name none.")] = None,
    n: Annotated[int | None, Option("--n", help="The sample size; 0 for unknown.")] = None,
    method: Annotated[str | None, Option(help="The method.")] = None,
    method_version: Annotated[str | None, Option(help="The method's version.")] = None,
    ld_reference: Annotated[str | None, Option(help="The LD reference.")] = None,
    includes: Annotated[str | None, Option(help="Analyses whose samples it includes: A,B.")] = None,
    build: Fixed = None,
    model: Fixed = None,
    prior: Fixed = None,
    reason: Reason = None,
) -> Any:
    """Correct labels, as a new version. An empty text makes a label unknown."""
    from registry.services.curation.correcting import relabel

    return relabel(
        call.db,
        analyses,
        ancestry=ancestry,
        study=study,
        trait=trait,
        n=n,
        method=method,
        method_version=method_version,
        ld_reference=ld_reference,
        includes=includes,
        build=build,
        model=model,
        prior=prior,
        reason=reason,
    )


@command("registry purge eur@1", brief=_HISTORY)
def purge(
    call: Call,
    analysis: Annotated[str, Argument(help="NAME@2, or NAME for all of a withdrawn analysis.")],
    reason: Reason = None,
) -> Any:
    """Delete versions for good, unless a release holds them."""
    from registry.services.curation.purging import purge

    return purge(call.db, analysis, reason=reason)


@command(
    "registry release freeze1",
    brief="release analyses stored_by stored_at description? content_digest digest",
)
def release(
    call: Call,
    name: Annotated[str | None, Argument(help="A new name. Without one, list them.")] = None,
    description: Annotated[str | None, Option(help="What the release is for.")] = None,
    analyses: Annotated[
        list[str] | None,
        Option("--analysis", help="Freeze only this one: NAME or NAME@2. Repeatable."),
    ] = None,
) -> Any:
    """Freeze the current versions under a name that any query takes as --release."""
    from registry.services.curation.releasing import release

    return release(call.db, name, description=description, analyses=analyses)


@command(
    "registry diff freeze1 freeze2",
    brief="analysis change locus size_a size_b differs | version_a version_b trait only_a only_b",
)
def diff(
    call: Call,
    a: Annotated[str, Argument(help="A release.")],
    b: Annotated[str | None, Argument(help="Another. Default: the current versions.")] = None,
) -> Any:
    """List the analyses added, removed and changed between releases, and the sets that moved."""
    from registry.services.history import diff

    return diff(call.db, a, b)


@command("registry export freeze1/ --release freeze1")
def export(
    call: Call,
    folder: Annotated[str, Argument(help="A new or empty folder.")],
    release: OneRelease = None,
) -> Any:
    """Write the registry, or one release, as Parquet files with a checksummed manifest."""
    from registry.services.curation.exporting import export

    return export(call.db, folder, release=release)


@command("registry copy offline.duckdb postgresql://lab1@db.example.org/finemap")
def copy(
    call: Call,
    source: Annotated[str, Argument(help="A file, a server's URL or an export.")],
    destination: Annotated[str, Argument(help="A file, a server's URL, or FOLDER/ for an export.")],
    release: OneRelease = None,
    analyses: Annotated[
        list[str] | None, Option("--analysis", help="Only this analysis. Repeatable.")
    ] = None,
) -> Any:
    """Copy or merge one registry into another, with history and releases, all or nothing."""
    from registry.services.curation.copying import copy

    return copy(call.db, source, destination, release=release, analyses=analyses)


@command("registry check --db freeze1/", brief="analysis locus table problem | row check")
def check(
    call: Call,
    limit: Annotated[int, Option(help="The most rows to list for each rule.")] = 1000,
    doubts: Annotated[
        bool, Option("--doubts", help="List the results that are whole, but may be wrong.")
    ] = False,
) -> Any:
    """Verify a registry or an export. On damage, list the rows and exit with 1."""
    from registry.services.check import check

    answer = check(call.db, limit=limit, doubts=doubts)
    if doubts:
        return answer
    if len(answer.rows) or call.format_name() != "table":
        call.show(answer.rows)
    if len(call.rows(answer)):
        raise RegistryError(f"The registry is damaged: {len(answer.rows):,} problem(s) listed.")
    echo("No damage found.", err=True)
    return None


@command("registry register freeze1/ --at s3://lab/freeze1 --db trino://host:8080/hive/freeze1")
def register(
    call: Call,
    folder: Annotated[Path, Argument(help="An export. Only its manifest is read here.")],
    at: Annotated[
        str | None, Option(metavar="URI", help="Where the cluster finds it. Default: that path.")
    ] = None,
    replace: Annotated[
        bool, Option("--replace", help="Take the place of the export registered there.")
    ] = False,
) -> Any:
    """Register an export's tables and views in a Trino catalog, for read-only queries."""
    from registry.services.curation.registering import register

    return register(call.db, folder, at=at, replace=replace)
