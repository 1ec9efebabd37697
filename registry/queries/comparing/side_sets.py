"""The credible sets of one analysis, in the form in which they are compared."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa

from registry.arrays import Booleans, booleans, floats, integers, nullable, with_columns
from registry.joins import aggregated, first_per, join, looked_up, numbered, ordered, stacked
from registry.maths.credible_sets import set_flags
from registry.model.result_tables import RANKED_TARGETS
from registry.queries.comparing.pairing import Side
from registry.queries.finding_sets import SetRequest, find_sets
from registry.queries.variant_matching import pip_vector
from registry.store.database import Database
from registry.store.expressions import of_results
from registry.store.schema import signal
from registry.thresholds import MIN_PURITY, SUM_FLAG_TOLERANCE

_SHOWN = ("signal", "target", "level", "size", "coverage", "lead", "usable")
_MEMBER_COLUMNS = ("rank", "ordinal", "variant", "variant_key", "orientation", "pos", "probability")


def is_repeat(sets: pa.Table) -> Booleans:
    return booleans(pc.is_in(sets["discarded"], pa.array(["duplicate", "in_other_window"])))


@dataclass(frozen=True)
class SideSets:
    """`members` has `set` and _MEMBER_COLUMNS. `sets` has `set`, `result`, `trait`, `flags`,
    `discarded`, _SHOWN and these:

    is_signal   it has probabilities of its own, unlike a reported or locus-wide set
    locus_wide  it stands for all the signals of its locus
    pure        it is not known to be impure
    repeat      it is another set over again, in its result or in an overlapping window
    vector      the probabilities behind it: its signal's, else its result's PIPs
    mass        its signal's whole mass, and `listed` how many variants that has
    unplaced    what its signal gives to the null, or to variants that it does not list
    sets        how many sets it is the union of
    """

    side: Side
    sets: pa.Table
    members: pa.Table

    @classmethod
    def of(cls, database: Database, side: Side, request: SetRequest) -> "SideSets":
        found = find_sets(database, side.results, request)
        heads = found.sets
        is_signal = booleans(pc.is_in(heads["target"], pa.array(RANKED_TARGETS)))
        result = integers(heads["result_id"])
        sets = with_columns(
            heads.select([*_SHOWN, "discarded"]),
            set=heads["id"],
            result=result,
            flags=set_flags(heads),
            is_signal=is_signal,
            locus_wide=heads["signal"].is_null(),
            pure=~(floats(heads["purity"]) < MIN_PURITY)
            & ~booleans(pc.equal(heads["discarded"], "impure")),
            repeat=is_repeat(heads),
            vector=np.where(is_signal, integers(heads["id"]), pip_vector(result)),
            sets=np.ones(len(heads), np.int64),
        )
        masses = sa.select(signal.c.id.label("set"), signal.c.mass, signal.c.listed)
        sets = looked_up(sets, database.table(masses.where(of_results(signal, side.ids))), "set")
        traits = pa.table({"result": side.ids, "trait": side.results["trait"].fill_null("")})
        rest = 1 - floats(sets["mass"])
        sets = with_columns(
            looked_up(sets, traits, "result"),
            unplaced=nullable(np.where(rest <= SUM_FLAG_TOLERANCE, 0, rest)),
        )
        members = with_columns(found.members.select(_MEMBER_COLUMNS), set=found.members["set_id"])
        return cls(side, sets, members)

    @property
    def signals(self) -> pa.Table:
        return self.sets.filter(self.sets["is_signal"])

    def with_unions(self, unions: pa.Table, parts: pa.Table) -> "SideSets":
        """With more sets. `unions` has their new id as `union`, and their `result`; `parts` has a
        row for each `union` and each `set` that it is made of."""
        members = join(parts.select(["union", "set"]), self.members, "set")
        members = first_per(members, ["union", "variant"], "union", "rank", "-probability", "set")
        sizes = aggregated(members, ["union"], size=("rank", "count"), lead=("variant", "first"))
        totals = aggregated(
            looked_up(parts.select(["union", "set"]), self.sets, "set"),
            ["union"],
            **{name: (name, "min") for name in ("target", "trait", "signal", "coverage", "level")},
            sets=("set", "count"),
            with_level=("level", "count"),
            top_level=("level", "max"),
        )
        heads = looked_up(looked_up(unions, totals, "union"), sizes, "union")
        alone = pc.equal(heads["sets"], 1)
        one_level = pc.and_(
            pc.equal(heads["with_level"], heads["sets"]),
            pc.equal(heads["level"], heads["top_level"]),
        )
        heads = with_columns(
            heads.select(["result", "target", "trait", "lead", "sets"]),
            set=heads["union"],
            size=heads["size"].cast(pa.int32()),
            signal=pc.if_else(alone, heads["signal"], None),
            coverage=pc.if_else(alone, heads["coverage"], None),
            level=pc.if_else(one_level, heads["level"], None),
            vector=pip_vector(integers(heads["result"])),
            usable=pa.repeat(True, len(heads)),
            **{name: pa.repeat(False, len(heads)) for name in ("is_signal", "repeat")},
        )
        members = numbered(with_columns(members, set=members["union"]), "rank")
        return SideSets(
            self.side,
            ordered(stacked([self.sets, heads]), "set"),
            stacked([self.members, members.drop_columns("union")]),
        )
