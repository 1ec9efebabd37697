"""Files of annotations: regions, genes, consequences, and tables of values by variant."""

import re
from dataclasses import replace

from registry.errors import RegistryError, bad_input
from registry.model.identity import canonical_build
from registry.phrases import option
from registry.readers.annotations.consequences import find_consequences
from registry.readers.annotations.records import AnnotationFile
from registry.readers.annotations.regions import (
    find_genes,
    find_regions,
    refuse_regions_with_alleles,
)
from registry.readers.annotations.variant_values import find_variant_values
from registry.readers.files.comments import comments_and_first_record
from registry.readers.files.source import Source

_STATED_BUILD = re.compile(
    r'(?:assembly(?: version)?[ =]"?|\bdb="?|CADD |^##reference=)(GRCh3[78]|NCBI36|hg1[89]|hg38)\b'
)
_CHROMOSOME_1 = re.compile(r"##contig=<ID=(?:chr)?1,.*length=(\d+)")
_BUILD_BY_LENGTH = {"249250621": "GRCh37", "248956422": "GRCh38"}


def read_annotation(source: Source, name: str, value: str | None, genes: bool) -> AnnotationFile:
    """`value` names the column that holds the values. `genes` takes a BED file for genes."""
    comments, first = comments_and_first_record(source)
    found = find_genes(source, first, genes) or find_consequences(source, comments)
    if found and value is not None:
        raise RegistryError(f"{source} holds {found.kind}, so leave out {option('value')}.")
    found = (
        found
        or find_regions(source, comments, first, value)
        or find_variant_values(source, comments, first, name, value)
    )
    if not found:
        refuse_regions_with_alleles(source)
        raise bad_input(
            source.path,
            len(comments) + 1,
            "expected BED, narrowPeak, GTF, GFF3, VEP's output, a VCF with CSQ or ANN, or a "
            "table whose header names variants, such as: chrom pos ref alt score.",
        )
    return replace(found, build=found.build or _stated_build(comments))


def _stated_build(comments: list[str]) -> str | None:
    builds = {canonical_build(name) for line in comments for name in _STATED_BUILD.findall(line)}
    lengths = (length for line in comments for length in _CHROMOSOME_1.findall(line))
    builds |= {_BUILD_BY_LENGTH[length] for length in lengths if length in _BUILD_BY_LENGTH}
    return builds.pop() if len(builds) == 1 else None
