"""What a published table says of each member of a set: its names, alleles and marginal effect."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa

from registry.arrays import floats, integers, joined, nullable, with_columns
from registry.joins import aggregated, join, looked_up, ordered, stacked
from registry.maths.p_values import neg_log10_p_of_z, p_numbers, p_texts
from registry.model.catalogue import ANCESTRY_VALUES, names_of
from registry.model.member_columns import MEMBER_VALUES, PER_ANCESTRY
from registry.store.database import Database, Query
from registry.store.expressions import Expression, among, known_allele, of_results, result_of, rsid
from registry.store.schema import ancestry_variant, candidate, set_member, version
from registry.store.views import VIEWS

_CANDIDATE = ("result_id", "ordinal")


def with_member_values(database: Database, members: pa.Table) -> pa.Table:
    """`members` have `result_id`, `ordinal` and their analysis's `ancestry`. They gain the columns
    of `MEMBER_VALUES`, `unordered_alleles`, and such as `beta_EUR` where a joint fit gave any."""
    own = _for_members(database, members, candidate, _candidate_values)
    own = _with_p(own, pc.coalesce(own["z"], _ratio(own)))
    members = looked_up(
        members, own.select([*_CANDIDATE, *MEMBER_VALUES, "unordered_alleles"]), *_CANDIDATE
    )
    return _with_ancestries(database, members)


def _candidate_values(wanted: Expression) -> Query:
    # Effects are stored for `alt` even where it is not known which allele is the reference.
    other = sa.case((candidate.c.effect_allele == candidate.c.alt, candidate.c.ref))
    return sa.select(
        *candidate.c[(*_CANDIDATE, "chrom", "unordered_alleles", "effect_allele")],
        *candidate.c["z", "beta", "se", "neg_log10_p", "frequency"],
        *map(known_allele, ("ref", "alt")),
        rsid().label("rsid"),
        other.label("other_allele"),
    ).where(wanted)


def _ancestry_values(wanted: Expression) -> Query:
    view = VIEWS["all_ancestry_variants"]()
    assert isinstance(view, sa.Select)
    shown = view.selected_columns[("in_ancestry", "population", *names_of(ANCESTRY_VALUES))]
    keys = (*ancestry_variant.c[_CANDIDATE], version.c.ancestry)
    return view.with_only_columns(*keys, *shown).where(wanted).distinct()


def _for_members(
    database: Database, members: pa.Table, table: sa.Table, query: Callable[[Expression], Query]
) -> pa.Table:
    """The rows of `query` for at least these members. Most are in some stored set, which the
    database can find by itself; only the rest are listed."""
    ids = integers(members["result_id"].unique())
    stored = sa.select(result_of(set_member.c.set_id), set_member.c.ordinal)
    in_stored = sa.tuple_(*table.c[_CANDIDATE]).in_(stored.where(of_results(set_member, ids)))
    found = database.table(query(sa.and_(of_results(table, ids), in_stored)))
    rest = join(members.select(_CANDIDATE), found, *_CANDIDATE, how="left anti")
    if not len(rest):
        return found
    listed = among(table.c.ordinal, integers(rest["ordinal"]))
    more = database.table(query(sa.and_(of_results(table, integers(rest["result_id"])), listed)))
    return stacked([found, join(more, rest, *_CANDIDATE, how="left semi")])


def _ratio(values: pa.Table) -> pa.Array:
    se = floats(values["se"])
    return nullable(floats(values["beta"]) / np.where(se > 0, se, np.nan))


def _with_p(values: pa.Table, z: pa.Array) -> pa.Table:
    """The file's own P value, else that of z."""
    power = floats(values["neg_log10_p"])
    power = np.where(np.isnan(power), neg_log10_p_of_z(floats(z)), power)
    return with_columns(
        values, p=p_numbers(power), p_text=p_texts(power), neg_log10_p=nullable(power)
    )


def _with_ancestries(database: Database, members: pa.Table) -> pa.Table:
    ids = integers(members["result_id"].unique())
    joint = sa.select(ancestry_variant.c.result_id).where(of_results(ancestry_variant, ids))
    of_joint = members.filter(
        pc.is_in(members["result_id"], database.table(joint.distinct())["result_id"])
    )
    if not len(of_joint):
        return members
    keys = [*_CANDIDATE, "ancestry"]
    values = _for_members(database, of_joint, ancestry_variant, _ancestry_values)
    values = _with_suffixes(join(values, of_joint, *keys, how="left semi"))
    values = ordered(_with_p(values, _ratio(values)), "population", "suffix")
    for suffix in values["suffix"].unique().to_pylist():
        own = values.filter(pc.field("suffix") == suffix)
        given = {c: f"{c}_{suffix}" for c in PER_ANCESTRY if own[c].null_count < len(own)}
        members = looked_up(members, own.select([*keys, *given]).rename_columns(given), *keys)
    return members


def _with_suffixes(values: pa.Table) -> pa.Table:
    """`EUR`; `EUR_2` for the second population of a fit that has several of one ancestry."""
    name = pc.replace_substring_regex(values["in_ancestry"], r"[^\pL\pN]+", "_")
    values = with_columns(values, name=name.fill_null("population"))
    fit = ["result_id", "ancestry", "name"]
    counts = aggregated(values, fit, populations=("population", "count_distinct"))
    shared = pc.greater(looked_up(values.select(fit), counts, *fit)["populations"], 1)
    numbered = joined(values["name"], values["population"], separator="_")
    return with_columns(
        values, suffix=pc.if_else(pc.or_(shared, name.is_null()), numbered, values["name"])
    )
