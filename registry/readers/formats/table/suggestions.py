"""Columns that might play a role that no usual name fills, judged by their names and values.

Nothing is read on this evidence. It is shown to the user, and goes into the command to try.
"""

import re
from itertools import permutations
from math import isclose
from statistics import median

from registry.readers.columns.roles import VALUE_ROLES, build_in, plain
from registry.readers.formats.table.meaning import BARE_SIZE, LEAD, RESULT_ROLES, Meaning, named
from registry.readers.formats.table.sample import VARIANT_ID

Choice = dict[str, str]  # headers by role

_TOOLS = "finemap|susie|paintor|caviar|dap|abf|polyfun|carma|sparsepro"
_LIKE_PIP = rf"pip|(^|_)pp[aic]?(_|$)|post|prob|inclusion|causal|alpha|{_TOOLS}"
_NO_PIP = (
    r"cum|sum|total|min|prior|hoc|h[0-4]|pp_?[0-4](_|$)|coloc|pval|(^|_)p(_|$)|coverage|purity|beta|"
    r"effect|mean|(^|_)(sd|se|r2|ld|n|id|cs|set)$|(^|[_l0])a?bf$|freq|maf|rank|[5-9]\d|"
    r"group|cluster|locus|region|gene|^(s|c|set_)pip"
)
_OF_LEAD = f"{LEAD}|max"
_WITHIN_SIGNAL = r"cond|alpha|specific|signal|(^|_)cs_"
_OTHER_FRACTIONS = r"(^|_)(p|e?af|r2|ld|info|se|sd|v|var|r|b|or|z|fdr|q)(_|$)|frq"
_NO_VARIANT = r"(^|_)(n|num|number)(_|snp|var|$)|count|size|length|(^|_)gene(_|$)|symbol"
# 105,156 is a list of row numbers.
_FRACTION = r"-?(\d*\.\d+.*|0?,\d+|\d+,\d+[eE].*)"
# The PIPs of one signal add up to about 1. Among all the variants of a locus, most are tiny.
_ONE_SIGNAL = (0.9, 1.1)
_MAX_SIGNALS = 10
_TYPICAL_PIP = 0.01
_LIKELY_PIP = 0.5
_LIKE_SET = r"(^|_)(cs|set|credset|credible|cluster|component)(_|\d|$)|signal"
_NO_SET = (
    r"size|length|prob|pip|purity|(^|[_l0])bf|r2|coverage|(^|_)n(um)?_|lead|snps|variants|pos|type"
)
_LABEL = r"(?i)-?\d+(\.0)?|true|false|yes|no|[\w:.-]*[a-z_:.-]\d+([,;] ?\w+)*"


def pip_columns(meaning: Meaning, pattern: str = _LIKE_PIP) -> list[str]:
    """A lead's PIP is the row's own only where the rows are leads."""
    own = meaning.spare(pattern, None if rows_are_leads(meaning) else _OF_LEAD)
    return [
        header
        for header in own
        if (not named(header, _NO_PIP) or named(header, "(^|_)abf$"))
        and meaning.sample.holds_probabilities(header)
        and not (meaning.sample.share(header, "[01]") == 1 and not named(header, "pip|pp|prob"))
    ]


def rows_are_leads(meaning: Meaning) -> bool:
    if name := meaning.header("variant", "rsid"):
        return named(name, LEAD)
    headers = (one for one in meaning.table.headers if named(one, LEAD))
    leads = [one for one in headers if meaning.sample.holds(one, VARIANT_ID)]
    repeated = any(meaning.sample.count(one) < len(meaning.sample) for one in leads)
    return bool(leads) and not repeated and not id_columns(meaning)


def shows_fine_mapping(meaning: Meaning) -> bool:
    """Without it, lists of variants may as well be independent signals or LD proxies."""
    telling = f"{_LIKE_PIP}|(^|_)(cs|sets?)(_|\\d|$)|cred|members"
    return bool(meaning.header(*VALUE_ROLES, "set")) or any(
        named(header, telling) for header in meaning.table.headers
    )


def p_columns_like_pips(meaning: Meaning) -> list[str]:
    """Such as `P` or `p_causal`, where the values add up as PIPs do and P values do not."""
    sample = meaning.sample
    headers = meaning.spare("(^|_)p(_|$)", LEAD)
    headers += [] if "p" in meaning.chosen else meaning.headers_of("p")
    groups = sample.groups(meaning.headers_of(*RESULT_ROLES, "set"))

    def adds_up(header: str) -> bool:
        values = [value or 0 for value in sample.numbers(header)]
        total = median(sum(values[row] for row in rows) for rows in groups)
        highest = _MAX_SIGNALS if median(values) < _TYPICAL_PIP else _ONE_SIGNAL[1]
        return _ONE_SIGNAL[0] <= total <= highest

    return [
        header
        for header in headers
        if sample.holds_probabilities(header)
        and (named(header, "post|causal|incl") or adds_up(header))
    ]


def fraction_columns(meaning: Meaning) -> list[str]:
    return [
        header
        for header in pip_columns(meaning, "")
        if not (named(header, _OTHER_FRACTIONS) or _is_running_total(meaning, header))
    ]


def behaves_as_pips(meaning: Meaning, header: str) -> bool:
    """For a column whose name says nothing. Standard errors and minor allele frequencies lie
    between 0 and 1 too, but seldom pass a half or add up to 1."""
    values = [value or 0 for value in meaning.sample.numbers(header)]
    fits = max(values, default=0) > _LIKELY_PIP or _ONE_SIGNAL[0] <= sum(values) <= _ONE_SIGNAL[1]
    return fits and not _is_part_of_z(meaning, header)


def _is_part_of_z(meaning: Meaning, header: str) -> bool:
    """Whether it is one of three neighbours that are an effect, its standard error and z."""
    headers = meaning.table.headers
    at = headers.index(header)
    near = {one: meaning.sample.numbers(one) for one in headers[max(at - 2, 0) : at + 3]}
    return any(
        all(
            beta and se and z and se != 1 != z and isclose(beta / se, z, rel_tol=0.01)
            for beta, se, z in zip(*(near[one] for one in three), strict=True)
        )
        for three in permutations(near, 3)
        if header in three
    )


def _is_running_total(meaning: Meaning, header: str) -> bool:
    values = [value or 0 for value in meaning.sample.numbers(header)]
    rises = len(set(values)) > 3 and values == sorted(values)
    return rises and values[-2] >= _ONE_SIGNAL[0]


def pip_choices(meaning: Meaning, headers: list[str]) -> list[Choice]:
    """A marginal probability is preferred to one that may hold within a signal only."""

    def rank(header: str) -> int:
        ranks = (_WITHIN_SIGNAL, "marginal|overall|ovrl|either|^pip$", f"pip|inclusion|{_TOOLS}")
        return next(
            (n for n, words in zip((3, 0, 1), ranks, strict=True) if named(header, words)), 2
        )

    best = [header for header in headers if rank(header) == min(map(rank, headers))]
    if len(best) > 1 and rank(best[0]) == 1:
        # The PIPs of several tools or cohorts, side by side.
        sets = [_set_beside(meaning, header) for header in best]
        return [{"pip": ",".join(best)} | ({"set": ",".join(sets)} if all(sets) else {})]
    return [
        {"pip": header} | ({"set": own} if (own := _set_beside(meaning, header)) else {})
        for header in best
    ]


def set_columns(meaning: Meaning) -> list[str]:
    return [
        header
        for header in meaning.spare(_LIKE_SET, _NO_SET)
        if meaning.sample.share(header, _LABEL) == 1
        and not meaning.sample.holds(header, VARIANT_ID)
    ]


def _set_beside(meaning: Meaning, pip: str) -> str:
    """`susie_cs` for `susie_pip`."""
    own = set(plain(pip).split("_")) - {"pip", "pp", "prob", "marginal", "overall"}
    empty = [name for name in meaning.spare(_LIKE_SET, _NO_SET) if not meaning.sample.count(name)]
    fitting = [name for name in set_columns(meaning) + empty if own <= set(plain(name).split("_"))]
    fitting.sort(key=len)
    if len(fitting) > 1 and len(plain(fitting[0]).split("_")) < len(plain(fitting[1]).split("_")):
        del fitting[1:]
    return fitting[0] if own and len(fitting) == 1 and "set" not in meaning.chosen else ""


def id_columns(meaning: Meaning) -> list[str]:
    return [one for one in meaning.spare(unless=LEAD) if meaning.sample.holds(one, VARIANT_ID)]


def variant_choices(meaning: Meaning, headers: list[str]) -> list[Choice]:
    """An ID that spells the position and alleles is preferred, with an rsID as its alias."""
    sample = meaning.sample
    build = meaning.options.labels.build
    headers = [one for one in headers if build_in(one) in (None, build)] or headers
    most = max(map(sample.count, headers))
    # A lead variant's ID is repeated down its set. rsIDs are fewer because some are missing.
    placed = [one for one in headers if sample.count(one) == most and any(sample.positions_in(one))]
    rsids = [one for one in headers if sample.holds(one, r"rs\d+")]
    alias = {"rsid": max(rsids, key=sample.count)} if rsids and not meaning.header("rsid") else {}
    best = placed or [one for one in headers if sample.count(one) == most]
    # Columns that name the same places differ only in spelling, and the longest says the most.
    longest_first = sorted(best, key=lambda one: -len(sample.cells(one)[0] or "") if sample else 0)
    by_places = {
        tuple(sample.positions_in(one) if placed else sample.cells(one)): one
        for one in reversed(longest_first)
    }
    return [
        {"variant": one} | (alias if placed else {}) for one in best if one in by_places.values()
    ]


def naming_choices(meaning: Meaning) -> list[Choice]:
    """Ways to name the variants of a table in which no column is known to."""
    sample = meaning.sample
    if ids := id_columns(meaning) or [
        one for one in meaning.spare("snps|variants|members", "(^|_)n") if sample.count(one)
    ]:
        return variant_choices(meaning, ids)
    chroms = meaning.headers_of("chrom") or [
        one
        for one in meaning.spare("chr|contig|^1$") + meaning.spare()
        if sample.holds(one, r"(?i)chr\w+" + r"|\d\d?|X" * named(one, "chr|contig|^1$"))
    ]
    numbers = meaning.spare(r"pos|bp|start|end|^\d+$", LEAD)
    positions = meaning.headers_of("pos") or [one for one in numbers if sample.holds(one, r"\d\d+")]
    if chroms and positions:
        return [{"chrom": chroms[0], **one} for one in position_choices(meaning, positions)]
    worded = [one for one in meaning.spare(unless=LEAD) if sample.holds(one, ".*[A-Za-z].*")]
    names = meaning.spare("name|variable|snp|variant|marker|(^|_)id$", LEAD) or worded
    names = [one for one in names if not (sample.holds(one, _FRACTION) or named(one, _NO_VARIANT))]
    if names and not rows_are_leads(meaning):
        return variant_choices(meaning, names)
    if leads := [one for one in meaning.spare(LEAD) if sample.holds(one, r"[A-Za-z].*|\w+[:_].*")]:
        # A row for each set's lead. Unless their sizes are stated, the sets would seem to be 1.
        is_sized = meaning.header("set_size") or meaning.spare(BARE_SIZE)
        no_sets = {"set": ""} if meaning.header("set") and not is_sized else {}
        return [choice | no_sets for choice in variant_choices(meaning, leads)]
    counts_rows = meaning.is_numbered and sample.share("1", r"\d+") == 1
    is_unnamed = meaning.table.headers[0] == "" or (
        counts_rows and sample.count("1") == len(sample)
    )
    return [{"variant": "1"}] if is_unnamed else []


def position_choices(meaning: Meaning, headers: list[str]) -> list[Choice]:
    sample, build = meaning.sample, meaning.options.labels.build
    headers = [one for one in headers if build_in(one) in (None, build) or one.isdigit()] or headers
    headers = [one for one in headers if not disagrees_with_ids(meaning, one)] or headers
    headers = [one for one in headers if _is_inside_a_name(meaning, one)] or headers
    most = max(map(sample.count, headers))
    # A lead variant's position is repeated down its set; in a BED file, `start` counts from 0.
    headers = [one for one in headers if sample.count(one) >= 0.9 * most]
    starts = [a for a in headers for b in headers if _is_one_before(meaning, a, b)]
    return [{"pos": one} for one in headers if one not in starts]


def _is_inside_a_name(meaning: Meaning, pos: str) -> bool:
    """As in `LDL-1:2500_A_G-region3`. Not every file that looks like BED counts from 0."""
    sample = meaning.sample
    return any(
        all(
            place in re.findall(r"\w[:_](\d+)[:_][ACGT]+[:_/][ACGT]", name or "")
            for place, name in zip(sample.cells(pos), sample.cells(header), strict=True)
        )
        for header in meaning.spare(unless=LEAD)
    )


def _is_one_before(meaning: Meaning, start: str, end: str) -> bool:
    pairs = list(zip(meaning.sample.numbers(start), meaning.sample.numbers(end), strict=True))
    return sum(a is not None and a + 1 == b for a, b in pairs) > len(pairs) / 2


def disagrees_with_ids(meaning: Meaning, pos: str) -> bool:
    spelt = meaning.sample.positions_in(meaning.header("variant", "rsid") or "")
    pairs = zip(spelt, meaning.sample.numbers(pos), strict=True)
    return any(own is not None and given is not None and own != given for own, given in pairs)


def is_shared_by_variants(meaning: Meaning, pos: str) -> bool:
    """Whether it is the lead's position: different variants of a result mostly have the same."""
    name, keys = meaning.header("variant", "rsid"), meaning.headers_of(*RESULT_ROLES)
    variants, places = (len(meaning.sample.groups([*keys, one or pos])) for one in (name, pos))
    return places <= variants / 2 and variants > 2  # two may be the alleles of one site


def offered(meaning: Meaning, choices: list[Choice]) -> str:
    """A sentence, with a leading space, that shows the chosen columns; or nothing."""
    cells = (cell for choice in choices for role, cell in choice.items() if role != "set")
    headers = list(dict.fromkeys(name for cell in cells for name in cell.split(",") if name))
    return f" It could be {meaning.sample.shown(*headers[:4])}." if headers else ""
