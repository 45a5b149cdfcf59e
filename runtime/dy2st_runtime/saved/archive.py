"""The bytes of a saved program: a preamble, a description, the weights and a checksum."""

from __future__ import annotations

import hashlib
import os
import stat
import struct
from collections.abc import Iterable, Sequence
from typing import Any, BinaryIO

import numpy as np

from dy2st_runtime.files import replacing

MAGIC = b"\x89dy2st\r\n"
VERSION = 1
MOST_DESCRIPTION_BYTES = 2**26

_PREAMBLE = struct.Struct("<8sIIQ")  # magic, version, bytes of description, bytes of weights
_ALIGNMENT = 64
_CHECKSUM_BYTES = hashlib.sha256().digest_size

Bytes = np.ndarray[Any, np.dtype[np.uint8]]


def write(path: str | os.PathLike[str], description: bytes, blocks: Sequence[Bytes]) -> None:
    """Each block starts at the next multiple of 64 bytes."""
    if len(description) > MOST_DESCRIPTION_BYTES:
        raise ValueError(f"the program's text is longer than {MOST_DESCRIPTION_BYTES:,} bytes")
    description += b" " * _padding(_PREAMBLE.size + len(description))
    padded: list[Any] = [part for block in blocks for part in (block, bytes(_padding(len(block))))]
    preamble = _PREAMBLE.pack(MAGIC, VERSION, len(description), sum(map(len, padded)))
    parts = [preamble, description, *padded]
    with replacing(path) as file:
        for part in (*parts, _checksum(parts)):
            file.write(part)


def read(path: str | os.PathLike[str]) -> tuple[bytes, Bytes]:
    """The description and the weights' bytes. A ValueError says what is wrong with the file."""
    if not stat.S_ISREG(os.stat(path).st_mode):
        raise ValueError("it is not a regular file")
    with open(path, "rb") as file:
        preamble = file.read(_PREAMBLE.size)
        described, weighed = _lengths(preamble, os.fstat(file.fileno()).st_size)
        description = file.read(described)
        weights = _read_aligned(file, weighed)
        if file.read(_CHECKSUM_BYTES) != _checksum([preamble, description, weights]):
            raise ValueError("it has been altered: its checksum does not match")
    return description, weights


def blocks_in(weights: Bytes, lengths: Iterable[int]) -> list[Bytes]:
    blocks, start = [], 0
    for length in lengths:
        blocks.append(weights[start : start + length])
        start += length + _padding(length)
    if start != len(weights):
        raise ValueError(f"its weights take {len(weights):,} bytes, and not {start:,}")
    return blocks


def _lengths(preamble: bytes, actual: int) -> tuple[int, int]:
    if not preamble or not MAGIC.startswith(preamble[: len(MAGIC)]):
        raise ValueError("it is not a program that `dy2st.save` wrote")
    if len(preamble) < _PREAMBLE.size:
        raise ValueError(f"it is truncated: it has only {actual} bytes")
    _, version, described, weighed = _PREAMBLE.unpack(preamble)
    if version != VERSION:
        raise ValueError(
            f"its format is version {version}, and this release reads version {VERSION};"
            " a newer dy2st may read it"
        )
    if described > MOST_DESCRIPTION_BYTES + _ALIGNMENT:
        raise ValueError(
            f"it is oversized: a description has at most {MOST_DESCRIPTION_BYTES:,} bytes"
        )
    expected = _PREAMBLE.size + described + weighed + _CHECKSUM_BYTES
    if actual != expected:
        fault = "truncated" if actual < expected else "oversized"
        raise ValueError(f"it is {fault}: it has {actual:,} bytes, and says {expected:,}")
    return described, weighed


def _read_aligned(file: BinaryIO, length: int) -> Bytes:
    memory = np.empty(length + _ALIGNMENT, np.uint8)
    aligned = memory[_padding(memory.ctypes.data) :][:length]
    file.readinto(aligned)  # type: ignore[attr-defined]
    return aligned


def _checksum(parts: Iterable[Any]) -> bytes:
    digest = hashlib.sha256()
    for part in parts:
        digest.update(part)
    return digest.digest()


def _padding(length: int) -> int:
    return -length % _ALIGNMENT
