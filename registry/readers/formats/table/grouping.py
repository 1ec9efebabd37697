"""Whether the columns that were taken for locus, trait and analysis keep the results apart."""

from collections.abc import Iterable
from statistics import median

from registry.phrases import option
from registry.readers.formats.table.meaning import LEAD, RESULT_ROLES, Meaning, Problem, named
from registry.readers.formats.table.sample import VARIANT_ID, Sample
from registry.readers.formats.table.sets import NO_SET
from registry.readers.formats.table.suggestions import Choice, id_columns, set_columns

_WHOLE_NAMES = {
    "ancestry": r"^(genetic_)?(ancestry|population|pop|superpop|ethnicity)(_group|_id|_name)?$",
    "analysis": r"^(cohort|(fine_?map(ping)?_)?method|tool|study|dataset|tissue|cell_?type|"
    r"context|qtl_group|sex|analysis)(_id|_name)?$",
    "trait": r"^(disease|outcome|exposure|egene)(_id|_name)?$",
}
_TISSUE = "tissue|cell|context|qtl"
_ANNOTATIONS = (
    "intron|interge|exon|utr|upstream|downstream|ncrna|missense|synon|promot|splic|coding"
)
_LIKE_LOCUS = r"locus|loci|region|block|window|clump"
_LIKE_TRAIT = r"pheno|trait|gene|protein|probe|disease|outcome|exposure|cpg|assay|aptamer"
_NO_GROUP = (
    r"near|closest|chr|allele|_(ref|alt)$|dist|size|length|"
    r"pip|prob|r2|(^|_)(p|n|ld)(_|$)|pval|beta|type|severe"
)
# The PIPs of one signal's set add up to about 1. Beyond this, it is several sets with one label.
_MAX_SET_SUM = 1.5
_MERGED_SETS = "several sets have one label in one locus"
_SEVERAL_PIPS = "a variant has several PIPs in one locus"
_MAX_SET_SPAN = 10_000_000
# A column that cuts out whole signals, as an annotation would not, leaves this much in each part.
_MIN_SIGNAL_SUM = 0.8


def check_grouping(meaning: Meaning, thorough: bool) -> None:
    """Add the first doubt, as its remedy changes the others. Only `thorough` looks at every rule
    that the checks of all formats would enforce later, to find a remedy."""
    before = len(meaning.problems)
    for check in (_unread_labels, _doubtful_locus, _crowded_results):
        check(meaning, thorough)
        if len(meaning.problems) > before:
            return


def likely_loci(meaning: Meaning) -> list[str]:
    """By their names alone, the best first."""
    found = (meaning.spare(pattern, _NO_GROUP) for pattern in (_LIKE_LOCUS, LEAD, _LIKE_TRAIT))
    return list(dict.fromkeys(header for headers in found for header in headers))


def is_annotation(sample: Sample, header: str) -> bool:
    """Such as `intronic`, in a column called REGION. A name with a position in it is none."""
    return sample.holds(header, f"(?i).*({_ANNOTATIONS}).*") and not sample.holds(
        header, r".*\d{3}.*"
    )


def fit_for_locus(meaning: Meaning, header: str) -> bool:
    keys = [*meaning.headers_of("ancestry", "analysis", "trait"), header]
    return not is_annotation(meaning.sample, header) and not _spans_chromosomes(meaning, keys)


def _unread_labels(meaning: Meaning, thorough: bool) -> None:
    patterns = dict(_WHOLE_NAMES)
    by_tissue = any(named(one, _TISSUE) for one in meaning.headers_of("analysis"))
    if by_tissue and not meaning.header("trait", "locus"):
        # In a table of QTLs, the gene is what was measured rather than an annotation.
        patterns["trait"] += "|^gene(_id|_name|_symbol)?$"
    for role, pattern in patterns.items():
        for header in [] if role in meaning.options.columns else meaning.spare(pattern):
            if len(values := meaning.sample.all_values(header)) > 1 and not _follows(
                meaning, header
            ):
                choice = {role: ",".join([*meaning.headers_of(role), header])}
                relabelled = {"ancestry": None} if role == "ancestry" else {}
                meaning.problems.append(
                    Problem(
                        f"the column {header} has several values ({', '.join(values[:4])}), which "
                        f"would be stored as one fit. Keep them apart with "
                        f"{option('columns', choice)}, or give {option('columns', {role: ''})} if "
                        "it only describes the rows.",
                        [{"columns": choice, **relabelled}],
                    )
                )
                return


def _follows(meaning: Meaning, header: str) -> bool:
    """Whether it only repeats what the columns of analyses and traits say."""
    keys, sample = meaning.headers_of("ancestry", "analysis", "trait"), meaning.sample
    return sample.count(header) > 1 and sample.groups(keys) == sample.groups([*keys, header])


def _doubtful_locus(meaning: Meaning, thorough: bool) -> None:
    sample, locus = meaning.sample, meaning.header("locus")
    if meaning.options.regions:
        return
    if locus and "locus" not in meaning.chosen and is_annotation(meaning.sample, locus):
        cause = f"{sample.shown(locus)} was taken for the locus, but looks like an annotation."
    elif locus and "locus" not in meaning.chosen and meaning.spare("^alleles$"):
        cause = f"{sample.shown(locus)} was taken for the locus, but in Hail's tables it is a site."
    elif thorough and _spans_chromosomes(meaning, meaning.headers_of(*RESULT_ROLES)):
        if meaning.may_be_genome_wide and not _locus_columns(meaning):
            return
        taken = f"with {sample.shown(locus)} as the locus" if locus else "with no column of loci"
        cause = f"{taken}, one locus lies on several chromosomes."
    elif not (locus or meaning.options.locus or "locus" in meaning.chosen) and (
        unread := [one for one in _locus_columns(meaning, traits=False) if sample.count(one) > 1]
    ):
        cause = f"no column was taken for the locus, but {sample.shown(unread[0])} may be it."
    else:
        return
    choices = [{"locus": one} for one in _locus_columns(meaning)[:1]] or _last_resort(meaning)
    advice = "".join(f" Give {option('columns', choice)}." for choice in choices)
    meaning.refuse(cause + advice, *choices)


def _locus_columns(meaning: Meaning, traits: bool = True) -> list[str]:
    sample = meaning.sample
    # With no names to go by, a column whose values repeat, the coarsest first.
    unnamed = sorted(meaning.spare() if meaning.is_numbered and traits else [], key=sample.count)
    unnamed = [header for header in unnamed if sample.count(header) < len(sample)]
    return [
        header
        for header in likely_loci(meaning) + unnamed
        if None not in sample.cells(header)
        and (
            named(header, _LIKE_LOCUS)
            or (named(header, LEAD) and sample.holds(header, VARIANT_ID))
            or (traits and not _is_measure(meaning, header) and _keeps_signals(meaning, header))
        )
        and fit_for_locus(meaning, header)
    ]


def _last_resort(meaning: Meaning) -> list[Choice]:
    """Sets that are numbered through the whole table, or else no column of loci."""
    sets = meaning.headers_of("signal", "set") or set_columns(meaning)
    for header in sets[:1]:
        members = {cell and cell.lower() for cell in meaning.sample.cells(header)}
        if members.isdisjoint({None, *NO_SET}) and fit_for_locus(meaning, header):
            return [{"locus": header}]
    keys = meaning.headers_of("ancestry", "analysis", "trait")
    # A chromosome may hold several sets with one number, or several single-causal loci.
    apart = sets or meaning.options.labels.model == "single"
    return [] if apart and _spans_chromosomes(meaning, keys) else [{"locus": ""}]


def _crowded_results(meaning: Meaning, thorough: bool) -> None:
    if meaning.value != "pip" or meaning.has_lists:
        return
    signals = [*meaning.headers_of("set")[:1], *set_columns(meaning)] if thorough else []
    roles = dict.fromkeys(meaning.spare(_LIKE_TRAIT, _NO_GROUP), "trait")
    if thorough or meaning.header("set"):
        roles = dict.fromkeys(meaning.spare(LEAD, _NO_GROUP), "locus") | roles
    if thorough:
        roles = dict.fromkeys(id_columns(meaning), "variant") | roles
    keys = meaning.headers_of(*RESULT_ROLES)
    has_loci = meaning.header("locus", "trait") or meaning.options.locus or meaning.options.regions
    unplaced_sets = meaning.header("set") and not has_loci
    if not (roles or signals or unplaced_sets) or not (cause := _crowding(meaning, keys)):
        return
    if not thorough and _spans_chromosomes(meaning, keys):
        _doubtful_locus(meaning, thorough=True)
        return
    for header, role in (dict.fromkeys(signals, "signal") | roles).items():
        if role in meaning.chosen or _crowding(meaning, [*keys, header]):
            continue
        if role == "variant":
            choice = {role: header}
        elif role == "signal":
            choice = {role: header, "probability": meaning.headers["pip"][0], "pip": ""}
        elif cause == _SEVERAL_PIPS or _keeps_signals(meaning, header):
            choice = {role: ",".join([*meaning.headers_of(role), header])}
        else:
            continue
        text = f"{cause}, which {meaning.sample.shown(header)} tells apart."
        meaning.refuse(f"{text} Give {option('columns', choice)}.", choice)
        return
    if unplaced_sets and cause == _MERGED_SETS:
        advice = (
            "If it holds several loci, name their column with "
            f"{option('columns', {'locus': 'HEADER'})}, or give a BED file in {option('regions')}."
        )
        if _widest_set(meaning) > _MAX_SET_SPAN:
            meaning.refuse(f"a set is over {_MAX_SET_SPAN // 10**6} Mb wide. {advice}")
        else:
            meaning.notes.append(f"a set's PIPs sum to over {_MAX_SET_SUM}. {advice}")


def _widest_set(meaning: Meaning) -> float:
    sample, pos, label = meaning.sample, meaning.header("pos"), meaning.headers["set"][0]
    places = sample.numbers(pos) if pos else sample.positions_in(meaning.header("variant") or "")
    sets = sample.groups([*meaning.headers_of(*RESULT_ROLES), label])
    members = (rows for rows in sets if _is_set(sample.cells(label)[rows[0]]))
    known = ([place for row in rows if (place := places[row])] for rows in members)
    return max((max(own) - min(own) for own in known if own), default=0)


def _is_set(label: str | None) -> bool:
    return (label or "").lower() not in ("", "0", *NO_SET)


def _crowding(meaning: Meaning, keys: list[str]) -> str | None:
    """What shows that these columns leave the rows of several results together, if anything."""
    sample, pips = meaning.sample, meaning.sample.numbers(meaning.headers["pip"][0])
    name = meaning.header("variant", "rsid")
    naming = [name] if name else meaning.headers_of("chrom", "pos", "ref", "alt")
    for rows in sample.groups([*keys, *naming]):
        if len({pips[row] for row in rows}) > 1 and sample.cells(naming[0])[rows[0]]:
            return _SEVERAL_PIPS
    for header in meaning.headers_of("set")[:1]:
        for rows in sample.groups([*keys, header]):
            # A variant may be repeated, once for each of its rsIDs or genes.
            once = {tuple(sample.cells(one)[row] for one in naming): row for row in rows}
            if _is_set(sample.cells(header)[rows[0]]) and _sum(pips, once.values()) > _MAX_SET_SUM:
                return _MERGED_SETS
    return None


def _keeps_signals(meaning: Meaning, header: str) -> bool:
    if meaning.value != "pip" or not meaning.sample:
        return False
    pips = meaning.sample.numbers(meaning.headers["pip"][0])
    groups = meaning.sample.groups([*meaning.headers_of("ancestry", "analysis", "trait"), header])
    return median(_sum(pips, rows) for rows in groups) >= _MIN_SIGNAL_SUM


def _is_measure(meaning: Meaning, header: str) -> bool:
    return meaning.sample.holds(header, r"-?\d*[.,]\d+.*")


def _sum(pips: list[float | None], rows: Iterable[int]) -> float:
    return sum(pips[row] or 0 for row in rows)


def _spans_chromosomes(meaning: Meaning, keys: list[str]) -> bool:
    chroms = meaning.sample.chromosomes(meaning.header("chrom"), meaning.header("variant", "rsid"))
    return any(
        len({chroms[row] for row in rows} - {None}) > 1 for rows in meaning.sample.groups(keys)
    )
