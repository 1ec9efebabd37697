"""The default sets of many results at one level, with their members left in the database."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa

from registry import progress
from registry.arrays import (
    Booleans,
    Integers,
    booleans,
    floats,
    integers,
    is_among,
    nullable,
    places_in,
    sorted_by,
    with_columns,
)
from registry.maths.credible_sets import Sets, stands_at
from registry.maths.ranking import needed_mass
from registry.model.result_tables import (
    LOCUS_WIDE_SLOT,
    OWNERS,
    PIP_SLOT,
    RANKED_TARGETS,
    SLOTS_PER_RESULT,
)
from registry.queries.finding_sets import SetRequest, find_sets
from registry.queries.genome_stretches import genome_portions
from registry.queries.scope import Span
from registry.queries.variant_matching import Keying
from registry.store.expressions import (
    Expression,
    among,
    are_ranges,
    in_range,
    of_results,
    real,
    result_of,
)
from registry.store.schema import (
    candidate,
    result,
    set_member,
    signal,
    signal_probability,
    stored_set,
)
from registry.thresholds import DEFAULT_LEVEL, RANKED_LEVEL

_ROWS_PER_PORTION = 2_000_000
_HEAD = ("id", "result_id", "signal", "target", "level", "size", "stated_size", "lead")
_FLAGS = ("reached", "purity", "discarded")


@dataclass(frozen=True)
class SetPool:
    keying: Keying
    results: pa.Table  # distinct, and sorted by id
    level: float
    # For a row of `result`: it is one of `results`. A long list of ids is slow to parse.
    condition: Expression | None = None

    def in_portions(self) -> Iterator["SetPool"]:
        """Parts that share no variant, each small enough to join in memory."""
        portions = genome_portions(self.keying, self.results, _ROWS_PER_PORTION)
        if len(portions) == 1:
            yield self
            return
        for done, rows in enumerate(portions):
            progress.report("Joining", done, len(portions))
            own = self.results.take(rows)
            spans = own.group_by("chrom").aggregate([("start_pos", "min"), ("end_pos", "max")])
            regions = (
                Span(row["chrom"], row["start_pos_min"], row["end_pos_max"]).meets_result()
                for row in spans.to_pylist()
            )
            within = None if self.condition is None else sa.and_(self.condition, sa.or_(*regions))
            yield replace(self, results=own, condition=within)

    @cached_property
    def _result_ids(self) -> sa.CTE:
        own = self.condition
        if own is None:
            own = of_results(result, integers(self.results["id"]))
        return sa.select(result.c.id).where(own).cte()

    @cached_property
    def _set_ids(self) -> sa.CTE:
        own = stored_set.c.result_id.in_(sa.select(self._result_ids))
        return sa.select(stored_set.c.id).where(self._in_range(stored_set), own).cte()

    def _in_range(self, table: sa.Table) -> Expression:
        ids = integers(self.results["id"])
        return in_range(table, ids[0], ids[-1]) if len(ids) else sa.false()

    def owns(self, table: sa.Table) -> Expression:
        """As `of_results`, but as a join on the table's own key, which an index can serve however
        scattered the results are. Of signals' rows, only those with a stored set."""
        key, scale = OWNERS[table.name]
        if table is not signal_probability and are_ranges(own := integers(self.results["id"])):
            return of_results(table, own)
        ids = self._result_ids if scale == 1 else self._set_ids
        return sa.and_(self._in_range(table), table.c[key].in_(sa.select(ids)))

    @cached_property
    def sets(self) -> pa.Table:
        """A row for each set, sorted by id, with `listed` and `proper_bf` if it is a signal's.
        A signal's `size` is that at 0.95."""
        query = (
            sa.select(*(stored_set.c[name] for name in (*_HEAD, *_FLAGS)))
            .add_columns(signal.c.mass, signal.c.listed, signal.c.proper_bf)
            .outerjoin_from(
                stored_set, signal, sa.and_(signal.c.id == stored_set.c.id, self.owns(signal))
            )
            .where(self.owns(stored_set))
        )
        if not self._default_is("reported").any():
            query = query.where(stored_set.c.target != "reported")
        found = self.keying.database.table(query)
        owner = integers(found["result_id"])
        default = np.searchsorted(integers(self.results["id"]), owner)
        reported = booleans(pc.equal(found["target"], "reported"))
        keep = (reported == self._default_is("reported")[default]) & ~self._searched[default]
        keep[reported] &= stands_at(floats(found["level"])[reported], owner[reported], self.level)
        mass = floats(found["mass"])
        reached = np.where(
            np.isnan(mass), floats(found["reached"]), mass >= needed_mass(self.level)
        )
        found = with_columns(found, reached=nullable(reached, pa.bool_())).filter(keep)
        if self._searched.any():
            parts = [found, self._computed.sets.select([*_HEAD, *_FLAGS])]
            found = pa.concat_tables(parts, promote_options="permissive")
        return sorted_by(found, "id")

    def sizes(self) -> pa.Array:
        """Those of `sets` at the level."""
        if self.level == DEFAULT_LEVEL:
            return self.sets["size"]
        rows = self.members()
        query = sa.select(rows.c.set_id, sa.func.count().label("size")).group_by(rows.c.set_id)
        found = self.keying.database.table(query)
        return found["size"].take(pc.index_in(self.sets["id"], found["set_id"])).cast(pa.int32())

    @cached_property
    def wholly_ranked(self) -> Integers:
        """The signals, of results that list only set members, whose stored ranks hold them all."""
        ids, mass = integers(self.sets["id"]), floats(self.sets["mass"])
        rows = places_in(integers(self.sets["result_id"]), integers(self.results["id"]))
        short = booleans(self.results["members_only"])[rows] & (self.level <= RANKED_LEVEL)
        if (unsure := short & (mass >= needed_mass(RANKED_LEVEL))).any():
            last = sa.and_(set_member.c.set_id == signal.c.id, set_member.c.rank == signal.c.listed)
            query = sa.select(signal.c.id).where(self.owns(signal), self.owns(set_member), last)
            short &= ~unsure | is_among(ids, integers(self.keying.database.table(query)["id"]))
        return ids[short & ~np.isnan(mass)]

    def members(self, all_ranked: bool = False) -> sa.Subquery:
        """`set_id inside probability key orientation`. With `all_ranked`, a signal's rows run on
        past its set, and there `inside` is false."""
        inside = set_member.c.mass_before < needed_mass(self.level)

        def stored(flag: Expression, *conditions: Expression) -> sa.Select[Any]:
            rows = sa.select(set_member.c.set_id, flag.label("inside"), set_member.c.probability)
            keyed = self.keying.keyed(rows, set_member, set_member.c.set_id)
            return keyed.where(self.owns(set_member), *conditions)

        of_signal = set_member.c.set_id % SLOTS_PER_RESULT < LOCUS_WIDE_SLOT
        ranked = stored(inside, of_signal, sa.true() if all_ranked else inside)
        parts = [ranked if self.level <= RANKED_LEVEL else self._ranked_anew()]
        given = ~booleans(pc.is_in(self.sets["target"], pa.array(RANKED_TARGETS)))
        given &= ~booleans(pc.is_in(self.sets["id"], self._computed.sets["id"]))
        if given.any():
            ids = integers(self.sets["id"])[given]
            parts.append(stored(sa.true(), among(set_member.c.set_id, ids)))
        if len(found := self._computed.members):
            keys = self.keying.resolved(integers(found["variant_key"])).tolist()
            rows = zip(
                found["set_id"].to_pylist(), keys, found["orientation"].to_pylist(), strict=True
            )
            columns = (sa.column(name, sa.BigInteger) for name in ("set_id", "key", "orientation"))
            set_id, *variant = sa.values(*columns, name="searched").data(list(rows)).c
            parts.append(sa.select(set_id, sa.true(), real(None), *variant))
        return sa.union_all(*parts).subquery()

    def shares(self) -> sa.Subquery:
        """The signals' `set_id ordinal probability log_bf key orientation`."""
        rows = signal_probability
        columns = (rows.c[name] for name in ("ordinal", "probability", "log_bf"))
        own = sa.select(rows.c.signal_id.label("set_id"), *columns).where(self.owns(rows))
        parts = [self.keying.keyed(own, rows, rows.c.signal_id)]
        if (integers(self.sets["id"]) % SLOTS_PER_RESULT == PIP_SLOT).any():
            set_id = candidate.c.result_id * SLOTS_PER_RESULT + PIP_SLOT
            pips = self.candidates(set_id, candidate.c.ordinal, candidate.c.pip, candidate.c.log_bf)
            parts.append(pips.where(set_id.in_(sa.select(self._set_ids))))
        return sa.union_all(*parts).subquery()

    def candidates(self, *columns: Expression) -> sa.Select[Any]:
        query = sa.select(*columns).where(self.owns(candidate))
        return self.keying.keyed(query, candidate, candidate.c.result_id)

    def reachable_results(self) -> sa.CompoundSelect[int]:
        """The ids of the results, anywhere, whose sets may hold one of these sets' members.
        Only a column of keys is read, or on a server its index."""
        keys: Any = sa.select(self.members().c.key)
        if (links := self.keying.links) is not None:
            keys = sa.union(keys, sa.select(links.c.variant_key).where(links.c.target.in_(keys)))
        parts = [
            sa.select(result_of(set_member.c.set_id)).where(set_member.c.variant_key.in_(keys))
        ]
        if self.level != DEFAULT_LEVEL:
            # Members that are not stored can be any of a result's candidates.
            listing = sa.select(candidate.c.result_id).where(candidate.c.variant_key.in_(keys))
            searched = sa.select(stored_set.c.result_id).where(stored_set.c.target == "any")
            beyond = self.level > RANKED_LEVEL
            parts.append(listing if beyond else listing.where(candidate.c.result_id.in_(searched)))
        return sa.union_all(*parts)

    def _ranked_anew(self) -> sa.Select[Any]:
        """As `shortest_prefixes`, for levels beyond the stored ranks."""
        rows = self.shares()
        before = sa.func.sum(rows.c.probability).over(
            partition_by=rows.c.set_id,
            order_by=(rows.c.probability.desc(), rows.c.ordinal),
            rows=(None, -1),
        )
        inside = sa.func.coalesce(before, 0) < needed_mass(self.level)
        ranked = sa.select(rows.c.set_id, inside.label("inside"))
        ranked = ranked.add_columns(*rows.c["probability", "key", "orientation"])
        found = ranked.where(rows.c.probability > 0).subquery()
        return sa.select(found).where(found.c.inside)

    def _default_is(self, target: str) -> Booleans:
        return booleans(pc.equal(self.results["default_target"], target))

    @cached_property
    def _searched(self) -> Booleans:
        """The results whose locus-wide set must be searched for, as it is stored at 0.95 only."""
        return self._default_is("any") & (self.level != DEFAULT_LEVEL)

    @cached_property
    def _computed(self) -> Sets:
        results = self.results.filter(self._searched)
        return find_sets(self.keying.database, results, SetRequest(self.level))
