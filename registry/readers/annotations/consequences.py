"""Predicted consequences: VEP's table, and VCFs with VEP's CSQ or SnpEff's ANN."""

import re
from collections.abc import Iterator

import pyarrow as pa
import pyarrow.compute as pc

from registry.arrays import column, joined, with_columns
from registry.errors import bad_input
from registry.model.identity import parse_ids
from registry.readers.annotations.records import AnnotationFile, refuse_rows
from registry.readers.files.source import Source
from registry.readers.files.tabular import Table, find_table, integer, text

_DESCRIPTION = re.compile(
    r"""##INFO=<ID=(CSQ|ANN),.*(?:Format|annotations): *'? *([^'"]*\|[^'"]*)"""
)
_LOCATION = r"^(?P<chrom>[^:]+):(?P<start>\d{1,10})(?:-(?P<end>\d{1,10}))?$"
_FIELDS = {
    "allele": ("allele",),
    "terms": ("consequence", "annotation"),
    "symbol": ("symbol", "gene_name"),
    "gene_id": ("gene", "gene_id"),
    "number": ("allele_num",),
}


def find_consequences(source: Source, comments: list[str]) -> AnnotationFile | None:
    header = comments[-1].split("\t") if comments else []
    if header[:2] == ["#CHROM", "POS"] and "INFO" in header:
        described = next(filter(None, map(_DESCRIPTION.match, comments)), None)
        if not described:
            raise bad_input(
                source.path,
                len(comments),
                "the header describes no CSQ or ANN field. Run VEP or SnpEff on the file, or "
                "make a table of its values with `bcftools query -H`.",
            )
        fields = [name.strip().lower() for name in described[2].split("|")]
        blocks = _vcf_blocks(Table(source, header, len(comments)), described[1], fields)
        return AnnotationFile("vcf", "consequences", blocks)
    table = Table(source, header, len(comments))
    if not table.has("Location", "Allele", "Consequence"):
        if not (found := find_table(source, "Location", "Allele", "Consequence")):
            return None
        table = found
    return AnnotationFile("vep", "consequences", _vep_blocks(table))


def _vep_blocks(table: Table) -> Iterator[pa.Table]:
    columns = {"location": text("Location"), "allele": text("Allele"), "terms": text("Consequence")}
    optional = {"id": "Uploaded_variation", "gene_id": "Gene", "symbol": "SYMBOL", "extra": "Extra"}
    columns |= {name: text(header, required=False) for name, header in optional.items()}
    for rows in table.blocks(columns):
        ids, extra = (column(rows, name, pa.string()).combine_chunks() for name in ("id", "extra"))
        in_extra = pc.struct_field(pc.extract_regex(extra, r"(?:^|;)SYMBOL=(?P<name>[^;]+)"), 0)
        gene = _gene(with_columns(rows, extra=in_extra), "symbol", "extra", "gene_id")
        variants = _vep_variants(table.source, rows, ids)
        yield _by_term(with_columns(variants, gene=gene, line=rows["line"]), rows["terms"])


def _vep_variants(source: Source, rows: pa.Table, ids: pa.Array) -> pa.Table:
    """As a VCF would write them. VEP drops the base before an indel, and gives no reference
    allele; these come from the ID if it spells this variant, and are otherwise N."""
    place, allele = pc.extract_regex(rows["location"], _LOCATION), pc.utf8_upper(rows["allele"])
    refuse_rows(source, rows, place.is_null(), "the Location is '{location}'; expected 1:1000.")
    start, end = (pc.struct_field(place, name) for name in ("start", "end"))
    end = pc.if_else(pc.equal(end, ""), start, end).cast(pa.int64())
    start = start.cast(pa.int64())
    start, end = pc.min_element_wise(start, end), pc.max_element_wise(start, end)
    # A structural variant's length is cut short. Its allele is a word, which fits nothing.
    length = pc.min_element_wise(pc.add(pc.subtract(end, start), 1), 10_000)
    deleted = pc.equal(allele, "-")
    # An insertion's location is the two bases around it.
    inserted = pc.and_not(pc.equal(length, 2), deleted)
    pos = pc.if_else(deleted, pc.subtract(start, 1), start)
    bases = pc.if_else(inserted, 1, pc.add(length, deleted.cast(pa.int64())))
    alt = pc.if_else(inserted, joined("N", allele, separator=""), pc.if_else(deleted, "N", allele))

    spelled = parse_ids(ids)
    after_first = joined("N", pc.utf8_slice_codeunits(spelled["alt"], 1), separator="")
    as_indel = pc.and_(pc.equal(after_first, alt), pc.equal(pc.utf8_length(spelled["ref"]), bases))
    agrees = pc.or_(pc.equal(spelled["alt"], allele), as_indel)
    agrees = pc.and_(agrees, pc.equal(spelled["pos"], pos)).fill_null(False)
    return pa.table(
        {
            "chrom": pc.struct_field(place, "chrom"),
            "pos": pos,
            "ref": pc.if_else(agrees, spelled["ref"], pc.binary_repeat("N", bases)),
            "alt": pc.if_else(agrees, spelled["alt"], alt),
            "rsid": ids,
        }
    )


def _vcf_blocks(table: Table, key: str, fields: list[str]) -> Iterator[pa.Table]:
    places = {
        name: fields.index(field)
        for name, spellings in _FIELDS.items()
        for field in spellings
        if field in fields
    }
    if not places.keys() >= {"allele", "terms"}:
        raise table.refusal(f"{key} lacks the allele or the consequence. Write it with both.")
    columns = {"chrom": text("CHROM"), "pos": integer("POS"), "rsid": text("ID", required=False)}
    columns |= {"ref": text("REF"), "alt": text("ALT"), "info": text("INFO")}
    for records in table.blocks(columns):
        found = pc.extract_regex(records["info"], rf"(?:^|;){key}=(?P<effects>[^;]+)")
        effects = pc.split_pattern(pc.struct_field(found, 0), ",").combine_chunks()
        rows = records.drop_columns("info").take(pc.list_parent_indices(effects))
        cells = pc.split_pattern(pc.list_flatten(effects), "|")
        short = pc.less_equal(pc.list_value_length(cells), max(places.values()))
        refuse_rows(table.source, rows, short, f"{key} has fewer fields than the header describes.")
        rows = with_columns(rows, **{n: pc.list_element(cells, at) for n, at in places.items()})
        rows = _split_alleles(table.source, rows, by_vep="consequence" in fields)
        variants = with_columns(
            rows.select(["chrom", "pos", "ref", "alt", "line"]),
            rsid=pc.replace_substring_regex(rows["rsid"], ";.*", ""),
            gene=_gene(rows, "symbol", "gene_id"),
        )
        yield _by_term(variants, rows["terms"])


def _split_alleles(source: Source, rows: pa.Table, by_vep: bool) -> pa.Table:
    """Give each effect of a record with several ALT alleles the one that it is about."""
    several = pc.match_substring(rows["alt"], ",")
    split = rows.filter(several).to_pylist()
    for row in split:
        ref, alts = row["ref"], row["alt"].split(",")
        # SnpEff writes an allele whole. At an indel, VEP drops a first base that all share.
        bases = [alt for alt in alts if alt != "*"]
        shared = all(alt[:1] == ref[:1] for alt in bases)
        trims = by_vep and shared and any(len(alt) != len(ref) for alt in bases)
        written = [alt if alt == "*" else alt[1:] or "-" for alt in alts] if trims else alts
        if str(row.get("number")) in map(str, range(1, len(alts) + 1)):
            alt = alts[int(row["number"]) - 1]
        elif row["allele"] in written:
            alt = alts[written.index(row["allele"])]
        else:
            raise bad_input(
                source.path,
                row["line"],
                f"the allele {row['allele']} is none of {row['alt']}. Split the records with "
                "`bcftools norm -m-` before annotating them.",
            )
        while min(len(ref), len(alt)) > 1 and ref[-1] == alt[-1]:
            ref, alt = ref[:-1], alt[:-1]
        row |= {"ref": ref, "alt": alt}
    single = rows.filter(pc.invert(several))
    return pa.concat_tables([single, pa.Table.from_pylist(split, rows.schema)])


def _gene(rows: pa.Table, *names: str) -> pa.Array:
    """The first of these columns that names one."""
    cells = (column(rows, name, pa.string()) for name in names)
    return pc.coalesce(*(pc.if_else(pc.is_in(c, pa.array(["", "-"])), None, c) for c in cells))


def _by_term(variants: pa.Table, terms: pa.ChunkedArray) -> pa.Table:
    lists = pc.split_pattern_regex(terms, "[,&]").combine_chunks()
    return with_columns(variants.take(pc.list_parent_indices(lists)), value=pc.list_flatten(lists))
