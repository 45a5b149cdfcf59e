"""LLVM's first-class types. An integer type knows its sign, so operators need no variants."""

from __future__ import annotations

import functools
import struct
from typing import Literal


class Ty:
    """Made by `ty`, so that equal types are one object."""

    __slots__ = ("bits", "kind", "lanes", "suffix", "text")

    def __init__(self, kind: Literal["i", "u", "f", "p"], bits: int, lanes: int) -> None:
        self.kind, self.bits, self.lanes = kind, bits, lanes
        if kind == "f":
            element, suffix = "float" if bits == 32 else "double", f"f{bits}"
        else:
            element, suffix = ("ptr", "p0") if kind == "p" else (f"i{bits}", f"i{bits}")
        self.text = element if lanes == 1 else f"<{lanes} x {element}>"
        self.suffix = suffix if lanes == 1 else f"v{lanes}{suffix}"  # in an intrinsic's name

    def with_lanes(self, lanes: int) -> Ty:
        return ty(self.kind, self.bits, lanes)

    def like(self, other: Ty) -> Ty:
        """This element type, in as many lanes as `other` has."""
        return ty(self.kind, self.bits, other.lanes)

    def literal(self, number: float) -> str:
        if self.kind == "p":
            return "null"
        if self.kind == "f":
            if self.bits == 32:
                [number] = struct.unpack("f", struct.pack("f", number))
            text = f"0x{struct.pack('>d', number).hex()}"
        else:
            half = 1 << self.bits - 1
            text = str((int(number) + half) % (2 * half) - half)
        return text if self.lanes == 1 else f"splat ({self.with_lanes(1).text} {text})"


@functools.cache
def _made(kind: Literal["i", "u", "f", "p"], bits: int, lanes: int) -> Ty:
    return Ty(kind, bits, lanes)


def ty(kind: str, bits: int, lanes: int = 1) -> Ty:
    return _made(kind, bits, lanes)


BOOL = ty("u", 1)
U8, U16, U32, U64 = (ty("u", bits) for bits in (8, 16, 32, 64))
I32, I64 = ty("i", 32), ty("i", 64)
F32, F64 = ty("f", 32), ty("f", 64)
PTR = ty("p", 64)
