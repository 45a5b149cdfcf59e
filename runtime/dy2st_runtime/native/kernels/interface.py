"""How a kernel is called: `kernel(arguments, chunk, chunks)`, with 8 bytes for each argument."""

from __future__ import annotations

from typing import Any

from dy2st_ops.ir import Value
from dy2st_ops.records import record
from dy2st_ops.sizes import Size, floordiv, maximum, minimum
from dy2st_runtime.native.kernels import elements
from dy2st_runtime.native.kernels.elements import Element
from dy2st_runtime.native.llvm.function import Function, Module
from dy2st_runtime.native.llvm.types import I64, PTR
from dy2st_runtime.native.llvm.values import Int, Val, quotient
from dy2st_runtime.native.support.threads import most_chunks

_CHUNK_NANOSECONDS = 4096  # less work does not pay for a second thread


@record()
class Address:
    """Of an array, or of the place for a scalar result."""

    value: Value


Argument = Address | Value | Size  # a Value is a scalar, and a complex one takes two places


@record()
class Launch:
    name: str
    arguments: dict[Argument, int]  # with their offsets
    size: int
    chunks: Size
    nanoseconds: Size  # a rough estimate
    scratch: list[Value]  # arrays that it needs for itself


def chunks_for(nanoseconds: Size, most: Size) -> Size:
    return maximum(1, minimum(floordiv(nanoseconds, _CHUNK_NANOSECONDS), most, most_chunks()))


class KernelFunction(Function):
    """An argument is added when it is first asked for. What is constant needs none."""

    def __init__(self, module: Module) -> None:
        super().__init__(module, None, [PTR, I64, I64])
        self._block, self.chunk, self.chunks = self.parameters
        self._offsets: dict[Argument, int] = {}
        self._loaded: dict[Argument, Any] = {}
        self._size = 0

    def size(self, size: Size) -> Int:
        return size if isinstance(size, int) else self._argument(size)

    def address(self, value: Value) -> Val:
        address: Val = self._argument(Address(value))
        return address

    def scalar(self, value: Value) -> Element:
        return self._argument(value)

    def share(self, count: Int) -> tuple[Int, Int]:
        """This chunk's part of so many items."""
        first, last = (quotient(n * count, self.chunks) for n in (self.chunk, self.chunk + 1))
        return first, last

    def finish(self, chunks: Size, nanoseconds: Size, scratch: list[Value]) -> Launch:
        self.ret()
        name = self.module.define_once(self)
        return Launch(name, self._offsets, self._size, chunks, nanoseconds, scratch)

    def _argument(self, argument: Argument) -> Any:
        if argument not in self._loaded:
            self._offsets[argument] = self._size
            with self.at_entry():
                place = self._block + self._size
                if isinstance(argument, Value):
                    self._loaded[argument] = elements.load(place, argument.type.dtype)
                    self._size += max(argument.type.dtype.itemsize, 8)
                else:
                    self._loaded[argument] = place.load(
                        PTR if isinstance(argument, Address) else I64
                    )
                    self._size += 8
        return self._loaded[argument]
