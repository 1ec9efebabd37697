"""The .snp, .config and .cred files."""

import re
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from registry.arrays import with_columns
from registry.errors import bad_input
from registry.readers.contract import ReadOptions
from registry.readers.files.companions import table_with
from registry.readers.files.source import Source
from registry.readers.files.tabular import Column, integer, number, text


@dataclass(frozen=True)
class Slot:
    """One column pair of a .cred file: a causal effect, given the count and the other slots."""

    source: Source
    number: int
    causal_count: int
    count_probability: float | None
    log10_bf: float | None
    purity: float | None
    members: pa.Table  # id, probability, line


def read_snp(source: Source, options: ReadOptions) -> pa.Table:
    """FINEMAP copies alleles and effects from its input, where either allele may carry the effect.

    `maf` is not kept, as it need not be the frequency of that allele.
    """
    table = table_with(source, "index")
    if table.has("snp_prob"):
        return table.read(
            id=text("snp"), pip=number("snp_prob"), log10_odds_ratio=number("snp_log10bf", False)
        )
    first, second, effect = "allele1", "allele2", options.column("effect_allele")
    if table.has("eff_allele"):
        first, second, effect = "noneff_allele", "eff_allele", effect or "eff_allele"
    return table.read(
        id=text("rsid"),
        chrom=text("chromosome", False),
        pos=integer("position", False),
        ref=text(first, False),
        alt=text(second, False),
        **({"effect_allele": text(effect)} if effect else {}),
        beta=number("beta", False),
        se=number("se", False),
        z=number("z", False),
        pip=number("prob"),
        log10_odds_ratio=number("log10bf", False),
    )


def read_stepwise_snp(source: Source) -> pa.Table:
    return table_with(source, "rsid", "z").read(id=text("rsid"), z=number("z", False))


def has_steps(config: Source) -> bool:
    """Whether stepwise conditioning got beyond the model with no variant."""
    models = table_with(config, "rank", "config").read(ids=text("config"))["ids"].to_pylist()
    return any(model.lower() not in ("null", "na") for model in models)


def read_config(source: Source) -> pa.Table:
    table = table_with(source, "rank", "config")
    prefix = "config_" if table.has("config_prob") else ""
    rows = table.read(
        ids=text("config"),
        probability=number(f"{prefix}prob"),
        log10_bf=number(f"{prefix}log10bf", False),
    )
    return with_columns(rows, ids=pc.split_pattern(rows["ids"], ","))


def read_cred(source: Source) -> list[Slot]:
    table = table_with(source, "index")
    pairs = list(zip(table.headers[1::2], table.headers[2::2], strict=False))
    columns: dict[str, Column] = {}
    for i, (ids, probabilities) in enumerate(pairs):
        columns |= {f"id{i}": text(ids), f"probability{i}": number(probabilities, False)}
    cells = table.read(**columns)
    (count_probability,) = _stated(source, r"# Post-Pr.*=", 1)
    log10_bfs = _stated(source, "#log10bf", len(pairs))
    purities = _stated(source, r"#min\(\|ld\|\)", len(pairs))
    slots = []
    for i in range(len(pairs)):
        members = cells.select([f"id{i}", f"probability{i}", "line"])
        members = members.rename_columns(["id", "probability", "line"])
        members = members.filter(pc.not_equal(members["id"], "NA"))
        if members["probability"].null_count:
            row = members.filter(members["probability"].is_null()).to_pylist()[0]
            raise bad_input(
                source.path, row["line"], f"{row['id']} has no probability. Fetch the file again."
            )
        if len(members):
            slots.append(
                Slot(
                    source, i + 1, len(pairs), count_probability, log10_bfs[i], purities[i], members
                )
            )
    return slots


def _stated(source: Source, label: str, count: int) -> list[float | None]:
    """The numbers of a comment line, where each is followed by a filler."""
    for index, line in enumerate(source.head[:10]):
        if match := re.match(f"{label}(.*)", line):
            try:
                values = [None if "na" in x.lower() else float(x) for x in match[1].split()[::2]]
            except ValueError:
                values = []
            if len(values) != count:
                raise bad_input(
                    source.path, index + 1, f"expected {count} numbers. Fetch the file again."
                )
            return values
    return [None] * count
