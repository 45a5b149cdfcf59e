"""Values of generated code. Computing with them in Python appends instructions to their function.

Wherever a value is taken, a Python number will do: it becomes a constant of the other's type.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, TypeAlias, overload

from dy2st_runtime.native.llvm.types import BOOL, I32, I64, PTR, U64, Ty, ty

if TYPE_CHECKING:
    from dy2st_runtime.native.llvm.function import Function

_PREDICATES = {"<": "lt", "<=": "le", ">": "gt", ">=": "ge"}


class Val:
    __slots__ = ("function", "text", "ty")

    def __init__(self, function: Function, type_: Ty, text: str) -> None:
        self.function, self.ty, self.text = function, type_, text

    def __str__(self) -> str:
        return f"{self.ty.text} {self.text}"

    def __bool__(self) -> bool:
        raise TypeError("a value of generated code has no truth yet")

    def like(self, other: Operand) -> Val:
        """`other` as a value of this type."""
        return other if isinstance(other, Val) else self.function.constant(self.ty, other)

    def _binary(self, integer: str, floating: str, other: Operand) -> Val:
        opcode = floating if self.ty.kind == "f" else integer
        return self.function.value(self.ty, f"{opcode} {self}, {self.like(other).text}")

    def _signed(self, signed: str, unsigned: str) -> str:
        return signed if self.ty.kind == "i" else unsigned

    def _is_int(self, other: Operand, number: int) -> bool:
        return self.ty.kind != "f" and isinstance(other, int) and other == number

    def __add__(self, other: Operand) -> Val:
        """On a pointer, it adds bytes."""
        if self._is_int(other, 0):
            return self
        if self.ty is PTR:
            offset = other if isinstance(other, Val) else f"i64 {other}"
            return self.function.value(PTR, f"getelementptr i8, {self}, {offset}")
        return self._binary("add", "fadd", other)

    def __sub__(self, other: Operand) -> Val:
        return self if self._is_int(other, 0) else self._binary("sub", "fsub", other)

    def __mul__(self, other: Operand) -> Val:
        return self if self._is_int(other, 1) else self._binary("mul", "fmul", other)

    __radd__ = __add__
    __rmul__ = __mul__

    def __rsub__(self, other: Operand) -> Val:
        return self.like(other) - self

    def __truediv__(self, other: Operand) -> Val:
        """Integers round towards zero, as in C."""
        if self._is_int(other, 1):
            return self
        return self._binary(self._signed("sdiv", "udiv"), "fdiv", other)

    def __rtruediv__(self, other: Operand) -> Val:
        return self.like(other) / self

    def remainder(self, other: Operand) -> Val:
        return self._binary(self._signed("srem", "urem"), "frem", other)

    def __and__(self, other: Operand) -> Val:
        return self._binary("and", "", other)

    def __or__(self, other: Operand) -> Val:
        return self._binary("or", "", other)

    def __xor__(self, other: Operand) -> Val:
        return self._binary("xor", "", other)

    __rand__ = __and__
    __ror__ = __or__

    def __lshift__(self, other: Operand) -> Val:
        return self._binary("shl", "", other)

    def __rshift__(self, other: Operand) -> Val:
        return self._binary(self._signed("ashr", "lshr"), "", other)

    def __invert__(self) -> Val:
        return self ^ -1

    def __neg__(self) -> Val:
        return self.function.value(self.ty, f"fneg {self}") if self.ty.kind == "f" else 0 - self

    def __abs__(self) -> Val:
        if self.ty.kind == "f":
            return self.intrinsic("fabs")
        return select(self < 0, -self, self) if self.ty.kind == "i" else self

    def _compare(self, integer: str, floating: str, other: Operand) -> Val:
        test = f"fcmp {floating}" if self.ty.kind == "f" else f"icmp {integer}"
        return self.function.value(BOOL.like(self.ty), f"{test} {self}, {self.like(other).text}")

    def _order(self, symbol: str, other: Operand) -> Val:
        predicate = _PREDICATES[symbol]
        return self._compare(self._signed("s", "u") + predicate, f"o{predicate}", other)

    def __eq__(self, other: Operand) -> Val:  # type: ignore[override]
        return self._compare("eq", "oeq", other)

    def __ne__(self, other: Operand) -> Val:  # type: ignore[override]
        return self._compare("ne", "une", other)

    def __lt__(self, other: Operand) -> Val:
        return self._order("<", other)

    def __le__(self, other: Operand) -> Val:
        return self._order("<=", other)

    def __gt__(self, other: Operand) -> Val:
        return self._order(">", other)

    def __ge__(self, other: Operand) -> Val:
        return self._order(">=", other)

    def is_nan(self) -> Val:
        return self._compare("", "uno", self)

    def to(self, element: Ty) -> Val:
        """A conversion that keeps the number where it can, as C's does."""
        source, target = self.ty, element.like(self.ty)
        if source.text == target.text:
            return Val(self.function, target, self.text)
        widens = target.bits > source.bits
        if source.kind == "f" and target.kind != "f":
            opcode = "fptosi" if target.kind == "i" else "fptoui"
            converted = self.function.value(target, f"{opcode} {self} to {target.text}")
            return self.function.value(target, f"freeze {converted}")  # out of range is poison
        if source.kind == "f":
            opcode = "fpext" if widens else "fptrunc"
        elif target.kind == "f":
            opcode = self._signed("sitofp", "uitofp")
        elif "p" in (source.kind, target.kind):
            opcode = "ptrtoint" if source.kind == "p" else "inttoptr"
        else:
            opcode = self._signed("sext", "zext") if widens else "trunc"
        return self.function.value(target, f"{opcode} {self} to {target.text}")

    def bits_as(self, kind: str) -> Val:
        target = ty(kind, self.ty.bits, self.ty.lanes)
        if target.text == self.ty.text:
            return Val(self.function, target, self.text)
        return self.function.value(target, f"bitcast {self} to {target.text}")

    def intrinsic(self, name: str, *others: Operand) -> Val:
        """One whose operands and result all have this type."""
        callee = f"llvm.{name}.{self.ty.suffix}"
        return self.function.call(self.ty, callee, self, *map(self.like, others))

    def any(self) -> Val:
        if self.ty.lanes == 1:
            return self
        return self.function.call(BOOL, f"llvm.vector.reduce.or.{self.ty.suffix}", self)

    def lane(self, position: int) -> Val:
        if self.ty.lanes == 1:
            return self
        return self.function.value(self.ty.with_lanes(1), f"extractelement {self}, i32 {position}")

    def splat(self, lanes: int) -> Val:
        if self.ty.lanes == lanes:
            return self
        vector = self.ty.with_lanes(lanes)
        first = self.function.value(vector, f"insertelement {vector.text} poison, {self}, i32 0")
        return first.shuffle([0] * lanes)

    def shuffle(self, positions: Sequence[int], other: Val | None = None) -> Val:
        """Lanes of this vector and then of `other`, by their positions."""
        second = self if other is None else other
        if len(positions) == 1 or self.ty.lanes == 1:
            halves = (divmod(position, self.ty.lanes) for position in positions)
            return from_lanes([(self, second)[half].lane(lane) for half, lane in halves])
        mask = f"<{len(positions)} x i32> <{', '.join(f'i32 {p}' for p in positions)}>"
        shuffled = self.ty.with_lanes(len(positions))
        return self.function.value(shuffled, f"shufflevector {self}, {second}, {mask}")

    def stepped(self, count: Int, size: Int) -> Val:
        """This pointer, so many steps of `size` bytes on, in the form that LLVM follows best."""
        if isinstance(count, Val) and isinstance(size, int) and size > 0:
            return self.function.value(PTR, f"getelementptr [{size} x i8], {self}, {count}")
        offset: Val | int = count * size
        return self + offset

    def load(self, type_: Ty) -> Val:
        return self.function.value(type_, f"load {type_.text}, {self}, align 1")

    def load_where(self, mask: Val, other: Val) -> Val:
        """The lanes outside the mask are `other`'s, and their memory is not touched."""
        callee, alignment = f"llvm.masked.load.{other.ty.suffix}.p0", self.function.constant(I32, 1)
        return self.function.call(other.ty, callee, self, alignment, mask, other)

    def store(self, value: Val | int) -> None:
        """A Python int is stored in 64 bits."""
        self.function.emit(f"store {self.function.int64(value)}, {self}, align 1")


Operand: TypeAlias = Val | int | float
Int: TypeAlias = Any  # an i64 value, or a Python int where it is known


@overload
def select(condition: Val, chosen: Operand, other: Operand) -> Val: ...
@overload
def select(condition: bool, chosen: Operand, other: Operand) -> Int: ...
def select(condition: Val | bool, chosen: Operand, other: Operand) -> Any:
    if isinstance(condition, bool):
        return chosen if condition else other
    function = condition.function
    typed = next((x for x in (chosen, other) if isinstance(x, Val)), None)
    if typed is None:
        typed = function.constant(I64.like(condition.ty), 0)
    choice = f"select {condition}, {typed.like(chosen)}, {typed.like(other)}"
    return function.value(typed.ty, f"{choice}, !unpredictable !{{}}")  # or x86 may branch


def smaller(left: Int, right: Int) -> Int:
    return select(left < right, left, right)


def larger(left: Int, right: Int) -> Int:
    return select(left > right, left, right)


def quotient(dividend: Int, divisor: Int) -> Int:
    """Of two ints that are not negative."""
    if isinstance(dividend, Val):
        return (dividend.to(U64) / divisor).to(I64)
    return dividend // divisor if isinstance(divisor, int) else dividend / divisor


def from_lanes(lanes: Sequence[Val]) -> Val:
    if len(lanes) == 1:
        return lanes[0]
    function = lanes[0].function
    vector = Val(function, lanes[0].ty.with_lanes(len(lanes)), "poison")
    for position, lane in enumerate(lanes):
        vector = function.value(vector.ty, f"insertelement {vector}, {lane}, i32 {position}")
    return vector
