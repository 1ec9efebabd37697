"""BGZF: gzip in small blocks, which tabix can index. The SAM specification, 4.1, defines it."""

import struct
import zlib
from collections.abc import Iterable
from typing import IO

# As in htslib: even text that does not compress then fits in a block.
_BLOCK_BYTES = 0xFF00
_HEADER = bytes.fromhex("1f8b08040000000000ff060042430200")
_FRAME_BYTES = len(_HEADER) + 2 + 8


def write_bgzip(parts: Iterable[bytes], stream: IO[bytes]) -> None:
    for part in parts:
        for start in range(0, len(part), _BLOCK_BYTES):
            stream.write(_block(part[start : start + _BLOCK_BYTES]))
    # An empty block marks the end, so that a file that is cut off can be told.
    stream.write(_block(b""))


def _block(text: bytes) -> bytes:
    packed = zlib.compress(text, wbits=-15)
    size = struct.pack("<H", len(packed) + _FRAME_BYTES - 1)
    return _HEADER + size + packed + struct.pack("<II", zlib.crc32(text), len(text))
