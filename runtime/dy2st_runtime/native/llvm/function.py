"""Modules and functions under construction, with structured control flow."""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Iterator, Sequence

from dy2st_runtime.native.llvm.types import BOOL, I64, PTR, Ty
from dy2st_runtime.native.llvm.values import Int, Operand, Val

# The loops that we count ourselves have their vectors already.
_AS_WRITTEN = (
    """!0 = distinct !{!0, !{!"llvm.loop.unroll.disable"}, !{!"llvm.loop.isvectorized", i32 1}}"""
)


class Module:
    """An address of this process enters through `imports`, so that the text can be cached."""

    def __init__(self, prefix: str = "function") -> None:
        self._prefix = prefix  # of the names that it chooses
        self.imports: dict[str, int] = {}
        self.declarations: dict[str, str] = {}
        self._definitions: dict[str, str] = {}
        self._names: dict[str, str] = {}

    def define(self, name: str, function: Function) -> None:
        self._definitions[name] = function.text(name)

    def define_once(self, function: Function) -> str:
        """Define a function unless an equal one exists, and give its name."""
        text = function.text("")
        if text not in self._names:
            self._names[text] = f"{self._prefix}{len(self._names)}"
            self.define(self._names[text], function)
        return self._names[text]

    def import_address(self, address: int) -> str:
        known = (name for name, imported in self.imports.items() if imported == address)
        name = next(known, f"imported{len(self.imports)}")
        self.imports[name] = address
        return name

    @property
    def exports(self) -> list[str]:
        return list(self._definitions)

    def text(self) -> str:
        wanted = (text for name, text in self.declarations.items() if name not in self._definitions)
        return "\n".join([*wanted, *self._definitions.values(), _AS_WRITTEN])


class Variable:
    """A local that can be assigned. LLVM turns it into registers."""

    def __init__(self, function: Function, initial: Val) -> None:
        self._type = initial.ty
        self._address = function.stack(initial.ty.text)
        self.set(initial)

    def get(self) -> Val:
        return self._address.function.value(self._type, f"load {self._type.text}, {self._address}")

    def set(self, value: Operand) -> None:
        function = self._address.function
        typed = value if isinstance(value, Val) else function.constant(self._type, value)
        function.emit(f"store {typed}, {self._address}")


class Function:
    def __init__(self, module: Module, returns: Ty | None, parameters: Sequence[Ty]) -> None:
        self.module = module
        self.parameters = [Val(self, type_, f"%a{i}") for i, type_ in enumerate(parameters)]
        self._returns = returns.text if returns else "void"
        self._prologue: list[str] = []
        self._lines: list[str] = []
        self._numbers = itertools.count()

    def text(self, name: str) -> str:
        parameters = ", ".join(map(str, self.parameters))
        head = f"define {self._returns} @{name}({parameters}) nounwind {{"
        return "\n".join([head, *self._prologue, *self._lines, "}"])

    def emit(self, instruction: str) -> None:
        self._lines.append(instruction)

    def value(self, type_: Ty, instruction: str) -> Val:
        name = f"%v{next(self._numbers)}"
        self._lines.append(f"{name} = {instruction}")
        return Val(self, type_, name)

    def constant(self, type_: Ty, number: float) -> Val:
        return Val(self, type_, type_.literal(number))

    def int64(self, number: Int) -> Val:
        if isinstance(number, Val):
            return number
        return self.constant(BOOL if isinstance(number, bool) else I64, number)

    def ramp(self, lanes: int) -> Val:
        """0, 1, 2 and so on."""
        numbers = ", ".join(f"i64 {lane}" for lane in range(lanes))
        return Val(self, I64.with_lanes(lanes), f"<{numbers}>" if lanes > 1 else "0")

    @property
    def null(self) -> Val:
        return self.constant(PTR, 0)

    def stack(self, what: int | str) -> Val:
        """Room for so many bytes, or for a type, which lasts as long as the call."""
        name = f"%v{next(self._numbers)}"
        content = f"[{what} x i8], align 16" if isinstance(what, int) else what
        self._prologue.append(f"{name} = alloca {content}")
        return Val(self, PTR, name)

    @contextlib.contextmanager
    def at_entry(self) -> Iterator[None]:
        """Write instructions, but no blocks, that run before all others."""
        lines, self._lines = self._lines, self._prologue
        yield
        self._lines = lines

    def stack_of(self, items: Sequence[Int]) -> Val:
        """Values in 8 bytes each."""
        address = self.stack(8 * max(len(items), 1))
        for position, item in enumerate(items):
            (address + 8 * position).store(item)
        return address

    def variable(self, initial: Int) -> Variable:
        return Variable(self, self.int64(initial))

    def symbol(self, name: str) -> Val:
        """The address of a function or of data outside."""
        self.module.declarations.setdefault(name, f"declare void @{name}()")
        return Val(self, PTR, f"@{name}")

    def imported(self, address: int) -> Val:
        return self.symbol(self.module.import_address(address)) if address else self.null

    def call(self, returns: Ty, callee: str | Val, *arguments: Int) -> Val:
        return self.value(returns, self._call_text(returns.text, callee, arguments))

    def call_as_written(self, returns: Ty, callee: str, *arguments: Int) -> Val:
        """For the C library. LLVM's rewrites lose digits of `8 ** x`, and the NaN of an `fmod`."""
        return self.value(returns, f"{self._call_text(returns.text, callee, arguments)} nobuiltin")

    def run(self, callee: str | Val, *arguments: Int) -> None:
        """Call for the effect alone."""
        self.emit(self._call_text("void", callee, arguments))

    def run_inlined(self, callee: str, *arguments: Int) -> None:
        """That is, if this module defines it and is optimised."""
        self.emit(f"{self._call_text('void', callee, arguments)} alwaysinline")

    def _call_text(self, returns: str, callee: str | Val, arguments: Sequence[Int]) -> str:
        typed = [*map(self.int64, arguments)]
        if isinstance(callee, str):
            types = ", ".join(argument.ty.text for argument in typed)
            self.module.declarations[callee] = f"declare {returns} @{callee}({types})"
        target = f"@{callee}" if isinstance(callee, str) else callee.text
        return f"call {returns} {target}({', '.join(map(str, typed))})"

    def overflowing(self, operation: str, left: Val, right: Val) -> tuple[Val, Val]:
        """`sadd`, `ssub` or `smul` of two i64, and whether the result wrapped."""
        call = self._call_text("{i64, i1}", f"llvm.{operation}.with.overflow.i64", [left, right])
        pair = self.value(I64, call).text
        wrapped, overflows = (f"extractvalue {{i64, i1}} {pair}, {i}" for i in range(2))
        return self.value(I64, wrapped), self.value(BOOL, overflows)

    def label(self) -> str:
        return f"b{next(self._numbers)}"

    def place(self, label: str) -> None:
        """Start a block. The one before it must have ended."""
        self.emit(f"{label}:")

    def jump(self, label: str) -> None:
        self.emit(f"br label %{label}")

    def leave_if(self, condition: Val | bool, label: str) -> None:
        """A rare jump."""
        if condition is False:
            return
        following = self.label()
        weights = '!prof !{!"branch_weights", i32 1, i32 2000}'
        self.emit(f"br {self.int64(condition)}, label %{label}, label %{following}, {weights}")
        self.place(following)

    def ret(self, value: Int | None = None) -> None:
        self.emit("ret void" if value is None else f"ret {self.int64(value)}")

    def _has_ended(self) -> bool:
        return bool(self._lines) and self._lines[-1].startswith(("br ", "ret ", "unreachable"))

    def fall_into(self, label: str) -> None:
        if not self._has_ended():
            self.jump(label)
        self.place(label)

    @contextlib.contextmanager
    def when(self, condition: Val | bool) -> Iterator[None]:
        inside, behind = self.label(), self.label()
        self.emit(f"br {self.int64(condition)}, label %{inside}, label %{behind}")
        self.place(inside)
        yield
        self.fall_into(behind)

    @contextlib.contextmanager
    def forever(self) -> Iterator[str]:
        """A loop that is left by a jump to the label given."""
        header, behind = self.label(), self.label()
        self.fall_into(header)
        yield behind
        if not self._has_ended():
            self.jump(header)
        self.place(behind)

    @contextlib.contextmanager
    def counting(self, start: Int, stop: Int, step: int = 1) -> Iterator[Int]:
        """A loop as over `range`. One trip that is known to be the only one needs no loop."""
        if isinstance(start, int) and isinstance(stop, int) and len(range(start, stop, step)) == 1:
            yield start
            return
        counter = self.variable(start)
        with self.when(start < stop):
            header, behind = self.label(), self.label()
            self.fall_into(header)
            index = counter.get()
            yield index
            following = self.value(I64, f"add nsw {index}, {step}")
            counter.set(following)
            self.emit(f"br {following < stop}, label %{header}, label %{behind}, !llvm.loop !0")
            self.place(behind)

    @contextlib.contextmanager
    def aside(self, label: str) -> Iterator[None]:
        """Write a block that only jumps lead to, and which must end."""
        following = self.label()
        self.jump(following)
        self.place(label)
        yield
        self.place(following)
