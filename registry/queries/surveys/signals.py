"""`signals`."""

from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa

from registry.arrays import (
    Booleans,
    Integers,
    at,
    best_rows,
    booleans,
    equal_pairs,
    first_where,
    floats,
    follow,
    group_sums,
    integers,
    nullable,
    take_known,
)
from registry.errors import RegistryError
from registry.model.choices import Names
from registry.model.identity import chromosome_ranks
from registry.queries.comparing.pairing import Pair, Side, common_build, sides_of
from registry.queries.comparing.shared_sums import layer_overlap
from registry.queries.finding_sets import SetRequest
from registry.queries.scope import Scope
from registry.queries.surveys.signal_groups import SignalGroups, group_signals
from registry.queries.variant_matching import Keying, Keys, matching_rows
from registry.store.expressions import among, of_results
from registry.store.schema import candidate, signal
from registry.thresholds import (
    COMPARED_DIGITS,
    DEFAULT_LEVEL,
    MIN_PURITY,
    MIN_SHARED_MASS,
    MIN_SIMILARITY,
)


def signals(
    scope: Scope,
    *analyses: Names,
    level: float = DEFAULT_LEVEL,
    min_similarity: float = MIN_SIMILARITY,
) -> pa.Table:
    """A row for each signal of these analyses, and for each analysis columns that end in its name.

    `status_...` is `found`, `not_found`, `not_analysed` (under half the signal's mass is on that
    analysis's candidates) or `not_listed` (it lists set members only, so that is unknown).
    `not_found` is no evidence of no effect: see the `z_...` and `frequency_...` of the lead there.
    """
    versions = scope.versions(*analyses)
    if len(versions) < 2:
        raise RegistryError("`signals` needs at least two analyses. `registry sets` lists one's.")
    build, sides = common_build(versions), sides_of(scope, versions)
    groups = group_signals(scope, sides, SetRequest(level), min_similarity)
    keying = Keying.of(scope, pa.concat_tables([side.results for side in sides]), build)
    rows = _Rows(scope, groups, keying)
    each = [rows.columns_of(index) for index in range(len(sides))]
    heads = groups.signals.take(rows.head)
    trait = np.where(booleans(groups.signals["trait"].is_valid()), groups.precedence, np.inf)
    table = pa.table(
        {
            "label": rows.labels,
            "locus": heads["locus"],
            "trait": groups.signals["trait"].take(best_rows(groups.group, rows.count, -trait)),
            "lead": heads["lead"],
            "lead_analysis": heads["analysis"],
            "n_found": sum(booleans(pc.equal(own["status"], "found")) * 1 for own in each),
            **{
                f"{name}_{side.version.name}": values
                for side, own in zip(sides, each, strict=True)
                for name, values in own.items()
            },
        }
    )
    wanted = group_sums(groups.group, booleans(groups.signals["wanted"]), rows.count) > 0
    places = {
        "chromosome": (chromosome_ranks(heads["chrom"]) - 1).astype(np.uint64),
        "pos": heads["pos"],
        "locus": heads["locus"],
        "label": rows.labels,
    }
    order = integers(pc.sort_indices(pa.table(places), [(name, "ascending") for name in places]))
    return table.take(order[wanted[order]])


@dataclass(frozen=True)
class _Rows:
    """Arrays here have an entry for each group of signals."""

    scope: Scope
    groups: SignalGroups
    keying: Keying

    @cached_property
    def count(self) -> int:
        return int(self.groups.group.max(initial=-1)) + 1

    @cached_property
    def head(self) -> Integers:
        """The signal that stands for the group."""
        return best_rows(self.groups.group, self.count, -self.groups.precedence)

    @cached_property
    def labels(self) -> pa.Array:
        """The lead, numbered from its second use."""
        leads = self.groups.signals["lead"].take(self.head).to_pylist()
        uses: Counter[str] = Counter()
        for row in np.argsort(self.groups.precedence[self.head]):
            uses[lead := leads[row]] += 1
            leads[row] = lead if uses[lead] == 1 else f"{lead}#{uses[lead]}"
        return pa.array(leads, pa.string())

    @cached_property
    def lead_keys(self) -> Integers:
        return self.keying.resolved(integers(self.groups.signals["variant_key"])[self.head])

    def columns_of(self, index: int) -> dict[str, pa.Array]:
        groups, side = self.groups, self.groups.sides[index]
        mine = np.flatnonzero(groups.side == index)
        own = follow(mine, best_rows(groups.group[mine], self.count, -groups.precedence[mine]))
        found = own >= 0
        # "Not found" says more than "not analysed", so each member of the group must allow it.
        mass = np.full(self.count, np.nan)
        np.fmin.at(mass, groups.group, groups.shared_mass[:, index])
        status = first_where(
            {
                "found": found,
                "not_listed": np.isnan(mass),
                "not_analysed": mass < MIN_SHARED_MASS,
                "not_found": ~found,
            }
        )
        result = np.where(
            found,
            follow(integers(groups.signals["result_row"]), own),
            groups.partner[self.head, index],
        )
        return {
            "status": status,
            **{
                name: take_known(groups.signals[name], own)
                for name in ("signal", "size", "lead", "flags")
            },
            "shared_mass": nullable(np.minimum(mass, 1)),
            **self._lead_statistics(side, result),
            **self._best_discarded(index, ~found & (result >= 0), result),
            "resembles": take_known(self.labels, np.where(found, -1, self._resembled(index))),
        }

    def _lead_statistics(self, side: Side, result: Integers) -> dict[str, pa.Array]:
        """In these results, for the alleles in the order in which the row shows its lead."""
        ids, names = follow(side.ids, result), ("pip", "z", "frequency")
        columns = (candidate.c[name] for name in ("variant_key", *names))
        rows = self.keying.candidates(side.ids, *columns).subquery()
        found = self.scope.database.table(sa.select(rows).where(among(rows.c.key, self.lead_keys)))
        shown = integers(self.groups.signals["orientation"])[self.head]
        stored = integers(found["orientation"])
        asked, hit = matching_rows(
            Keys(ids, self.lead_keys, shown),
            Keys(integers(found["result_id"]), integers(found["key"]), stored),
        )
        row = np.full(self.count, -1)
        row[asked] = hit
        pip, z, frequency = (at(floats(found[name]), row) for name in names)
        # An rsID shows no alleles, so there is no order to turn to.
        has_alleles = integers(self.groups.signals["variant_key"])[self.head] == self.lead_keys
        own_alleles = follow(integers(found["variant_key"]), row) == self.lead_keys
        turned = has_alleles & own_alleles & (follow(stored, row) % 2 != shown % 2)
        return {
            "pip": nullable(pip),
            "z": nullable(np.where(turned, -z, z)),
            "frequency": nullable(np.where(turned, 1 - frequency, frequency)),
        }

    def _best_discarded(self, index: int, asked: Booleans, result: Integers) -> dict[str, pa.Array]:
        """Of the effects there that are no signals, the one most like the group's head."""
        groups, side = self.groups, self.groups.sides[index]
        impure = signal.c.purity < MIN_PURITY
        reason = sa.func.coalesce(signal.c.discarded, "low_purity").label("reason")
        effects = self.scope.database.table(
            sa.select(signal.c.id, signal.c.result_id, signal.c.number, reason)
            .where(of_results(signal, side.ids[result[asked]]))
            .where(sa.or_(signal.c.discarded.is_not(None), impure))
            .order_by(signal.c.id)
        )
        there = _only(side, side.rows(integers(effects["result_id"])))
        best, similarity = np.full(self.count, -1), np.full(self.count, np.nan)
        head_side = groups.side[self.head]
        for origin in np.unique(head_side[asked]) if len(effects) else []:
            rows = np.flatnonzero(asked & (head_side == origin))
            heads = groups.signals.take(self.head[rows])
            here = _only(groups.sides[origin], integers(heads["result_row"]))
            overlap = layer_overlap(Pair.between(self.scope, here, there), all_signals=True)
            row, link = equal_pairs(integers(heads["id"]), overlap.layer[0])
            effect = integers(pc.index_in(overlap.layer[1][link], effects["id"]))
            known = effect >= 0
            row, score, effect = row[known], overlap.similarity[link[known]], effect[known]
            chosen = best_rows(row, len(rows), score.round(COMPARED_DIGITS))
            best[rows], similarity[rows] = follow(effect, chosen), at(score, chosen)
        return {
            "discarded": take_known(effects["number"], best),
            "discarded_as": take_known(effects["reason"], best),
            "discarded_similarity": nullable(np.minimum(similarity, 1)),
        }

    def _resembled(self, index: int) -> Integers:
        """The other group whose signal in this analysis is most like one of the group's."""
        groups, links = self.groups, self.groups.links
        start, end = np.append(links.a, links.b), np.append(links.b, links.a)
        there = groups.side[end] == index
        score = np.tile(links.similarity, 2)[there].round(COMPARED_DIGITS)
        start, end = start[there], end[there]
        best = best_rows(groups.group[start], self.count, score, -groups.precedence[end])
        return follow(groups.group[end], best)


def _only(side: Side, rows: Integers) -> Side:
    rows = np.unique(rows)
    return replace(side, results=side.results.take(rows), wanted=side.wanted[rows])
