"""The default sets of many results at one level, with their members left in the database."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa

from registry.arrays import Integers, booleans, floats, integers, is_among, with_columns
from registry.joins import aggregated, first_per, looked_up
from registry.maths.credible_sets import Sets, set_flags
from registry.maths.ranking import needed_mass
from registry.model.result_tables import LOCUS_WIDE_SLOT, OWNERS, PIP_SLOT, SLOTS_PER_RESULT
from registry.queries.comparing.side_sets import is_repeat
from registry.queries.finding_sets import SetRequest, find_sets
from registry.queries.genome_stretches import genome_stretches
from registry.queries.scope import Span
from registry.queries.variant_matching import Keying, pip_vector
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

_VARIANTS_AT_ONCE = 2_000_000


@dataclass(frozen=True)
class StoredSets:
    keying: Keying
    results: pa.Table  # distinct, and sorted by id
    level: float
    # For a row of `result`: it is one of `results`. A long list of ids is slow to parse.
    condition: Expression | None

    @classmethod
    def of(
        cls, keying: Keying, results: pa.Table, level: float, condition: Expression | None = None
    ) -> "StoredSets":
        """Two versions of an analysis can hold one result, so `results` may repeat it."""
        return cls(keying, first_per(results, ["id"], "id"), level, condition)

    def in_stretches(self) -> Iterator["StoredSets"]:
        """Parts that share no variant, each small enough to join in memory."""
        for results in genome_stretches(self.keying, self.results, _VARIANTS_AT_ONCE):
            condition = self.condition
            if condition is not None and len(results) < len(self.results):
                spans = aggregated(
                    results, ["chrom"], start=("start_pos", "min"), end=("end_pos", "max")
                )
                condition &= sa.or_(*(Span(**row).meets_result() for row in spans.to_pylist()))
            yield replace(self, results=results, condition=condition)

    @cached_property
    def ids(self) -> Integers:
        return integers(self.results["id"])

    @cached_property
    def sets(self) -> pa.Table:
        """`set result signal target size lead flags repeat`, and for a signal's set the signal's
        `mass`, `proper_bf`, and how many variants it lists: `signal_listed`."""
        heads = self._found.sets
        sets = with_columns(
            heads.select(["signal", "target", "size", "lead"]),
            set=heads["id"],
            result=heads["result_id"],
            flags=set_flags(heads),
            repeat=is_repeat(heads),
        )
        columns = (signal.c.mass, signal.c.proper_bf, signal.c.listed.label("signal_listed"))
        signals = sa.select(signal.c.id.label("set"), *columns).where(self.owns(signal))
        return looked_up(sets, self.keying.database.table(signals), "set")

    @cached_property
    def wholly_ranked(self) -> Integers:
        """The signals, of results that list only set members, whose stored ranks hold them all."""
        ids, mass = integers(self.sets["set"]), floats(self.sets["mass"])
        short = booleans(self._of_result("members_only")) & (self.level <= RANKED_LEVEL)
        if (unsure := short & (mass >= needed_mass(RANKED_LEVEL))).any():
            last = sa.and_(set_member.c.set_id == signal.c.id, set_member.c.rank == signal.c.listed)
            query = sa.select(signal.c.id).where(self.owns(signal), self.owns(set_member), last)
            short &= ~unsure | is_among(ids, integers(self.keying.database.table(query)["id"]))
        return ids[short & ~np.isnan(mass)]

    @cached_property
    def partial_sets(self) -> Integers:
        """The sets with no signal that lists every candidate, though the candidates are known."""
        fewer = integers(self.sets["signal_listed"], 0) < integers(self._of_result("listed"))
        return integers(self.sets["set"])[fewer & ~booleans(self._of_result("members_only"))]

    def members(self, all_ranked: bool = False) -> sa.Subquery:
        """`set_id inside probability key orientation`. With `all_ranked`, a signal's rows run on
        past its set, and there `inside` is false."""
        ids, searched = integers(self.sets["set"]), self._searched_members
        of_signal = booleans(self.sets["mass"].is_valid())
        stored = ~is_among(ids, integers(searched["set_id"]))
        # The tools' own signals have the first slots, so these need not be listed.
        first_slots = set_member.c.set_id % SLOTS_PER_RESULT < LOCUS_WIDE_SLOT
        parts: list[sa.Select[Any]] = []
        if self.level <= RANKED_LEVEL:
            stored &= ids % SLOTS_PER_RESULT >= LOCUS_WIDE_SLOT
            chosen: Expression = first_slots | among(set_member.c.set_id, ids[stored])
        else:
            chosen = among(set_member.c.set_id, ids[stored & ~of_signal])
            parts.append(self._ranked_anew(ids[of_signal]))

        inside = sa.func.coalesce(set_member.c.mass_before, 0) < needed_mass(self.level)
        rows = sa.select(set_member.c.set_id, inside.label("inside"), set_member.c.probability)
        rows = rows.where(self.owns(set_member), chosen, sa.true() if all_ranked else inside)
        parts.append(self.keying.keyed(rows, set_member, set_member.c.set_id))
        if len(searched):
            listed = self.keying.with_keys(searched).select(["set_id", "key", "orientation"])
            columns = (sa.column(name, sa.BigInteger) for name in listed.column_names)
            values = [tuple(row.values()) for row in listed.to_pylist()]
            set_id, *variant = sa.values(*columns, name="searched").data(values).c
            parts.append(sa.select(set_id, sa.true(), real(None), *variant))
        return sa.union_all(*parts).subquery()

    def probabilities(self) -> sa.Subquery:
        """The signals' `set_id ordinal probability log_bf key orientation`."""
        rows = signal_probability
        columns = rows.c["ordinal", "probability", "log_bf"]
        query = sa.select(rows.c.signal_id.label("set_id"), *columns).where(self.owns(rows))
        parts = [self.keying.keyed(query, rows, rows.c.signal_id)]
        if (integers(self.sets["set"]) % SLOTS_PER_RESULT == PIP_SLOT).any():
            set_id = pip_vector(candidate.c.result_id)
            pips = self.candidates(set_id, *candidate.c["ordinal", "pip", "log_bf"])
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

    def owns(self, table: sa.Table) -> Expression:
        """As `of_results`, but as a join on the table's own key, which an index can serve however
        scattered the results are. Of signals' rows, only those with a stored set."""
        key, scale = OWNERS[table.name]
        if table is not signal_probability and are_ranges(self.ids):
            return of_results(table, self.ids)
        ids = self._result_ids if scale == 1 else self._set_ids
        return sa.and_(self._in_range(table), table.c[key].in_(sa.select(ids)))

    def _in_range(self, table: sa.Table) -> Expression:
        return in_range(table, self.ids[0], self.ids[-1]) if len(self.ids) else sa.false()

    @cached_property
    def _result_ids(self) -> sa.CTE:
        ours = of_results(result, self.ids) if self.condition is None else self.condition
        return sa.select(result.c.id).where(ours).cte()

    @cached_property
    def _set_ids(self) -> sa.CTE:
        ours = stored_set.c.result_id.in_(sa.select(self._result_ids))
        return sa.select(stored_set.c.id).where(self._in_range(stored_set), ours).cte()

    @cached_property
    def _found(self) -> Sets:
        return find_sets(self.keying.database, self.results, SetRequest(self.level), members=False)

    @property
    def _searched_members(self) -> pa.Table:
        """Those of `any` sets, which are stored for the default level only."""
        sets, members = self._found.sets, self._found.members
        searched = sets["id"].filter(pc.equal(sets["target"], "any"))
        return members.filter(pc.is_in(members["set_id"], searched))

    def _of_result(self, name: str) -> pa.ChunkedArray:
        return self.results[name].take(pc.index_in(self.sets["result"], self.results["id"]))

    def _ranked_anew(self, signal_ids: Integers) -> sa.Select[Any]:
        """Beyond the stored ranks: the rule of `shortest_prefixes` in SQL, since so many members
        cannot be sent to the database. A test holds the two equal."""
        rows = self.probabilities()
        before = sa.func.sum(rows.c.probability).over(
            partition_by=rows.c.set_id,
            order_by=(rows.c.probability.desc(), rows.c.ordinal),
            rows=(None, -1),
        )
        inside = sa.func.coalesce(before, 0) < needed_mass(self.level)
        ranked = sa.select(rows.c.set_id, inside.label("inside"))
        ranked = ranked.add_columns(*rows.c["probability", "key", "orientation"])
        found = ranked.where(rows.c.probability > 0, among(rows.c.set_id, signal_ids)).subquery()
        return sa.select(found).where(found.c.inside)
