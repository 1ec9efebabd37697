"""The lines that open a BED, GFF or VCF file. They can be more than `Source.head` holds."""

import re

from registry.readers.files.source import Source
from registry.thresholds import MAX_LINE_BYTES

NO_RECORD = r"^(#|track\s|browser\s|\s*$)"


def comments_and_first_record(source: Source) -> tuple[list[str], str]:
    """The record is empty if there is none."""
    comments: list[str] = []
    if source.arrow_schema is None:
        with source.open() as stream:
            while written := stream.readline(MAX_LINE_BYTES):
                line = written.decode("utf-8-sig", "replace").rstrip("\r\n")
                if not re.match(NO_RECORD, line):
                    return comments, line.partition("\r")[0]
                comments.append(line)
    return comments, ""
