"""The documented SQL views. They are recreated by every upgrade, so a change needs a revision."""

from collections.abc import Callable
from functools import partial
from typing import Any

import sqlalchemy as sa
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler

from registry.model.catalogue import ANCESTRY_VALUES, LABELS, VARIANT_VALUES, names_of
from registry.model.result_tables import PIP_SLOT, SLOTS_PER_RESULT
from registry.store import schema
from registry.store.annotating import Annotating
from registry.store.database import Query
from registry.store.expressions import (
    Expression,
    as_written,
    default_members,
    is_analysis,
    is_current,
    known_allele,
    p_value,
    rsid,
    trait,
    upload_of,
    variant_name,
)
from registry.store.schema import (
    analysis,
    candidate,
    configuration,
    configuration_member,
    result,
    set_member,
    signal,
    signal_probability,
    stored_set,
    version,
    version_upload,
)

LABEL_COLUMNS = tuple(names_of(LABELS))

VERSIONS = version.join(analysis, analysis.c.id == version.c.analysis_id)
UPLOADS = VERSIONS.join(version_upload, version_upload.c.version_id == version.c.id)
RESULTS = UPLOADS.join(result, result.c.upload_id == version_upload.c.upload_id)
CANDIDATES = RESULTS.join(candidate, candidate.c.result_id == result.c.id)
# Derived signals that stand beside a tool's own are kept for comparisons, and not shown.
_SHOWN_SIGNAL = sa.and_(signal.c.result_id == result.c.id, signal.c.is_default | ~signal.c.derived)


class OrderedList(sa.sql.functions.FunctionElement[str]):
    """Texts joined by commas, in the order of a second column."""

    type = sa.String()
    inherit_cache = True


@compiles(OrderedList)
def _ordered_list(element: OrderedList, compiler: SQLCompiler, **options: Any) -> str:
    value, order = (compiler.process(clause, **options) for clause in element.clauses)
    if compiler.dialect.name == "trino":
        return f"array_join(array_agg({value} ORDER BY {order}), ',')"
    return f"string_agg({value}, ',' ORDER BY {order})"


def _columns(table: sa.FromClause, names: str) -> list[Expression]:
    return [table.c[name] for name in names.split()]


def _place() -> list[Expression]:
    return [version.c.ancestry, trait(), result.c.locus]


def _variant() -> list[Expression]:
    return [variant_name().label("variant"), rsid().label("rsid")]


def _parents() -> sa.Subquery:
    """For each derived version, all that it comes from: eur@1,afr@2."""
    child, further = version.alias("child"), schema.version_parent
    links = sa.union_all(
        sa.select(child.c.id.label("version_id"), child.c.parent_id, sa.literal(0).label("place")),
        sa.select(further.c.version_id, further.c.parent_id, further.c.parent_id),
    ).subquery("links")
    parent, named = version.alias("parent"), analysis.alias("parent_analysis")
    name = named.c.name + "@" + sa.cast(parent.c.number, sa.String)
    return (
        sa.select(links.c.version_id, OrderedList(name, links.c.place).label("parent"))
        .join_from(links, parent, parent.c.id == links.c.parent_id)
        .join(named, named.c.id == parent.c.analysis_id)
        .group_by(links.c.version_id)
        .subquery("parents")
    )


def analyses_view() -> sa.Select[Any]:
    parents = _parents()
    return (
        sa.select(
            *(version.c[name] for name in LABEL_COLUMNS),
            parents.c.parent,
            *_columns(version, "action reason stored_by stored_at"),
        )
        .select_from(VERSIONS.outerjoin(parents, parents.c.version_id == version.c.id))
        .where(is_analysis())
    )


def _source_files() -> sa.Select[Any]:
    upload, file = schema.upload, schema.source_file
    source = UPLOADS.join(upload, upload.c.id == version_upload.c.upload_id).join(
        file, file.c.upload_id == upload.c.id
    )
    return (
        sa.select(
            file.c.name.label("file"),
            *_columns(file, "sha256 bytes"),
            *_columns(upload, "format options software_version stored_by stored_at"),
        )
        .select_from(source)
        .where(is_analysis())
    )


def _loci() -> sa.Select[Any]:
    return sa.select(
        *_place(),
        *_columns(result, "chrom start_pos end_pos status candidates listed members_only"),
        *_columns(result, "default_target pip_sum pip_definition prior within_count"),
        *_columns(result, "configuration_mass exhaustive flags pip_kept_sum pip_counts_discarded"),
    ).select_from(RESULTS)


def _priors() -> sa.Select[Any]:
    prior = schema.prior
    same = sa.and_(prior.c.upload_id == result.c.upload_id, prior.c.spec == result.c.prior)
    return sa.select(
        *_place(),
        *_columns(result, "prior within_count"),
        *_columns(prior, "family min_count max_count rho rho_per_candidate a b effects"),
    ).select_from(RESULTS.join(prior, same))


def _pips() -> sa.Select[Any]:
    inclusion = sa.func.coalesce(candidate.c.prior_inclusion, result.c.prior_inclusion)
    pips = ["pip", "pip_kept"]
    return sa.select(
        *_place(),
        *_variant(),
        *candidate.c[(*pips, "variant_key", "chrom", "pos")],
        *map(known_allele, ("ref", "alt")),
        *(candidate.c[name] for name in names_of(VARIANT_VALUES) if name not in pips),
        p_value(),
        inclusion.label("prior_inclusion"),
        as_written().label("as_written"),
    ).select_from(CANDIDATES)


def _aliases() -> sa.Select[Any]:
    named = _columns(candidate, "result_id ordinal rs")
    rows = sa.union_all(
        sa.select(*named).where(candidate.c.rs.is_not(None)),
        sa.select(*_columns(schema.alias, "result_id ordinal rs")),
    ).subquery("named")
    same = sa.and_(rows.c.result_id == candidate.c.result_id, rows.c.ordinal == candidate.c.ordinal)
    return (
        sa.select(version.c.build, rsid(rows).label("rsid"), variant_name().label("variant"))
        .add_columns(candidate.c.variant_key)
        .select_from(CANDIDATES.join(rows, same))
        .where(candidate.c.ref.is_not(None))
        .distinct()
    )


def _signals() -> sa.Select[Any]:
    return sa.select(
        *_place(),
        signal.c.number.label("signal"),
        *_columns(signal, "target causal_count count_probability is_default discarded"),
        *_columns(signal, "purity log10_bf mass null_mass active_probability derived"),
        *_columns(signal, "rests_on p_same"),
    ).select_from(RESULTS.join(signal, _SHOWN_SIGNAL))


def _signal_probabilities() -> sa.Select[Any]:
    rows = sa.union_all(
        sa.select(*_columns(signal_probability, "signal_id ordinal probability log_bf")),
        sa.select(
            candidate.c.result_id * SLOTS_PER_RESULT + PIP_SLOT,
            *_columns(candidate, "ordinal pip log_bf"),
        ).where(
            candidate.c.result_id.in_(
                sa.select(result.c.id).where(result.c.default_target == "single")
            )
        ),
    ).subquery("shares")
    source = CANDIDATES.join(signal, _SHOWN_SIGNAL).join(
        rows, sa.and_(rows.c.signal_id == signal.c.id, rows.c.ordinal == candidate.c.ordinal)
    )
    return sa.select(
        *_place(),
        signal.c.number.label("signal"),
        *_variant(),
        *_columns(rows, "probability log_bf"),
        *_columns(candidate, "pip pip_kept variant_key chrom pos"),
        *_columns(signal, "target causal_count is_default discarded derived"),
    ).select_from(source)


def _sets(names: str) -> sa.Select[Any]:
    members = sa.func.replace(stored_set.c.members, "\t", ",", type_=sa.String)
    return sa.select(*_place(), *_columns(stored_set, names), members.label("members")).select_from(
        RESULTS.join(stored_set, stored_set.c.result_id == result.c.id)
    )


def _credible_sets() -> sa.Select[Any]:
    return _sets(
        "signal target level size coverage reached expected_causal p_any minimal lead span_bp "
        "ties_left_out purity derived"
    ).where(stored_set.c.is_default, stored_set.c.usable)


def _reported_sets() -> sa.Select[Any]:
    names = "signal level size stated_size expected_causal p_any lead span_bp purity"
    return _sets(names).where(stored_set.c.target == "reported")


def _members(sets: sa.Join) -> sa.Select[Any]:
    return sa.select(
        *_place(),
        *_columns(stored_set, "signal target"),
        *_columns(set_member, "rank variant probability mass_before pip variant_key"),
        result.c.chrom,
        set_member.c.pos,
        stored_set.c.derived,
    ).select_from(RESULTS.join(sets, stored_set.c.result_id == result.c.id))


def _ranked_members() -> sa.Select[Any]:
    return (
        _members(stored_set.join(set_member, set_member.c.set_id == stored_set.c.id))
        .add_columns(stored_set.c.purity)
        .where(set_member.c.mass_before.is_not(None), stored_set.c.is_default)
    )


def spelled_configurations(*conditions: Expression) -> sa.Subquery:
    """Rows of `configuration` with their members as text."""
    member = configuration_member
    source = configuration.outerjoin(
        member.join(
            candidate,
            sa.and_(
                candidate.c.result_id == member.c.result_id, candidate.c.ordinal == member.c.ordinal
            ),
        ),
        sa.and_(
            member.c.result_id == configuration.c.result_id,
            member.c.number == configuration.c.number,
        ),
    )
    members = sa.case(
        (configuration.c.size == 0, "NULL"), else_=OrderedList(variant_name(), member.c.ordinal)
    )
    return (
        sa.select(*configuration.c, members.label("configuration"))
        .select_from(source)
        .where(*conditions)
        .group_by(*configuration.c)
        .subquery("spelled")
    )


def _configurations() -> sa.Select[Any]:
    rows = spelled_configurations()
    return sa.select(
        *_place(),
        rows.c.number.label("rank"),
        *_columns(rows, "configuration size probability log10_bf log_prior"),
    ).select_from(RESULTS.join(rows, rows.c.result_id == result.c.id))


def _in_ancestry(rows: sa.Table) -> Expression:
    """Looked up in the version's label, so that correcting the label corrects these too."""
    by_place = sa.func.split_part(version.c.ancestry, ",", rows.c.population, type_=sa.String)
    # One name, such as MULTI, cannot stand for the first of several populations.
    listed, other = sa.func.strpos(version.c.ancestry, ",") > 0, rows.alias()
    alone = rows.c.result_id.not_in(sa.select(other.c.result_id).where(other.c.population > 1))
    named = sa.case((listed | alone, sa.func.nullif(by_place, "")))
    return sa.func.coalesce(rows.c.ancestry, named).label("in_ancestry")


def _ancestry_variants() -> sa.Select[Any]:
    rows = schema.ancestry_variant
    same = sa.and_(rows.c.result_id == candidate.c.result_id, rows.c.ordinal == candidate.c.ordinal)
    return sa.select(
        *_place(),
        *_variant(),
        _in_ancestry(rows),
        *rows.c[("population", *names_of(ANCESTRY_VALUES))],
        p_value(rows),
        *_columns(candidate, "variant_key chrom pos"),
    ).select_from(CANDIDATES.join(rows, same))


def _ancestry_signals() -> sa.Select[Any]:
    rows = schema.ancestry_signal
    return sa.select(
        *_place(),
        rows.c.signal,
        _in_ancestry(rows),
        *_columns(rows, "population measure probability"),
    ).select_from(RESULTS.join(rows, rows.c.result_id == result.c.id))


def labelled(define: Callable[[], sa.Select[Any]], every_version: bool) -> sa.Select[Any]:
    query = define()
    leading = [analysis.c.name.label("analysis")]
    if every_version or define is analyses_view:
        leading.append(version.c.number.label("version"))
    query = query.with_only_columns(*leading, *query.selected_columns)
    return query if every_version else query.where(is_current())


def _releases() -> sa.Select[Any]:
    release, frozen = schema.release, schema.release_version
    source = VERSIONS.join(frozen, frozen.c.version_id == version.c.id).join(
        release, release.c.id == frozen.c.release_id
    )
    return sa.select(
        release.c.name.label("release"),
        analysis.c.name.label("analysis"),
        version.c.number.label("version"),
        *_columns(release, "description stored_by stored_at digest content_digest"),
    ).select_from(source)


def annotations_view(in_force: Expression) -> sa.Select[Any]:
    """`in_force` is for a row of `version`."""
    head, file = schema.annotation, schema.source_file
    source = UPLOADS.join(head, head.c.upload_id == version_upload.c.upload_id).join(
        file, file.c.upload_id == head.c.upload_id
    )
    return (
        sa.select(analysis.c.name.label("annotation"), version.c.number.label("version"))
        .add_columns(*_columns(head, "kind value_type complete entries"), version.c.build)
        .add_columns(file.c.name.label("file"), file.c.sha256)
        .add_columns(*_columns(version, "stored_by stored_at"))
        .select_from(source)
        .where(in_force)
    )


def _variant_annotations(in_force: Expression) -> sa.Select[Any]:
    head = schema.annotation
    heads = (
        sa.select(head, analysis.c.name, version.c.build)
        .select_from(UPLOADS.join(head, head.c.upload_id == version_upload.c.upload_id))
        .where(in_force)
        .subquery("heads")
    )
    entries = upload_of(schema.annotation_entry.c.part_id).in_(sa.select(heads.c.upload_id))
    annotating = Annotating(sa.true(), entries, in_force)
    rows = annotating.values(heads).subquery("valued")
    source = RESULTS.join(rows, rows.c.result_id == result.c.id).join(
        heads, (heads.c.upload_id == rows.c.annotation_id) & (heads.c.build == version.c.build)
    )
    return (
        sa.select(analysis.c.name.label("analysis"), *_place())
        .add_columns(*_columns(rows, "variant variant_key pip pip_kept"))
        .add_columns(heads.c.name.label("annotation"))
        .add_columns(*_columns(rows, "annotated value score gene"))
        .select_from(source)
        .where(in_force)
    )


# These join the versions in force of two things, so they have no form for every version.
ANNOTATION_VIEWS = {"annotations": annotations_view, "variant_annotations": _variant_annotations}
_DEFINITIONS: dict[str, Callable[[], sa.Select[Any]]] = {
    "analyses": analyses_view,
    "source_files": _source_files,
    "loci": _loci,
    "priors": _priors,
    "pips": _pips,
    "aliases": _aliases,
    "signals": _signals,
    "signal_probabilities": _signal_probabilities,
    "credible_sets": _credible_sets,
    "credible_set_members": lambda: _members(default_members()),
    "ranked_members": _ranked_members,
    "reported_sets": _reported_sets,
    "configurations": _configurations,
    "ancestry_variants": _ancestry_variants,
    "ancestry_signals": _ancestry_signals,
}
VIEWS: dict[str, Callable[[], Query]] = {
    **{name: partial(labelled, define, False) for name, define in _DEFINITIONS.items()},
    **{f"all_{name}": partial(labelled, define, True) for name, define in _DEFINITIONS.items()},
    **{name: partial(define, is_current()) for name, define in ANNOTATION_VIEWS.items()},
    "releases": _releases,
}
