"""Stored results that an import would now refuse or flag. They are whole, but may be wrong.

Each rule is the SQL form of a check in `registry.ingest`. Only its files can mend such a result.
"""

from collections.abc import Iterator
from dataclasses import replace

import sqlalchemy as sa

from registry.model.identity import HUMAN_BUILD, HUMAN_NUMBERS, ID_LIST, ROW_NUMBER, Kind
from registry.model.result_tables import (
    AGREEMENT_TOLERANCE,
    LOWEST_LEVEL,
    PIP_SLOT,
    SLOTS_PER_RESULT,
)
from registry.queries.auditing.integrity_rules import Rule
from registry.store.expressions import Expression, Matches, is_current, text
from registry.store.schema import (
    candidate,
    result,
    set_member,
    signal,
    signal_probability,
    stored_set,
    upload,
    version,
    version_upload,
)
from registry.thresholds import SUM_TOLERANCE

# The release that had none of these checks.
_UNCHECKED_SOFTWARE = "0.1.0"
_SPELLS_POSITION = r"^(chr)?([0-9][0-9]?|[xy]|mt?)[:_-][0-9]+([:_-][acgtnid*<].*)?$"
_AGAIN = "; import it again"
_HELD = version.join(version_upload, version_upload.c.version_id == version.c.id)


def doubt_rules() -> Iterator[Rule]:
    for family in (_places, _names, _agreement, _repeats, _uncounted):
        yield from family()


def _of_result(
    check: str, problem: str, broken: Expression, value: Expression | None = None
) -> Rule:
    """A rule for each result that has such candidates. The {} of `problem` is their number."""
    count = (sa.func.count() if value is None else value).label("number")
    rows = sa.select(candidate.c.result_id, count).where(broken).group_by(candidate.c.result_id)
    found = rows.correlate(None).subquery()
    source = result.join(found, found.c.result_id == result.c.id)
    return Rule(check, result, problem + _AGAIN, sa.true(), (found.c.number,), source)


def _only(rule: Rule, *conditions: Expression) -> Rule:
    return replace(rule, broken=sa.and_(*conditions))


def _unflagged(flag: str) -> Expression:
    return sa.func.strpos(sa.func.coalesce(result.c.flags, ""), flag) == 0


def _unchecked(*conditions: Expression) -> Expression:
    """The result was read by the older software, under these conditions on `version`."""
    uploads = (
        sa.select(upload.c.id)
        .select_from(_HELD.join(upload, upload.c.id == version_upload.c.upload_id))
        .where(upload.c.software_version == _UNCHECKED_SOFTWARE, *conditions)
    )
    return result.c.upload_id.in_(uploads)


def _places() -> Iterator[Rule]:
    chromosomes = sa.func.count(candidate.c.chrom.distinct())
    unplaced = candidate.c.result_id.in_(sa.select(result.c.id).where(result.c.chrom.is_(None)))
    rule = _of_result("chromosomes", "it lies on {} chromosomes", unplaced, chromosomes)
    yield _only(rule, rule.values[0] > 1)

    label = sa.func.lower(candidate.c.label)
    parts = sa.func.replace(sa.func.replace(label, "_", ":"), "-", ":")
    elsewhere = sa.func.ltrim(sa.func.split_part(parts, ":", 2), "0") != text(candidate.c.pos)
    problem = "{} of its IDs spell another position than the one that is stored"
    rule = _of_result("positions", problem, Matches(label, _SPELLS_POSITION) & elsewhere)
    # A chain file or a list of variants moves them on purpose.
    as_given = [sa.func.strpos(upload.c.options, key) == 0 for key in ("chain", "variants")]
    yield _only(rule, _unchecked(version.c.parent_id.is_(None), *as_given))

    other_species = ~Matches(sa.func.lower(version.c.build), HUMAN_BUILD)
    problem = "on this build, chromosome 23, 24 or 26 may have been stored as X, Y or MT" + _AGAIN
    renamed = result.c.chrom.in_(list(HUMAN_NUMBERS.values()))
    yield Rule("chromosomes", result, problem, renamed & _unchecked(other_species))


def _names() -> Iterator[Rule]:
    label, is_text = candidate.c.label, candidate.c.kind == int(Kind.TEXT)
    is_null = sa.func.lower(label) == "null"
    yield _of_result("variants", "{} of its variants is the row for no association", is_null)
    is_list = Matches(label, ID_LIST) & candidate.c.ref.is_(None)
    yield _of_result("variants", "{} of its variants are lists of IDs", is_list)
    problem = "its {} variants are row numbers, which match those of other fits"
    rule = _of_result("variants", problem, is_text & Matches(label, ROW_NUMBER))
    yield _only(rule, rule.values[0] == result.c.listed, _unflagged("row_numbers"))


def _agreement() -> Iterator[Rule]:
    shares, own = signal_probability.c, ~signal.c.derived
    above = sa.exists().where(
        signal.c.result_id == candidate.c.result_id,
        signal.c.is_default & own & (signal.c.target != "conditional"),
        shares.signal_id == signal.c.id,
        shares.ordinal == candidate.c.ordinal,
        shares.probability > AGREEMENT_TOLERANCE,
        shares.probability > candidate.c.pip + AGREEMENT_TOLERANCE,
    )
    rule = _of_result("signals", "{} of its PIPs are below a kept signal's probability", above)
    yield _only(rule, _unflagged("pip_omits_signal"))

    p_any, expected = stored_set.c.p_any, stored_set.c.expected_causal
    problem = "its p_any is {}, above its expected_causal of {}" + _AGAIN
    yield Rule("sets", stored_set, problem, p_any > expected + SUM_TOLERANCE, (p_any, expected))
    yield _short_reported_sets()


def _short_reported_sets() -> Rule:
    sets, shares = stored_set.alias(), signal_probability.c
    of_pips = signal.c.id % SLOTS_PER_RESULT == PIP_SLOT
    attached = sa.and_(
        signal.c.result_id == sets.c.result_id,
        ~signal.c.derived & (signal.c.is_default | (signal.c.target != "conditional")),
        ((signal.c.number == sets.c.signal) & ~of_pips)
        | ((signal.c.target == "single") & sets.c.level.is_not(None)),
    )
    inside = sa.func.sum(
        sa.func.coalesce(sa.case((of_pips, set_member.c.pip), else_=shares.probability), 0)
    )
    source = (
        sets.join(signal, attached)
        .join(set_member, set_member.c.set_id == sets.c.id)
        .outerjoin(
            signal_probability,
            (shares.signal_id == signal.c.id) & (shares.ordinal == set_member.c.ordinal),
        )
    )
    found = (
        sa.select(sets.c.id, inside.label("inside"), signal.c.mass)
        .select_from(source)
        .where(sets.c.target == "reported", sa.func.coalesce(sets.c.stated_size, 0) <= sets.c.size)
        .group_by(sets.c.id, signal.c.mass)
        .subquery()
    )
    level = sa.func.coalesce(stored_set.c.level, LOWEST_LEVEL)
    return Rule(
        "sets",
        stored_set,
        "the tool's set holds only {} of the probability of its signal" + _AGAIN,
        found.c.mass - found.c.inside > 1 - level + AGREEMENT_TOLERANCE,
        (found.c.inside,),
        stored_set.join(found, found.c.id == stored_set.c.id),
    )


def _repeats() -> Iterator[Rule]:
    """Sets with one lead, in one result or in two windows of a current version and trait."""
    lead = (candidate.c.result_id == result.c.id) & (candidate.c.ordinal == set_member.c.ordinal)
    source = (
        _HELD.join(result, result.c.upload_id == version_upload.c.upload_id)
        .join(stored_set, stored_set.c.result_id == result.c.id)
        .join(set_member, (set_member.c.set_id == stored_set.c.id) & (set_member.c.rank == 1))
        .join(candidate, lead)
    )
    effect = sa.func.abs(sa.func.coalesce(candidate.c.z, candidate.c.beta, 0))
    # Results that list all the same candidates are separate fits, and count as one window here.
    window = sa.case((result.c.members_only, result.c.id), else_=result.c.candidate_digest)

    def first(value: Expression, *keys: Expression) -> Expression:
        same = [version.c.id, set_member.c.variant_key, *keys]
        return sa.func.first_value(value).over(partition_by=same, order_by=stored_set.c.id)

    alike = stored_set.c["result_id", "level", "size", "span_bp"]
    twice = first(stored_set.c.id, *alike) != stored_set.c.id
    elsewhere = (first(window, result.c.trait, effect) != window) & stored_set.c.signal.is_not(None)
    found = (
        sa.select(stored_set.c.id, twice.label("twice"), elsewhere.label("elsewhere"))
        .select_from(source)
        .where(is_current(), stored_set.c.is_default, stored_set.c.usable)
        .subquery()
    )
    for repeated, other in ((found.c.twice, "its own"), (found.c.elsewhere, "an overlapping")):
        problem = f"it repeats a set of {other} locus, and both are counted{_AGAIN}"
        joined = stored_set.join(found, found.c.id == stored_set.c.id)
        yield Rule("repeats", stored_set, problem, repeated, source=joined)


def _uncounted() -> Iterator[Rule]:
    """A repeat whose other window has since been corrected, and no longer has the signal."""
    source = (
        _HELD.join(result, result.c.upload_id == version_upload.c.upload_id)
        .join(stored_set, stored_set.c.result_id == result.c.id)
        .join(set_member, set_member.c.set_id == stored_set.c.id)
    )
    is_repeat = stored_set.c.discarded == "in_other_window"
    with_repeats = sa.select(version.c.id).select_from(source).where(is_repeat, is_current())
    counted = sa.func.max(sa.case((stored_set.c.usable, 1), else_=0)).over(
        partition_by=[version.c.id, result.c.trait, set_member.c.variant_key]
    )
    found = (
        sa.select(stored_set.c.id, set_member.c.rank, counted.label("counted"))
        .select_from(source)
        .where(version.c.id.in_(with_repeats.correlate(None)), stored_set.c.is_default)
        .subquery()
    )
    problem = "it is left out as a repeat, but no other locus has its lead any more" + _AGAIN
    alone = is_repeat & (found.c.rank == 1) & (found.c.counted == 0)
    yield Rule(
        "repeats",
        stored_set,
        problem,
        alone,
        source=stored_set.join(found, found.c.id == stored_set.c.id),
    )
