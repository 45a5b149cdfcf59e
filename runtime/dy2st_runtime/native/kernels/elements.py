"""Elements of arrays in registers, one or a vector of them: their types, loads, stores and casts.

A bool is an `i1`, a float16 is its bits, and a complex number is a `Pair`.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np

from dy2st_ops.records import record
from dy2st_ops.types import DType
from dy2st_runtime.native.llvm.function import Function
from dy2st_runtime.native.llvm.types import BOOL, F32, F64, I32, I64, U8, U16, U32, U64, Ty, ty
from dy2st_runtime.native.llvm.values import Val, from_lanes, select


@record(eq=False)
class Pair:
    real: Val
    imag: Val


Element: TypeAlias = Any  # a Val or a Pair


class Register:
    def __init__(self, f: Function, initial: Element) -> None:
        self._parts = [f.variable(part) for part in parts_of(initial)]

    def get(self) -> Element:
        return from_parts([part.get() for part in self._parts])

    def set(self, element: Element) -> None:
        for variable, part in zip(self._parts, parts_of(element), strict=True):
            variable.set(part)


def parts_of(element: Element) -> tuple[Val, ...]:
    return (element.real, element.imag) if isinstance(element, Pair) else (element,)


def from_parts(parts: Sequence[Val]) -> Element:
    return Pair(*parts) if len(parts) == 2 else parts[0]


def partwise(function: Callable[..., Val], *elements: Element) -> Element:
    return from_parts([function(*parts) for parts in zip(*map(parts_of, elements), strict=True)])


def lanes_of(element: Element) -> int:
    return parts_of(element)[0].ty.lanes


def splat(element: Element, lanes: int) -> Element:
    return partwise(lambda part: part.splat(lanes), element)


def choose(condition: Val, chosen: Element, other: Element) -> Element:
    return partwise(lambda one, two: select(condition, one, two), chosen, other)


def part_type(dtype: DType) -> Ty:
    if dtype.kind == "b":
        return BOOL
    if dtype.kind == "c":
        return ty("f", 4 * dtype.itemsize)
    return U16 if dtype == np.float16 else ty(dtype.kind, 8 * dtype.itemsize)


def constant(f: Function, dtype: DType, value: Any, lanes: int = 1) -> Element:
    type_ = part_type(dtype).with_lanes(lanes)
    if dtype.kind == "c":
        return Pair(f.constant(type_, value.real), f.constant(type_, value.imag))
    is_half = dtype == np.float16
    return f.constant(type_, int(np.float16(value).view(np.uint16)) if is_half else value)


def load(address: Val, dtype: DType, lanes: int = 1) -> Element:
    """Neighbouring elements."""
    if dtype.kind == "b":
        return address.load(U8.with_lanes(lanes)) != 0
    if dtype.kind != "c":
        return address.load(part_type(dtype).with_lanes(lanes))
    both = address.load(part_type(dtype).with_lanes(2 * lanes))
    return Pair(*(both.shuffle(range(part, 2 * lanes, 2)) for part in range(2)))


def store(address: Val, element: Element) -> None:
    if isinstance(element, Pair):
        lanes = lanes_of(element)
        positions = [lane + part * lanes for lane in range(lanes) for part in range(2)]
        element = element.real.shuffle(positions, element.imag)
    address.store(element.to(U8) if element.ty.bits == 1 else element)


def load_each(addresses: Sequence[Val], dtype: DType) -> Element:
    return partwise(lambda *lanes: from_lanes(lanes), *(load(at, dtype) for at in addresses))


def store_each(addresses: Sequence[Val], element: Element) -> None:
    for position, address in enumerate(addresses):
        store(address, from_parts([part.lane(position) for part in parts_of(element)]))


def truth(element: Element, dtype: DType) -> Val:
    if dtype.kind == "c":
        return (element.real != 0) | (element.imag != 0)  # type: ignore[no-any-return]
    value: Val = element & 0x7FFF if dtype == np.float16 else element
    return value if dtype.kind == "b" else value != 0


def cast(element: Element, source: DType, target: DType) -> Element:
    if source == target:
        return element
    if target.kind == "b":
        return truth(element, source)
    if source == np.float16:
        element = _from_half(element)
    type_ = part_type(target)
    real, *imag = parts_of(element)
    if target.kind == "c":
        real = real.to(type_)
        return Pair(real, imag[0].to(type_) if imag else real.like(0))
    if target == np.float16:
        return _to_half(real if real.ty.kind == "f" else real.to(F32))
    return _to_integer(real, type_) if real.ty.kind == "f" and type_.kind != "f" else real.to(type_)


def _to_integer(number: Val, type_: Ty) -> Val:
    """By way of a signed type, so that a negative number wraps as it does in NumPy."""
    if type_ is U64:
        return select(number < 2.0**63, number.to(I64).to(U64), number.to(U64))
    return number.to(I64 if type_ in (U32, I64) else I32).to(type_)


def _from_half(bits: Val) -> Val:
    wide = bits.to(U32)
    magnitude = (wide & 0x7FFF) << 13
    finite = (magnitude.bits_as("f") * 2.0**112).bits_as("u")
    unsigned: Val = select(magnitude >= 0x7C00 << 13, magnitude | 0x7F800000, finite)
    return (unsigned | ((wide & 0x8000) << 16)).bits_as("f")


def _to_half(number: Val) -> Val:
    """Adding a power of two 42 places up rounds a double to the spacing of halves, just once."""
    wide = number.to(F64)
    magnitude = select(abs(wide) > 65536.0, 65536.0, abs(wide))
    exponent = magnitude.bits_as("u") & 0x7FF << 52
    smallest = 1023 - 14 << 52
    anchor = (select(exponent < smallest, smallest, exponent) + (42 << 52)).bits_as("f")
    rounded = (magnitude + anchor - anchor).to(F32)
    bits = ((rounded * 2.0**-112).bits_as("u") >> 13).to(U16)
    unsigned: Val = select(wide.is_nan(), _half_nan(number), bits)
    return unsigned | ((wide.bits_as("u") >> 48).to(U16) & 0x8000)


def _half_nan(nan: Val) -> Val:
    """It keeps the top of the payload, which a view shows. Without any it would be infinite."""
    payload = (nan.bits_as("u") >> (42 if nan.ty.bits == 64 else 13)).to(U16) & 0x3FF
    kept: Val = select(payload == 0, 1, payload)
    return kept | 0x7C00
