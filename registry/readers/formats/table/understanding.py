"""Giving each column of a table its role, and finding every reason not to read it so."""

from difflib import get_close_matches

from registry.errors import suggestion
from registry.phrases import option
from registry.readers.ancestry_names import ANCESTRIES, ancestries_in, contradicts
from registry.readers.columns.roles import (
    STATISTICS,
    USUAL_NAMES,
    VALUE_ROLES,
    build_in,
    level_in,
    plain,
    usual_headers,
)
from registry.readers.contract import ReadOptions
from registry.readers.files.tabular import Table
from registry.readers.formats.table import suggestions
from registry.readers.formats.table.finding import ALPHA_COLUMN
from registry.readers.formats.table.grouping import check_grouping, fit_for_locus
from registry.readers.formats.table.layouts import Layout
from registry.readers.formats.table.lists import EVIDENT_ID_LIST, ID_LIST, NUMBER_LIST
from registry.readers.formats.table.meaning import LEAD, RESULT_ROLES, Meaning, Problem, named
from registry.readers.formats.table.merged_cells import check_merged_cells, filled_down
from registry.readers.formats.table.sample import QUICK_BYTES, THOROUGH_BYTES, Sample
from registry.readers.formats.table.values import (
    check_whole_sets,
    check_widths,
    drop_listed_statistics,
    find_levels,
    find_lists,
    find_set_sizes,
    find_value,
)

# A header that plays one of these roles is still free for any other.
_SHARING_ROLES = ("set", "signal", "locus", "allele1", "allele2")
# Columns of analyses whose values do not, and do, stand for different people.
_SAME_SAMPLES = "method|tool|prior|tissue|cell|context"
_COHORT = "cohort|study|biobank"


def understand(
    table: Table, layout: Layout, options: ReadOptions, thorough: bool = False
) -> Meaning:
    """`thorough`, after a refusal, reads more rows and looks for the causes of later checks too."""
    if options.fill_down:
        table = filled_down(table, [_header_to_fill(table, name) for name in options.fill_down])
    sample = Sample(table, THOROUGH_BYTES if thorough else QUICK_BYTES)
    meaning = Meaning(table, layout, options, sample)
    _take_chosen(meaning)
    rivals = _take_usual(meaning)
    for role, headers in rivals.items():
        _settle(meaning, role, headers)
    _check_naming(meaning, thorough)
    find_lists(meaning)
    drop_listed_statistics(meaning)
    find_value(meaning)
    if not meaning.problems:
        check_merged_cells(meaning, thorough)
    if not meaning.problems:
        check_widths(meaning)
        find_set_sizes(meaning)
        find_levels(meaning)
        check_grouping(meaning, thorough)
        _check_ancestries(meaning)
        _check_cohorts(meaning)
        _check_signs(meaning)
    if not meaning.problems:
        check_whole_sets(meaning)
    if not meaning.problems:
        _mention_unread(meaning, thorough)
    return meaning


def _header_to_fill(table: Table, name: str) -> str:
    if (written := _written(table, name)) is None:
        raise table.refusal(
            f"there is no column {name} to fill down.{suggestion(name, table.headers)} "
            f"The columns are {', '.join(table.headers)}."
        )
    return written


def _take_chosen(meaning: Meaning) -> None:
    table, given = meaning.table, dict(meaning.options.columns)
    if meaning.options.regions:
        given.setdefault("locus", "")
    for role, header in meaning.layout.columns.items():
        if role not in given and (not header or _written(table, header)):
            given[role] = header
    if plain(given.get("set", "")) == "locus":
        meaning.set_is_locus = True
        given["set"] = ""
    meaning.chosen = set(given)
    for role, cell in given.items():
        names = [cell] if _written(table, cell) is not None else map(str.strip, cell.split(","))
        for name in filter(None, names):
            if (written := _written(table, name)) is not None:
                meaning.headers.setdefault(role, []).append(written)
                continue
            lower = {header.lower(): header for header in table.headers}
            near = get_close_matches(name.lower(), lower, n=1, cutoff=0.8)
            meaning.refuse(
                f"there is no column {name} for the {role}.{suggestion(name, table.headers)} "
                f"The columns are {', '.join(table.headers)}.",
                *({role: cell.replace(name, lower[one])} for one in near),
            )


def _written(table: Table, name: str) -> str | None:
    """The header that is spelt so, or nearly so, or has that number."""
    if not name or name in table.headers:
        return name or None
    if name.isdigit() and 0 < int(name) <= len(table.headers):
        return table.headers[int(name) - 1]
    return next((header for header in table.headers if plain(header) == plain(name)), None)


def _take_usual(meaning: Meaning) -> dict[str, list[str]]:
    """Returns the roles that several columns could play."""
    rivals: dict[str, list[str]] = {}
    for role in USUAL_NAMES:
        if role in meaning.chosen:
            continue
        if role == "probability" and not meaning.headers.keys() & {"signal", "configuration"}:
            continue
        taken = meaning.headers_of(*(meaning.headers.keys() - _SHARING_ROLES))
        if role == "set":
            taken += meaning.headers_of("signal")
        fitting = [
            header
            for header in usual_headers(role, meaning.table.headers)
            if header not in taken or role in ("allele1", "allele2")
        ]
        if role in RESULT_ROLES and len(meaning.sample):
            fitting = [
                one
                for one in fitting
                if meaning.sample.count(one) or meaning.sample.all_values(one)
            ]
        if role == "pip" and fitting and "pip" not in map(plain, fitting):
            more = suggestions.pip_columns(meaning, "pip|marginal|inclusion")
            fitting += [header for header in more if header not in fitting]
        if role == "set" and len({level_in(one) for one in fitting}) == len(fitting) > 0:
            meaning.headers[role] = fitting
        elif fitting:
            own = [header for header in fitting if plain(header) == role]
            meaning.headers[role] = (own or fitting)[:1]
            if len(fitting) > 1:
                rivals[role] = fitting
    return rivals


def _settle(meaning: Meaning, role: str, headers: list[str]) -> None:
    sample, (taken,) = meaning.sample, meaning.headers[role]
    build = meaning.options.labels.build
    if len(set(headers)) < len(headers):
        return  # reading it says that two columns have one name
    on_build = [header for header in headers if build and build_in(header) == build]
    if len(on_build) == 1 and all(map(build_in, headers)):
        meaning.headers[role] = on_build
        return
    # A locus's number and its name say the same.
    said = (lambda header: sample.groups([header])) if role in RESULT_ROLES else sample.cells
    others = [header for header in headers if said(header) != said(taken)]
    if not others and (role in (*RESULT_ROLES, "chrom", "pos") or plain(taken) == role != "pip"):
        return
    if role == "locus":
        choices = [{role: header} for header in headers if fit_for_locus(meaning, header)]
    elif role == "pos":
        choices = suggestions.position_choices(meaning, headers)
    elif role == "pip":
        choices = suggestions.pip_choices(meaning, headers)
    elif role == "variant":
        choices = suggestions.variant_choices(meaning, headers)
    else:
        choices = [{role: header} for header in headers]
    rivalry = f"{sample.shown(*headers)} could each be the {role}."
    if plain(taken) == role and role not in ("pip", "pos") and taken in (c[role] for c in choices):
        change = option("columns", {role: others[0]})
        meaning.notes.append(f"{rivalry} It is read from {taken}; {change} changes that.")
    elif role in STATISTICS:
        del meaning.headers[role]
        change = option("columns", {role: "HEADER"})
        meaning.notes.append(f"{rivalry} None is read, unless you choose with {change}.")
    else:
        meaning.refuse(f"{rivalry} Choose with {option('columns', {role: 'HEADER'})}.", *choices)


def _check_naming(meaning: Meaning, thorough: bool) -> None:
    sample, roles = meaning.sample, meaning.headers.keys()
    listing = meaning.header("set")
    if listing and "set" not in meaning.chosen and sample.share(listing, EVIDENT_ID_LIST):
        choice = {"variant": listing, "set": ""}
        text = f"{sample.shown(listing)} lists variants, where the label of a set was expected."
        meaning.refuse(f"{text} Give {option('columns', choice)}.", choice)
    elif (
        "variant" not in meaning.chosen
        and not suggestions.shows_fine_mapping(meaning)
        and (lists := _unread_lists(meaning))
    ):
        meaning.refuse(
            f"{sample.shown(lists[0])} lists variants, but no header speaks of PIPs or credible "
            "sets, so they may be independent signals or proxies. Only if each list is a credible "
            f"set, give {option('columns', {'variant': lists[0]})}."
        )
    elif not (roles & {"variant", "rsid", "configuration"} or roles >= {"chrom", "pos"}):
        choices = suggestions.naming_choices(meaning)
        meaning.refuse(
            f"no column names the variants.{suggestions.offered(meaning, choices)} Choose one with "
            f"{option('columns', {'variant': 'HEADER'})}, or give chrom and pos.",
            *choices,
        )
    elif "variant" not in meaning.chosen and (lists := _unread_lists(meaning)):
        choice = {"variant": lists[0]}
        text = f"{sample.shown(lists[0])} lists the members of a set, and would not be read."
        meaning.refuse(f"{text} Give {option('columns', choice)}.", choice)
    elif (pos := meaning.header("pos")) and (thorough or meaning.spare(LEAD)):
        _check_position(meaning, pos)


def _unread_lists(meaning: Meaning) -> list[str]:
    """Beside lists of PIPs, a list of variants is the members whatever its header."""
    sample, value = meaning.sample, meaning.header(*VALUE_ROLES)
    unexplained = (
        value
        and sample.share(value, NUMBER_LIST)
        and not sample.share(meaning.header("variant") or "", ID_LIST)
    )
    headers = meaning.spare("members|snps|variants") + (meaning.spare() if unexplained else [])
    return [header for header in headers if sample.share(header, EVIDENT_ID_LIST)]


def _check_position(meaning: Meaning, pos: str) -> None:
    if meaning.problems or not meaning.sample:
        return
    if suggestions.disagrees_with_ids(meaning, pos):
        cause = "is not the position that the IDs spell"
    elif "pos" not in meaning.chosen and suggestions.is_shared_by_variants(meaning, pos):
        cause = "is the same for different variants, as a lead variant's position would be"
    else:
        return
    others = [
        one
        for one in usual_headers("pos", meaning.table.headers) + meaning.spare("pos|bp", LEAD)
        if one != pos and not suggestions.disagrees_with_ids(meaning, one)
    ]
    choices = suggestions.position_choices(meaning, list(dict.fromkeys(others))) if others else []
    if not choices and suggestions.is_shared_by_variants(meaning, pos):
        choices = [{"pos": ""}]
    meaning.refuse(
        f"{meaning.sample.shown(pos)} {cause}.{suggestions.offered(meaning, choices)}", *choices
    )


def _check_ancestries(meaning: Meaning) -> None:
    """Neither the rows, nor the headers of analyses side by side, may contradict the label."""
    label, values = meaning.options.labels.ancestry, meaning.headers_of(meaning.value or "")
    if label and meaning.gives_ancestry and (header := meaning.header("ancestry", "analysis")):
        written = {cell.upper() for cell in meaning.sample.all_values(header)} & ANCESTRIES
        if others := sorted(one for one in written if contradicts((one,), label)):
            text = f"it has rows of {', '.join(others)}, not only of {label}."
            advice = f"{header} gives each row's ancestry, so leave out {option('ancestry')}."
            meaning.problems.append(Problem(f"{text} {advice}", [{"ancestry": None}]))
    given = (label or "").split(",")
    shown = [ancestries_in(header) for header in values]
    if meaning.width > 1 and label:
        labels = given if len(given) == len(shown) else [label] * len(shown)
        if any(map(contradicts, shown, labels)):
            ancestry = [own[0] if len(own) == 1 else "unknown" for own in shown]
            text = f"the columns {', '.join(values)} are not all of {label}."
            advice = f"Give {option('ancestry', ancestry)}."
            meaning.problems.append(Problem(f"{text} {advice}", [{"ancestry": ancestry}]))


def _check_cohorts(meaning: Meaning) -> None:
    """Several ancestries mean a joint fit. Beside cohorts in rows, they more likely mean one each,
    but rows have no order to take them in."""
    given = (meaning.options.labels.ancestry or "").split(",")
    if len(given) < 2 or "=" in given[0] or meaning.gives_ancestry or meaning.width > 1:
        return
    for header in meaning.headers_of("analysis"):
        cohorts = [] if named(header, _SAME_SAMPLES) else meaning.sample.all_values(header)
        if len(cohorts) == len(given) or (len(cohorts) > 1 and named(header, _COHORT)):
            joint = "+".join(given)
            # Commands are offered only where all the possible ones fit on the screen.
            orders = [given, given[::-1], [joint] * 2] if len(cohorts) == len(given) == 2 else []
            remedies = [
                {"ancestry": [f"{name}={own}" for name, own in zip(cohorts, order, strict=True)]}
                for order in orders
            ]
            example = option("ancestry", [f"{name}=ANCESTRY" for name in cohorts])
            text = (
                f"nothing says which of {', '.join(given)} belongs to which {header}. Pair "
                f"them, as in {example}; write a joint fit as {joint}."
            )
            meaning.problems.append(Problem(text, remedies))
            return


def _check_signs(meaning: Meaning) -> None:
    z, beta, sample = meaning.header("z"), meaning.header("beta"), meaning.sample
    if not (z and beta and meaning.header("effect_allele", "alt")):
        return
    pairs = zip(sample.numbers(z), sample.numbers(beta), strict=True)
    if opposed := next(((a, b) for a, b in pairs if a and b and a * b < 0), None):
        unread = [role for role in ("z", "beta") if role not in meaning.chosen]
        text = (
            f"a row has {z} {opposed[0]:.3g} but {beta} {opposed[1]:.3g}, so they cannot both be "
            "the marginal effect of one allele."
        )
        if len(unread) == 2:
            text += (
                f" Neither is read, unless you choose with {option('columns', {'z': z})} or "
                f"{option('columns', {'beta': beta})}."
            )
        elif unread:
            text += f" {meaning.header(*unread)} is not read."
        meaning.notes.append(text)
        for role in unread:
            del meaning.headers[role]


def _mention_unread(meaning: Meaning, thorough: bool) -> None:
    sample = meaning.sample
    no_sets = not (meaning.has_sets or "set" in meaning.chosen)
    if no_sets and meaning.value == "pip" and meaning.width == 1:
        likely = suggestions.set_columns(meaning)
        if thorough and len(likely) == 1:
            meaning.refuse(
                f"{sample.shown(*likely)} would not be read as sets.", {"set": likely[0]}
            )
        elif likely:
            choice = option("columns", {"set": likely[0]})
            meaning.notes.append(f"{sample.shown(*likely[:3])} may hold sets; {choice} reads them.")
    effects = meaning.spare("^(b|effect|effect_size|estimate|slope)$")
    if effects and meaning.header("se") and "beta" not in meaning.chosen | meaning.headers.keys():
        choice = option("columns", {"beta": effects[0]})
        meaning.notes.append(
            f"{sample.shown(effects[0])} is not read. If it is the marginal effect, give {choice}."
        )
    alphas = meaning.spare(f"^{ALPHA_COLUMN.pattern}$")
    if alphas and "probability" not in meaning.chosen:
        choice = option("columns", {"probability": ",".join(alphas)})
        meaning.notes.append(f"its per-signal probabilities are not read; {choice} reads them.")
    pip = meaning.header("pip") or ""
    needs_all = thorough and meaning.width == 1 and not meaning.options.skip_missing
    if needs_all and meaning.value == "pip" and sample.count(pip) and None in sample.cells(pip):
        text = f"some rows have no {pip}. {option('skip_missing')} leaves them out."
        meaning.problems.append(Problem(text, [{"skip_missing": True}]))
