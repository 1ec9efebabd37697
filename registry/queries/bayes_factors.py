"""Each variant's Bayes factor within a signal, where they are whole and against no effect."""

import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa

from registry.arrays import Integers, integers
from registry.errors import RegistryError
from registry.joins import ordered
from registry.model.result_tables import PIP_SLOT, SLOTS_PER_RESULT
from registry.notes import note
from registry.phrases import option
from registry.queries.finding_sets import SetRequest, chosen_signals
from registry.store.database import Database
from registry.store.expressions import among, of_results, variant_name
from registry.store.loading import load_table
from registry.store.schema import candidate, signal, signal_probability


def bayes_factor_matrix(database: Database, result: pa.Table, all_signals: bool) -> pa.Table:
    """For one result: `signal`, and a column of natural logs for each variant."""
    ids, (about,) = integers(result["id"]), result.select(["analysis", "locus"]).to_pylist()
    name, where = about["analysis"], f"{about['analysis']} at {about['locus']}"
    asked = chosen_signals(result, SetRequest(all_signals=all_signals))
    signals = load_table(database, "signal", ids, asked)
    if not len(signals) and result["status"][0].as_py() == "no_signal":
        advice = f" {option('all_signals', True)} adds any that the tool discarded."
        raise RegistryError(f"There is no signal of {where}.{advice * (not all_signals)}")
    proper = signals.filter(signals["proper_bf"])
    needed = "a Bayes factor against no effect for every variant, such as SuSiE's lbf_variable"
    if not len(proper):
        raise RegistryError(f"coloc needs {needed}, and the files of {where} did not hold that.")
    if lacking := len(signals) - len(proper):
        note("no_bayes_factors", f"{lacking} signal(s) of {where} lack {needed}.", name)
    variants = database.table(
        sa.select(*candidate.c["ordinal", "unordered_alleles"], variant_name().label("variant"))
        .where(of_results(candidate, ids))
        .order_by(candidate.c.ordinal)
    )
    if pc.any(variants["unordered_alleles"]).as_py():
        note(
            "unknown_reference_allele",
            f"The names of {name}'s variants may give the alleles in either order. coloc matches "
            "by name, so check that the other study spells them alike.",
            name,
        )
    values = database.table(sa.select(_log_bfs(ids)))
    values = ordered(values.filter(pc.field("set_id").isin(proper["id"])), "ordinal", "set_id")
    # A proper signal has a value for every variant, so each variant has as many rows.
    by_variant = values["log_bf"].to_numpy().reshape(len(variants), len(proper))
    return pa.table([proper["number"], *by_variant], ["signal", *variants["variant"].to_pylist()])


def proper_log_bfs(database: Database, members: pa.Table) -> pa.Table:
    """`set_id`, `ordinal` and `log_bf` for at least these members, where their set has them."""
    rows = _log_bfs(integers(members["result_id"]))
    return database.table(
        sa.select(rows).where(among(rows.c.ordinal, integers(members["ordinal"])))
    )


def set_signals(database: Database, sets: pa.Table) -> pa.Table:
    """`set_id` and `log10_bf` of the signals at these sets' results."""
    columns = (signal.c.id.label("set_id"), signal.c.log10_bf)
    return database.table(
        sa.select(*columns).where(of_results(signal, integers(sets["result_id"])))
    )


def _log_bfs(ids: Integers) -> sa.Subquery:
    """A signal's set has its id. A single-causal result keeps its values with its candidates."""
    shares = signal_probability
    proper = sa.select(signal.c.id).where(of_results(signal, ids), signal.c.proper_bf)
    single = candidate.c.result_id * SLOTS_PER_RESULT + PIP_SLOT
    return sa.union_all(
        sa.select(shares.c.signal_id.label("set_id"), shares.c.ordinal, shares.c.log_bf).where(
            of_results(shares, ids), shares.c.signal_id.in_(proper)
        ),
        sa.select(single, candidate.c.ordinal, candidate.c.log_bf).where(
            of_results(candidate, ids), single.in_(proper)
        ),
    ).subquery("log_bfs")
