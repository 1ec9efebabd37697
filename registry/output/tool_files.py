"""Which other tool's file was asked for, by a format or by a file's name."""

from dataclasses import dataclass
from pathlib import Path
from typing import get_args

from registry.errors import RegistryError
from registry.model.choices import File, ToolFormat
from registry.output.tables import names_a_format
from registry.phrases import option

_BY_SUFFIX: dict[str, ToolFormat] = {
    ".vcf": "vcf",
    ".bed": "bed",
    ".bedgraph": "bedgraph",
    ".bg": "bedgraph",
}
_COMPRESSED = (".gz", ".bgz")
_PARQUET = (".parquet", ".pq")


@dataclass(frozen=True)
class ToolFile:
    path: Path
    format: ToolFormat
    compressed: bool


def tool_file(output: File | None, asked: str | None) -> ToolFile | None:
    """None if neither names such a format, so that a plain table is meant."""
    tool: ToolFormat | None = next((name for name in get_args(ToolFormat) if name == asked), None)
    if output is None:
        if tool:
            raise RegistryError(f"{option('format', tool)} needs {option('output')}.")
        return None
    path = Path(output).expanduser()
    compressed = path.suffix.lower() in _COMPRESSED
    suffix = (path.with_suffix("") if compressed else path).suffix.lower()
    if not (name := tool or _BY_SUFFIX.get(suffix)):
        return None
    if name == "open-targets":
        fits = not compressed and (suffix in _PARQUET or not suffix)
    elif name == "flames":
        fits = not (compressed or suffix in _BY_SUFFIX or names_a_format(suffix))
    else:
        fits = _BY_SUFFIX.get(suffix) == name or suffix in ("", ".txt")
    if not fits or asked not in (None, name):
        what = {"flames": ", which is a folder", "open-targets": ", which is .parquet"}
        raise RegistryError(
            f"{path} is named as {suffix or path.suffix}, but {option('format')} is "
            f"{asked}{what.get(name, '')}. Change one of them."
        )
    return ToolFile(path, name, compressed)
