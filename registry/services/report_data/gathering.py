"""`report_data`: asking each command for its rows."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from registry.arrays import with_columns
from registry.errors import NotFoundError, RegistryError
from registry.joins import join, numbered, ordered, stacked
from registry.model.choices import Names, PipKind, Target
from registry.model.identity import BOTH_ORDERS
from registry.notes import collecting, note
from registry.phrases import command, option
from registry.queries import report_rows
from registry.queries.calibrating.calibration import discoveries, pip_calibration, set_calibration
from registry.queries.calibrating.truth import Truth, judged_by
from registry.queries.comparing.pairing import common_build, sides_of
from registry.queries.finding_sets import SetRequest, common_request
from registry.queries.genes import with_genes
from registry.queries.member_values import with_member_values
from registry.queries.pip_choice import PipChoice, choose_pips
from registry.queries.posteriors.configurations import top_configurations
from registry.queries.posteriors.counts import count_posteriors
from registry.queries.sample_sources import COMBINED_METHOD, combined_parents
from registry.queries.scope import Scope, flattened
from registry.queries.sets import check_support
from registry.queries.surveys.signal_groups import signal_groups
from registry.queries.surveys.summary import FIGURES, figures
from registry.queries.variant_matching import Keying
from registry.readers.files.source import TableInput
from registry.readers.side_files.genes import read_genes
from registry.reports.data import RESULT, Calibration, ReportData, Thinning
from registry.reports.rows import Row, lookup, with_constants
from registry.services.answers import Selection, service
from registry.services.report_data.annotations import named_annotations, with_annotations
from registry.services.report_data.loci import at_loci, find_loci, group_links, side
from registry.services.report_data.pairs import ComparedPair, compare_pairs, pip_kind
from registry.services.report_data.sets import compared_labels, lettered, shown_sets
from registry.store.versions import Version
from registry.thresholds import CALIBRATED_LEVELS, DEFAULT_LEVEL

_TOP_CONFIGURATIONS = 6
_FILTERS = ("locus", "ancestry", "trait", "study", "method", "release")
_PIP_NOTES = ("kept_pips", "no_kept_pips", "discarded_effects")


@service
def report_data(
    selection: Selection,
    /,
    *analyses: Names,
    level: float = DEFAULT_LEVEL,
    target: Target | None = None,
    shared_candidates: bool = False,
    pip: PipKind | None = None,
    truth: TableInput | None = None,
    max_points: int | None = None,
    whole_loci: int = 0,
) -> ReportData:
    """The first analysis against each other one.

    Low PIPs are thinned to about `max_points`, unless there are at most `whole_loci` loci.
    """
    if not flattened(analyses):
        raise RegistryError(f"Name the analyses to report on. {command('analyses')} lists them.")
    request = SetRequest(level, target)
    # First, so that a bad file is refused before a long query and holds no lock.
    genes = read_genes(Path(selection.genes)) if selection.genes else None
    causal = None if truth is None else Truth.read(truth)
    with selection.opened() as scope:
        versions = _versions(scope, analyses)
        annotations = named_annotations(scope, selection.annotations, versions)
        data = _gather(scope, versions, request, shared_candidates, pip, max_points, whole_loci)
        if genes or scope.has_stored_genes:
            shifts = None if data.shifts is None else with_genes(scope, data.shifts, genes)
            data = replace(data, sets=with_genes(scope, data.sets, genes), shifts=shifts)
        if annotations:
            data = with_annotations(scope, versions, data, annotations)
        if causal:
            data = _with_calibration(scope, versions, data, causal)
    return data


def _with_calibration(
    scope: Scope, versions: list[Version], data: ReportData, truth: Truth
) -> ReportData:
    judged, levels = judged_by(scope, versions, truth), sorted({*CALIBRATED_LEVELS, data.level})
    pips = PipChoice(kept="kept" in data.results["pip_kind"].to_pylist())
    calibration = Calibration(
        set_calibration(scope.database, judged, levels, data.options["target"]),
        pip_calibration(scope.database, judged, pips),
        discoveries(scope.database, judged, pips),
    )
    options = data.options | {"truth": truth.source.path.name}
    return replace(data, options=options, calibration=calibration)


def _versions(scope: Scope, analyses: Sequence[Names]) -> list[Version]:
    """A report's own command pins every version. While those are still in force, it gives the
    same report again, with the same names."""
    versions = scope.versions(*analyses)
    if all("@" in one.name for one in versions) and report_rows.all_in_force(scope, versions):
        return [replace(one, name=one.analysis) for one in versions]
    return versions


def _gather(
    scope: Scope,
    versions: list[Version],
    request: SetRequest,
    shared_candidates: bool,
    pip: PipKind | None,
    max_points: int | None,
    whole_loci: int,
) -> ReportData:
    if shared_candidates and len(versions) == 1:
        raise RegistryError(
            f"{option('shared_candidates', True)} needs a second analysis to share them with."
        )
    database, build = scope.database, common_build(versions)
    near = stacked(own.results for own in sides_of(scope, versions))
    if not pc.any(near["wanted"]).as_py():
        raise NotFoundError(f"None of these analyses has a result at {', '.join(scope.locus)}.")
    if request.target:
        check_support(database, near, request.target, refuse=True)
    # The sets that are counted are those that `signals` groups.
    counted = replace(common_request(request, versions, near), target=request.target)
    pips = choose_pips(near, pip=pip)

    with _without_repeated_notes():
        pairs = compare_pairs(scope, versions, near, request, shared_candidates, pips)
        groups = signal_groups(scope, versions, request)
    compared = [pair.comparison.rows for pair in pairs if pair.comparison]
    shifts = [pair.shifts for pair in pairs if pair.shifts is not None]
    links = [*compared, *shifts, group_links(groups)]
    results = _shown_results(near, links)
    results = with_columns(results, pip_kind=pips.kinds(results), chosen_pip_sum=pips.sums(results))
    loci, results = find_loci(results, links)
    summaries = _summaries(scope, versions, results, counted, pips)

    keying, signals = Keying.of(scope, results, build), lettered(groups, results)
    sets, members, summarised = shown_sets(
        keying, versions, counted, pairs, shared_candidates, signals, results
    )
    max_points = max_points if len(loci) > whole_loci else None
    thinning = report_rows.floor_and_step(database, results, pips, max_points)
    variants = report_rows.listed_variants(keying, results, pips, thinning, members["key"])
    variants = _identified(variants, results)
    described = ("variant_id", "variant", "rsid", "pos", "pip_tool", "pip_kept")
    members = lookup(members, variants, [*RESULT, "ordinal"], *described)
    if (compare := at_loci(compared, results)) is not None:
        compare = with_columns(compare, label=compared_labels(compare, sets))
    bins = [pair.bins for pair in pairs if pair.bins is not None]
    listing = pc.field("configuration_mass").is_valid()
    counting = results.filter(listing | (pc.field("default_target") == "conditional"))
    most_probable = partial(top_configurations, database, top=_TOP_CONFIGURATIONS, floor=0)
    return ReportData(
        options={name: getattr(scope, name) for name in _FILTERS}
        | {"genes": Path(scope.genes).name if scope.genes else None}
        | {"level": request.level, "target": request.target, "pip": pip}
        | {"shared_candidates": shared_candidates},
        build=build,
        analyses=_table(
            [_analysis(scope, v, versions, summaries, results, pairs) for v in versions]
        ),
        pairs=_table([pair.row() for pair in pairs]),
        loci=loci,
        results=results,
        signals=signals,
        sets=sets,
        summarised_sets=summarised,
        members=with_member_values(database, lookup(members, results, RESULT, "ancestry")),
        variants=variants,
        thinning=Thinning(*thinning) if thinning else None,
        compare=compare,
        shifts=at_loci(shifts, results),
        pip_bins=stacked(bins) if bins else None,
        counts=_of_each(counting, partial(count_posteriors, database)),
        configurations=_of_each(results.filter(listing), most_probable),
        sources=report_rows.source_files(database, versions),
    )


@contextmanager
def _without_repeated_notes() -> Iterator[None]:
    """Each command makes its own. The choice of PIPs has been noted for all the analyses, and a
    note on a joint fit and some of its parts gives way to one on more of them."""
    with collecting() as notes:
        yield
    joint_fits = [set(made.analyses) for made in notes if made.kind == "joint_fit"]
    for made in notes:
        covered = made.kind == "joint_fit" and any(set(made.analyses) < s for s in joint_fits)
        if made.kind not in _PIP_NOTES and not covered:
            note(made.kind, made.message, *made.analyses)


def _shown_results(near: pa.Table, links: list[pa.Table]) -> pa.Table:
    """The results that pass the filters, and any others that they were compared with."""
    results = with_columns(near, result_id=near["id"])
    linked = stacked(side(rows, letter) for rows in links for letter in "ab").drop_null()
    linked = lookup(results, with_constants(linked, linked=True), RESULT, "linked")["linked"]
    results = results.filter(pc.or_(results["wanted"], linked.is_valid()))
    # An analysis that calls the locus by another name is still summarised there.
    named = pc.is_in(results["analysis"], results["analysis"].filter(results["wanted"]))
    return with_columns(results, wanted=pc.or_(results["wanted"], pc.invert(named)))


def _summaries(
    scope: Scope, versions: list[Version], results: pa.Table, request: SetRequest, pips: PipChoice
) -> list[Row]:
    """The rows of `summary`. An analysis that has another name for the locus or the trait is
    summarised over the results that it was compared on."""
    with _without_repeated_notes():
        rows = figures(scope, versions, request, pip_kind(pips))
        for version in versions:
            own = results.filter((pc.field("analysis") == version.name) & pc.field("wanted"))
            if len(own) and version.name not in (row["analysis"] for row in rows):
                there = replace(scope, locus=tuple(own["locus"].unique().to_pylist()), trait=())
                rows += figures(there, [version], request, pip_kind(pips))
    return rows


def _identified(variants: pa.Table, results: pa.Table) -> pa.Table:
    """Give the rows their analysis and `locus_id`, and number the variants of each locus. A swapped
    SNV is the same variant, unless some result there holds both orders."""
    owners = results.select([*RESULT, "version_row", "locus_id"])
    variants = join(variants, owners, "result_id")
    variants = ordered(variants, "locus_id", "version_row", "result_id", "ordinal")
    site = ["locus_id", "key"]
    in_both_orders = variants.filter(pc.field("orientation") >= BOTH_ORDERS)
    told_apart = lookup(variants, in_both_orders, site, "orientation")["orientation"].is_valid()
    order = pc.if_else(told_apart, pc.bit_wise_and(variants["orientation"], 1), 0)
    variants = numbered(with_columns(variants, allele_order=order), "variant_id")
    variants = lookup(variants, variants, [*site, "allele_order"], "variant_id")
    return variants.drop_columns(["key", "orientation", "allele_order"])


def _analysis(
    scope: Scope,
    version: Version,
    versions: list[Version],
    summaries: list[Row],
    results: pa.Table,
    pairs: list[ComparedPair],
) -> Row:
    combined = sorted(f"{p.analysis}@{p.number}" for p in combined_parents(scope.database, version))
    parent = next((one.name for one in versions if one.id == version.parent_id), None)
    # A re-weighting of a combined analysis is still one.
    inherited = version.labels["method"] == COMBINED_METHOD and version.labels["includes"]
    against_first = (pair for pair in pairs if (pair.a, pair.b) == (versions[0], version))
    own = results.filter(pc.field("analysis") == version.name)
    return {
        **dict.fromkeys(FIGURES.names),
        **next((row for row in summaries if row["analysis"] == version.name), {}),
        **version.labels,
        "analysis": version.name,
        "version": version.number,
        "pinned": f"{version.analysis}@{version.number}",
        "parent": None if combined else parent,
        "combined_from": ", ".join(combined) or inherited or None,
        "differs": ",".join(sorted(w for pair in against_first for w in pair.differs)) or None,
        "discarded_effects": report_rows.discarded_effects(scope.database, own),
    }


def _of_each(results: pa.Table, query: Callable[[pa.Table], pa.Table]) -> pa.Table | None:
    """The rows of a query about one analysis's results, for each analysis among these."""
    if not len(results):
        return None
    tables = []
    for name in results["analysis"].unique().to_pylist():
        own = results.filter(pc.field("analysis") == name)
        loci = {(row["locus"], row["trait"]): row["locus_id"] for row in own.to_pylist()}
        rows = query(own)
        places = zip(rows["locus"].to_pylist(), rows["trait"].to_pylist(), strict=True)
        tables.append(with_columns(rows, locus_id=[loci[place] for place in places]))
    return stacked(tables)


def _table(rows: list[Row]) -> pa.Table:
    """With every column that any of the rows has."""
    names = dict.fromkeys(name for row in rows for name in row)
    return pa.table({name: [row.get(name) for row in rows] for name in names})
