"""The report's heading, findings and cautions, written from its own numbers."""

from collections import Counter, defaultdict

import pyarrow.compute as pc

from registry.command_lines import in_shell
from registry.reports.data import ReportData
from registry.reports.rows import Row
from registry.reports.selections import compared, counted_loci, shifted, sizeable_shifts
from registry.reports.wording import (
    COMBINED_LIMITS,
    NO_RATIO,
    QUANTITIES,
    counted,
    flag_meaning,
    flag_name,
    flags_of,
    number,
    percent,
    rounded,
    series,
)


def title(data: ReportData) -> str:
    first, *others = data.names
    return f"{first} compared with {series(others)}" if others else f"Fine-mapping by {first}"


def context(data: ReportData) -> list[str]:
    """What the whole report is about, in a few words each."""
    labels = (
        series(dict.fromkeys(filter(None, data.analyses[name].to_pylist())))
        for name in ("study", "trait", "build")
    )
    release = data.options["release"]
    parts = [
        *labels,
        release and f"release {release}",
        ", ".join(data.options["locus"]) or counted_loci(data),
        _kind_of_sets(data) + (" on shared candidates" if data.conditioned else ""),
        _kind_of_pips(data),
    ]
    return list(filter(None, parts))


def findings(data: ReportData) -> list[str]:
    parents = {row["analysis"]: row["parent"] for row in data.analyses.to_pylist()}
    sentences, moves = [_totals(data)], []
    for pair in data.pairs.to_pylist():
        a, b, move = pair["analysis_a"], pair["analysis_b"], _largest_move(data, pair)
        # Of a derived analysis, what matters is how it differs from its parent.
        if parents[a] == b or parents[b] == a:
            sentences.append(_change_of_prior(data, a if parents[a] == b else b, move))
        elif parents[b]:
            continue
        else:
            moves += [move] if move else []
        sentences.append(_sets_compared(data, pair))
    if moves:
        sentences.append(f"Posterior support differs most for {max(moves)[1]}.")
    return list(filter(None, sentences))


def cautions(data: ReportData) -> list[str]:
    """The commands' notes, and the flags that the imports stored."""
    sharing, texts = defaultdict(list), []
    for note in data.notes:
        if note.kind == "shared_samples" and len(note.analyses) == 2:
            first, second = sorted(note.analyses, key=data.names.index)
            sharing[first].append(second)
        elif note.kind != "unlike_sets":  # The findings say that.
            texts.append(note.spelled(in_shell))
    if sharing:
        pairs = (f"{name} with {series(dict.fromkeys(own))}" for name, own in sharing.items())
        shared = "Agreement is not independent evidence where samples are shared"
        texts.insert(0, f"{shared}: {'; '.join(pairs)}.")
    texts += [
        f"{row['analysis']} combines {row['combined_from']}. It is {COMBINED_LIMITS}."
        for row in data.analyses.to_pylist()
        if row["combined_from"]
    ]
    results = data.results.select(["analysis", "flags"]).to_pylist()
    flagged = Counter((row["analysis"], flag) for row in results for flag in flags_of(row))
    return texts + [
        f"{name} was flagged on import at {counted(count, 'locus')} (“{flag_name(flag)}”): "
        f"{flag_meaning(flag)}."
        for (name, flag), count in flagged.items()
    ]


def _kind_of_sets(data: ReportData) -> str:
    levels = data.sets["level"].unique().to_pylist()
    known = [percent(level) for level in sorted(filter(None, levels))]
    if None not in levels:
        return f"{series(known)} credible sets" if known else ""
    return f"credible sets{', some' if known else ''} of unknown level"


def _kind_of_pips(data: ReportData) -> str:
    kinds = set(data.results["pip_kind"].to_pylist())
    if "kept" not in kinds:
        return ""
    return "PIPs over kept signals" + (" where known" if "tool" in kinds else "")


def _totals(data: ReportData) -> str:
    known = [row for row in data.analyses.to_pylist() if row["signals"] is not None]
    loci = data.loci["name"][0].as_py() if len(data.loci) == 1 else counted_loci(data)
    if not known:
        return f"At {loci} there are marginal PIPs only, which give no credible set."
    if not any(row["signals"] for row in known):
        return f"No usable credible set was found at {loci}."
    parts = [
        f"{row['signals']:,} in {row['analysis']}"
        + (f" (median size {number(row['median_size'])})" if row["signals"] > 1 else "")
        for row in known
    ]
    basis = ", before conditioning" if data.conditioned else ""
    return f"Credible sets at {loci}{basis}: {series(parts)}."


def _sets_compared(data: ReportData, pair: Row) -> str:
    a, b = pair["analysis_a"], pair["analysis_b"]
    if not pair["sets_compared"]:
        lacking = data.analyses.filter(data.analyses["signals"].is_null())["analysis"].to_pylist()
        without = series(name for name in (a, b) if name in lacking)
        return f"The sets of {a} and {b} are not compared: there are none in {without}."
    rows = compared(data, pair)
    if not pc.any(rows["both_analysed"]).as_py():
        return f"{a} and {b} have no locus in common here."
    if set(rows["match"].to_pylist()) == {"no_signal"}:
        return ""
    paired = rows.filter(pc.field("match").isin(["matched", "weak", "locus_wide"]))
    kind = "usable set" if len(paired) else "set"
    paired = paired.filter(pc.field("usable_a") & pc.field("usable_b"))
    if not pair["matched"]:
        sentences = [f"No {kind} of {a} matches one of {b}"]
    elif len(paired) == 1:
        sentences = [_one_pair(paired.to_pylist()[0])]
    else:
        sentences = [_kinds_of_pairs(pair), _sizes(pair, data.conditioned)]
    if pair["no_verdict"]:
        reasons = [NO_RATIO[why] for why in paired["no_ratio"].drop_null().unique().to_pylist()]
        which = "" if pair["no_verdict"] == pair["matched"] else f" in {pair['no_verdict']:,} more"
        sentences.append(f"Sizes are not compared{which}, as {' or '.join(reasons)}")
    alone = []
    for word, own, other in (("gained", a, b), ("lost", b, a)):
        unseen = pair[f"{word}_not_analysed"]
        why = f" ({unseen:,} not analysed in {other})" if unseen else ""
        alone += [f"{pair[word]:,} only in {own}{why}"] if pair[word] else []
    if alone:
        sentences.append(f"Unmatched sets: {series(alone)}")
    if pair["discordant"]:
        sentences.append(f"They disagree at {counted(pair['discordant'], 'locus')}")
    return " ".join(f"{sentence}." for sentence in sentences if sentence)


def _kinds_of_pairs(pair: Row) -> str:
    """In the words of the figure of shared and unmatched signals."""
    strong = pair["matched"] - pair["weak"] - pair["locus_wide"]
    kinds = {"matched": strong, "weakly matched": pair["weak"], "locus-wide": pair["locus_wide"]}
    *rest, (count, kind) = [(count, kind) for kind, count in kinds.items() if count]
    counts = series([*(f"{n:,} {words}" for n, words in rest), counted(count, f"{kind} pair")])
    return f"{pair['analysis_a']} and {pair['analysis_b']} have {counts} of sets"


def _sizes(pair: Row, conditioned: bool) -> str:
    def verdict(suffix: str) -> str:
        smaller, equal, larger = (pair[word + suffix] for word in ("smaller", "equal", "larger"))
        if not smaller and not larger:
            return f"the same size in {equal:,} of {equal:,}"
        return (
            f"smaller in {number(smaller or 'none')} of {smaller + equal + larger:,} and larger in "
            f"{number(larger or 'none')} (median ratio {rounded(pair[f'median_ratio{suffix}'])})"
        )

    if pair["median_ratio"] is None:
        return ""
    text = f"The set in {pair['analysis_a']} is {verdict('')}"
    if conditioned:
        return f"{text}, on shared candidates"
    if pair["median_ratio_shared"] is None:
        return text
    return f"{text}; on shared candidates, it is {verdict('_shared')}"


def _one_pair(row: Row) -> str:
    def size(side: str) -> str:
        union = f" ({row[f'sets_{side}']} sets together)" if row[f"sets_{side}"] > 1 else ""
        return f"{row[f'size_{side}']:,} in {row[f'analysis_{side}']}{union}"

    kind = "weakly matched" if row["match"] == "weak" else "matched"
    if row["signal_a"] is None and row["signal_b"] is None:
        kind = "locus-wide"
    text = f"At {row['locus']}, the {kind} sets have sizes {series(map(size, 'ab'))}"
    text += f", with {counted(row['n_shared'], 'variant')} in both"
    if row["lead_a"] == row["lead_b"]:
        text += f" and the same lead, {row['lead_a']}"
    shared = [row["size_shared_a"], row["size_shared_b"]]
    if row["size_ratio_shared"] and shared != [row["size_a"], row["size_b"]]:
        text += f". On shared candidates the sizes are {series(map(number, shared))}"
    return text


def _change_of_prior(data: ReportData, name: str, move: tuple[float, str] | None) -> str:
    analyses = {row["analysis"]: row for row in data.analyses.to_pylist()}
    child = analyses[name]
    new, old = child["prior"], analyses[child["parent"]]["prior"]
    change = f"the prior {new} in place of {old}" if new and old and new != old else "another prior"
    text = f"{name} is {child['parent']} under {change}."
    return f"{text} With the data unchanged, support moves most for {move[1]}." if move else text


def _largest_move(data: ReportData, pair: Row) -> tuple[float, str] | None:
    """The size of the largest shift of a variant that both analysed, and that shift in words."""
    if not pair["shift_from"] or not len(rows := sizeable_shifts(shifted(data, pair))):
        return None
    (row,) = rows[:1].to_pylist()
    values = (f"{rounded(row[f'pip_{side}'])} in {row[f'analysis_{side}']}" for side in "ab")
    place = row["locus"] + (f" ({row['trait']})" if row["trait"] else "")
    words = f"{row['rsid'] or row['variant']} at {place}: {QUANTITIES[row['quantity']]}"
    return row["moved"], f"{words} {series(values)}"
