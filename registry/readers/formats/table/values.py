"""Which columns hold a table's probabilities and sets, and in what shape."""

from registry.phrases import option
from registry.readers.columns.roles import STATISTICS, VALUE_ROLES, level_in, plain
from registry.readers.formats.table import suggestions
from registry.readers.formats.table.finding import ALPHA_COLUMN
from registry.readers.formats.table.lists import ID_LIST, NUMBER_LIST
from registry.readers.formats.table.meaning import BARE_SIZE, RESULT_ROLES, Meaning, Problem, named
from registry.readers.formats.table.sets import NO_SET, SetLabels

_LISTING_HEADERS = "members|snps|variants|rsids|(^|_)(cs|set)(_|$)"
_BY_POPULATION = rf"{NUMBER_LIST}|.*(, ?NA|NA,).*"
_MIN_SHARE_OF_LISTS = 0.25
# The PIP that a variant needs to be a set alone: at the usual levels, and at any.
_WHOLE_SET = 0.9
_HALF_A_SET = 0.5


def find_lists(meaning: Meaning) -> None:
    """`rs1;rs2` may also be the two names of one variant, so more must show that it is a set."""
    sample, variant = meaning.sample, meaning.header("variant")
    if meaning.layout.list_separator:
        meaning.has_lists = True
    elif variant and "configuration" not in meaning.headers and sample.share(variant, ID_LIST):
        value, sets = meaning.header(*VALUE_ROLES), meaning.headers_of("set", "signal")
        keys = [*meaning.headers_of(*RESULT_ROLES), *sets]
        by_row = (
            len(sample.groups(keys)) == len(sample) if sets else named(variant, _LISTING_HEADERS)
        )
        meaning.has_lists = bool(
            not value
            or sample.share(value, NUMBER_LIST)
            or (by_row and sample.share(variant, ID_LIST) >= _MIN_SHARE_OF_LISTS)
        )


def find_value(meaning: Meaning) -> None:
    headers, chosen, sample = meaning.headers, meaning.chosen, meaning.sample
    by_row = headers.keys() & {"signal", "configuration"}
    has_value = by_row or headers.keys() & {"pip", "probability"} or chosen & {*VALUE_ROLES}
    if not has_value and (alphas := meaning.spare(f"^{ALPHA_COLUMN.pattern}$")):
        headers["probability"] = alphas
        if len(factors := meaning.spare(r"^lbf_variable\d+$")) == len(alphas):
            headers["log_bf"] = factors
    if "log10_bf" in headers.keys() & chosen and "log_bf" not in chosen:
        headers.pop("log_bf", None)
    given = headers.get("probability", [])
    is_wide = len(given) > 1 or any(ALPHA_COLUMN.fullmatch(plain(one)) for one in given)
    if "configuration" in headers:
        allowed = ["probability", "log10_bf", "log_bf"]
    elif "signal" in headers or is_wide or (meaning.has_lists and "pip" not in headers):
        allowed = ["probability"]
    else:
        allowed = ["pip", "log_bf", "log10_bf"]
    meaning.value = next((role for role in allowed if role in headers), None)
    sets = meaning.header("set")
    if given and not by_row and meaning.value != "probability" and not (sets and meaning.value):
        outside = sets and not {*NO_SET, "0", None}.isdisjoint(sample.cells(sets))
        choice = {"signal": sets} if sets and not outside else {"probability": "", "pip": given[0]}
        meaning.refuse(
            "a probability belongs to a signal or a configuration. Name that column too, or "
            f"give {option('columns', {'pip': given[0]})}.",
            choice,
        )
    elif not meaning.value and "signal" in headers:
        choice = {"set": headers["signal"][0], "signal": ""}
        meaning.refuse(
            f"there is a column {headers['signal'][0]} but no per-signal probability. Name it with "
            f"{option('columns', {'probability': 'HEADER'})} or, for PIPs with set numbers, give "
            f"{option('columns', {'set': choice['set']})}.",
            choice,
        )
    elif meaning.value in (None, "log_bf", "log10_bf") and "configuration" not in headers:
        _check_without_pips(meaning)
    elif not meaning.value:
        meaning.refuse(
            "no column holds the configurations' probabilities. "
            f"Choose one with {option('columns', {'probability': 'HEADER'})}."
        )


def _check_without_pips(meaning: Meaning) -> None:
    settled = not meaning.chosen.isdisjoint(("pip", "log_bf", "log10_bf"))
    likely = [] if settled else suggestions.pip_columns(meaning)
    if not (settled or likely or meaning.value):
        likely = suggestions.p_columns_like_pips(meaning)
    if not (settled or likely) and (shared := meaning.spare("^snp_pp_h4")):
        meaning.problems.append(
            Problem(
                f"it is a colocalisation: {shared[0]} is a variant's probability of being causal "
                "only if the two traits share their one causal variant. Store it as a PIP only "
                "where that is nearly certain.",
                [{"columns": {"pip": header}, "model": "single"} for header in shared],
            )
        )
    elif likely or not (meaning.value or meaning.has_sets):
        fractions = [] if likely else suggestions.fraction_columns(meaning)
        likely = likely or [one for one in fractions if suggestions.behaves_as_pips(meaning, one)]
        choices = suggestions.pip_choices(meaning, likely) if likely else []
        if not choices and (sets := suggestions.set_columns(meaning)):
            choices = [{"set": header} for header in sets]
        offered = suggestions.offered(meaning, [{"pip": ",".join(likely)}])
        meaning.refuse(
            f"no column is known to hold the pip.{offered} "
            f"Choose one with {option('columns', {'pip': 'HEADER'})}.",
            *choices,
        )
    elif meaning.value and meaning.options.labels.model != "single":
        meaning.problems.append(
            Problem(
                "it has Bayes factors but no PIPs, and one Bayes factor per variant gives PIPs "
                f"only if one variant is causal. If so, give {option('model', 'single')}.",
                [{"model": "single"}],
            )
        )


def check_widths(meaning: Meaning) -> None:
    """Each role has one column, or one for each analysis or effect."""
    headers, value = meaning.headers, meaning.value
    if meaning.width > 1:
        # Nothing shows which analysis a lone column of sets or Bayes factors belongs to.
        for role in {"set", *VALUE_ROLES} - meaning.chosen:
            headers.pop(role, None)
    for role, names in headers.items():
        if role in RESULT_ROLES or (role == "set" and meaning.width == 1):
            continue
        per_effect = meaning.has_wide_effects and role in ("probability", "log_bf")
        expected = len(headers["probability"]) if per_effect else meaning.width
        if len(names) not in (1, expected):
            meaning.refuse(
                f"{option('columns')} gives {len(names)} columns for the {role}, but {expected} "
                f"for the {value}. Give one column, or one for each."
            )


def find_set_sizes(meaning: Meaning) -> None:
    """A stated size shows where a table lists only a set's lead, or its likelier members."""
    headers, sample = meaning.headers, meaning.sample
    sets = meaning.headers_of("set")
    if "set_size" in meaning.chosen:
        return
    if not meaning.has_sets or len(sets) > 1 or meaning.width > 1:
        headers.pop("set_size", None)
        return
    sizes = headers.pop("set_size", None) or meaning.spare(BARE_SIZE)
    if sizes and sample.share(sizes[0], r"\d{1,5}(\.0)?") == 1:
        headers["set_size"] = sizes


def check_whole_sets(meaning: Meaning) -> None:
    """A table with a row for each set's lead, and no sizes, would give sets of one variant."""
    sample, label, pip = meaning.sample, meaning.header("set"), meaning.header("pip")
    if not label or meaning.has_lists or meaning.width > 1 or meaning.header("set_size"):
        return
    sets = sample.groups(meaning.headers_of(*RESULT_ROLES, "set"))
    if len(sets) < len(sample) or not SetLabels(sample.cells(label)).all_are_members:
        return
    pips = sample.numbers(pip) if pip else []
    if suggestions.rows_are_leads(meaning):
        is_partial = not pip or any((value or 0) < _WHOLE_SET for value in pips)
    else:
        is_partial = sum((value or 0) < _HALF_A_SET for value in pips) > 1
    if is_partial:
        meaning.refuse(
            f"each set of {label} has one row, which seems to be only its lead. Name the column of "
            f"the sets' sizes with {option('columns', {'set_size': 'HEADER'})}"
            + (f", or store the PIPs alone with {option('columns', {'set': ''})}." if pip else "."),
            *([{"set": ""}] if pip else []),
        )


def drop_listed_statistics(meaning: Meaning) -> None:
    """Joint tools list a variant's alleles and effects in each population in one cell."""
    if meaning.has_lists:
        return
    sample, alleles = meaning.sample, ("ref", "alt", "effect_allele", "other_allele")
    found = [role for role in (*alleles, *STATISTICS) if role in meaning.headers]
    roles = [
        role
        for role in found
        if role not in meaning.chosen
        and sample.holds(meaning.headers[role][0], ".+,.+" if role in alleles else _BY_POPULATION)
    ]
    # Several alleles alone are a multi-allelic site.
    if not set(roles).isdisjoint(STATISTICS):
        headers = ", ".join(meaning.headers.pop(role)[0] for role in roles)
        meaning.notes.append(f"the cells of {headers} list several values, and are not read.")


def find_levels(meaning: Meaning) -> None:
    """Levels that no header states stay unknown here. The importer gives them a lone `level`."""
    sets, given = meaning.headers_of("set"), meaning.options.levels
    meaning.levels = [level_in(header) or meaning.layout.level for header in sets]
    if len(given) == len(sets) > 1:
        meaning.options.use("level")
        for header, stated, level in zip(sets, meaning.levels, given, strict=True):
            if stated not in (None, level):
                meaning.refuse(f"the sets of {header} are at {stated}, not {level}.")
        meaning.levels = list(given)
    elif meaning.width == 1 and len(set(meaning.levels)) < len(sets):
        meaning.refuse(
            f"{', '.join(sets)} all hold sets. Give the level of each, in that order, as in "
            f"{option('level', [0.95, 0.99])}."
        )
