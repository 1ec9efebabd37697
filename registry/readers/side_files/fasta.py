"""A reference genome in a FASTA file, compressed or not. No index is needed or written."""

from collections.abc import Callable, Iterator
from pathlib import Path

from registry.errors import bad_input
from registry.readers.files.source import Source

_BLOCK_BYTES = 2**24
_LINE_ENDS = b"\r\n"


def open_fasta(path: Path) -> Source:
    source = Source(path)
    if not source.start.startswith(b">"):
        raise bad_input(path, 1, "expected a FASTA file, which starts with > and a name.")
    return source


def sequences(source: Source, wanted: Callable[[str], bool]) -> Iterator[tuple[str, bytes]]:
    """The name and bases of each wanted sequence, one at a time and in the file's letter case."""
    index = source.path.with_name(f"{source.path.name}.fai")
    with source.path.open("rb") as stream:
        is_plain = stream.read(1) == b">"
    if is_plain and index.exists():
        return _by_index(source, Source(index), wanted)
    return _by_reading(source, wanted)


def _by_index(
    source: Source, index: Source, wanted: Callable[[str], bool]
) -> Iterator[tuple[str, bytes]]:
    with source.path.open("rb") as stream:
        for number, line in enumerate(index.lines(), 1):
            name, *numbers = line.split("\t")
            if not wanted(name):
                continue
            try:
                length, offset, per_line, line_bytes = map(int, numbers)
                stream.seek(offset - 1)
                lines, rest = divmod(length, per_line)
                text = stream.read(1 + lines * line_bytes + rest)
            except (ValueError, ZeroDivisionError, OSError):
                text, length = b"", 0
            bases = text.translate(None, _LINE_ENDS)
            if not text.startswith(b"\n") or len(bases) != length or b">" in bases:
                raise bad_input(
                    index.path, number, f"it is not the index of {source}. Remove or renew it."
                )
            yield name, bases


def _by_reading(source: Source, wanted: Callable[[str], bool]) -> Iterator[tuple[str, bytes]]:
    name: str | None = None  # of the sequence that is being read, if it is wanted
    parts: list[bytes] = []
    with source.open() as stream:
        while block := stream.read(_BLOCK_BYTES):
            continued, *started = (b"\n" + block + stream.readline()).split(b"\n>")
            if name:
                parts.append(continued.translate(None, _LINE_ENDS))
            for entry in started:
                if name:
                    yield name, b"".join(parts)
                title, _, text = entry.partition(b"\n")
                written = "".join(title.decode().split()[:1])
                name = written if wanted(written) else None
                parts = [text.translate(None, _LINE_ENDS)] if name else []
    if name:
        yield name, b"".join(parts)
