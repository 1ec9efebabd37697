"""The rows of `replication`: whether confident variants stay so in a larger sample."""

import pyarrow as pa
import pyarrow.compute as pc

from registry.arrays import booleans, first_where, floats, with_columns
from registry.errors import RegistryError
from registry.joins import aggregated, first_per, join, numbered, ordered
from registry.maths.proportions import share_with_interval
from registry.model.choices import PipKind
from registry.notes import collecting, note
from registry.phrases import command, option
from registry.queries.comparing.samples import Samples
from registry.queries.comparing.shifts import shift_rows
from registry.queries.sample_sources import combined_parents, may_be_same_people
from registry.queries.scope import Scope
from registry.store.database import Database
from registry.store.versions import Version

_SUMMARY = pa.schema(
    dict.fromkeys(["small", "large", "samples"], pa.string())
    | dict.fromkeys(["high", "low"], pa.float64())
    | dict.fromkeys(["tested", "failed"], pa.int64())
    | dict.fromkeys(["failure_rate", "failure_rate_low", "failure_rate_high"], pa.float64())
    | {"expected_rate": pa.float64(), "not_analysed": pa.int64(), "not_listed": pa.int64()}
    | {"failed_variants": pa.list_(pa.string())}
)


def confident_variants(
    scope: Scope, small: Version, large: Version, high: float, low: float, pip: PipKind | None
) -> pa.Table:
    """Those above `high` in `small`, each with its `outcome` in `large`. The failures come first.
    A variant in overlapping windows counts once, at its highest PIP in each analysis."""
    with collecting() as notes:
        rows = shift_rows(scope, small, large, min_pip=high, pip=pip)
    for made in notes:
        # Shared samples are what this measure assumes.
        if made.kind not in ("shared_samples", "joint_fit"):
            note(made.kind, made.message, *made.analyses)
    if pc.any(pc.match_substring(rows["differs"], "trait")).as_py():
        text = f"{small.name} and {large.name} are of different traits, so a fall is no failure."
        note("different_traits", text, small.name, large.name)
    rows = numbered(rows.filter(pc.field("pip_a") > high), "row")
    # A name that is only text, such as snp12, may be another variant at each locus.
    placed = pc.or_(rows["pos"].is_valid(), rows["rsid"].is_valid())
    rows = with_columns(
        rows, of=rows["trait"].fill_null(""), within=pc.if_else(placed, "", rows["locus"])
    )
    variant = ["variant", "of", "within"]
    highest = aggregated(rows, variant, highest=("pip_a", "max"))
    rows = join(first_per(rows, variant, "-pip_b"), highest, *variant)
    outcome = first_where(
        {
            "failed": floats(rows["pip_b"]) < low,
            "replicated": floats(rows["pip_b"]) > high,
            "weakened": booleans(rows["pip_b"].is_valid()),
            "not_analysed": booleans(pc.equal(rows["status_b"], "not_analysed")),
            "not_listed": booleans(rows["pip_b"].is_null()),
        }
    )
    rows = with_columns(
        rows,
        pip_small=rows["highest"],
        pip_large=rows["pip_b"],
        outcome=outcome,
        failed=pc.equal(outcome, "failed"),
    )
    shown = ["locus", "trait", "variant", "rsid", "pip_small", "pip_large", "outcome"]
    return ordered(rows, "-failed", "row").select(shown)


def failure_rate(variants: pa.Table, **settings: str | float) -> pa.Table:
    """One row, for the rows of `confident_variants`."""
    tested = variants.filter(pc.field("pip_large").is_valid())
    failed = variants.filter(pc.field("outcome") == "failed")["variant"].to_pylist()
    outcomes = variants["outcome"].to_pylist()
    row = {
        **settings,
        "tested": len(tested),
        "failed": len(failed),
        **share_with_interval("failure_rate", len(failed), len(tested)),
        "expected_rate": 1 - floats(tested["pip_small"]).mean() if len(tested) else None,
        **{status: outcomes.count(status) for status in ("not_analysed", "not_listed")},
        "failed_variants": failed,
    }
    return pa.Table.from_pylist([row], _SUMMARY)


def sample_relation(database: Database, small: Version, large: Version) -> str:
    """nested, overlapping, independent or unknown. A note says what it means, unless nested."""
    samples = Samples(database, [small, large])
    sizes = small.labels["sample_size"], large.labels["sample_size"]
    if all(sizes) and sizes[0] > sizes[1]:
        raise RegistryError(
            f"{small.name} has {sizes[0]:,} samples and {large.name} {sizes[1]:,}. "
            "Name the smaller first."
        )
    reweighted = large.parent_id == small.id and not combined_parents(database, large)
    included = small.analysis in samples.sources[large.id] - {large.analysis}
    both = f"{small.name} and {large.name}"
    if included and not reweighted:
        return "nested"
    if small.analysis == large.analysis or samples.why_shared(small, large):
        relation = "overlapping"
        text = f"{both} share samples, but {large.name} is not known to hold them all and more."
    elif may_be_same_people(small, large):
        relation = "unknown"
        text = f"It is not known whether the samples of {both} are nested or independent."
    else:
        relation = "independent"
        text = f"By their labels, the samples of {both} are independent."
    note(
        "not_nested",
        f"{text} The failure rate assumes nested samples; otherwise low power or other effects "
        f"in {large.name} explain a fall as well. If they are nested, record that with "
        f"{command('relabel', large.analysis)} and {option('includes', small.analysis)}.",
        small.name,
        large.name,
    )
    return relation
