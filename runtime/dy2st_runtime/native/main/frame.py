"""Where the program's values are while it runs: in registers, or behind the slots that own them.

A slot is released when it is overwritten, and all are on the way out, so no path leaks.
"""

from __future__ import annotations

import contextlib
from collections import ChainMap
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from dy2st_ops.ir import Value
from dy2st_ops.library.numbers import Constant, SizeOf, Undefined
from dy2st_ops.sizes import Application, Atom, Size, Symbol
from dy2st_ops.types import Array, Object, named_sizes
from dy2st_runtime.native.kernels import elements
from dy2st_runtime.native.kernels.elements import Element
from dy2st_runtime.native.kernels.ufuncs import floor_divmod
from dy2st_runtime.native.llvm.function import Function
from dy2st_runtime.native.llvm.types import PTR, U8
from dy2st_runtime.native.llvm.values import Int, Val, larger, select, smaller
from dy2st_runtime.native.plan.windows import Windows
from dy2st_runtime.native.support import layout
from dy2st_runtime.native.support.objects import tuple_item, word

# Stands for an array that a path does not have. Any of its sizes and strides can be read.
_NO_ARRAY = np.empty((0,) * 32)


class Frame:
    def __init__(self, f: Function, windows: Windows) -> None:
        self.f, self.windows = f, windows
        self.kept: list[Any] = []  # becomes the tuple that the function gets as `self`
        self.error = f.label()  # an exception is set
        self.out_of_memory = f.label()
        self._slot_array = Val(f, PTR, "%slots")
        self._numbers: dict[Value, Element] = {}
        self._objects: dict[Value, Val] = {}
        self._data: dict[Value, Val] = {}
        self._slots: dict[Value, tuple[int, bool]] = {}
        self._symbols: dict[Symbol, Int] = {}
        self._positions: dict[int, int] = {}
        self._computed: ChainMap[object, Any] = ChainMap()

    @contextlib.contextmanager
    def scope(self) -> Iterator[None]:
        """What is computed on demand inside is not seen behind it."""
        self._computed = self._computed.new_child()
        yield
        self._computed = self._computed.parents

    def keep(self, value: Any) -> Val:
        """A borrowed reference to an object that lives as long as the code."""
        if id(value) not in self._positions:
            self._positions[id(value)] = len(self.kept)
            self.kept.append(value)
        return tuple_item(self.f.parameters[0], self._positions[id(value)])

    def new_reference(self, value: Any) -> Val:
        reference = self.keep(value)
        self.f.run("Py_IncRef", reference)
        return reference

    def table(self, numbers: Sequence[int]) -> Val:
        return (self.keep(np.array(numbers, np.int64)) + layout.DATA).load(PTR)

    def size(self, size: Size) -> Int:
        if isinstance(size, int):
            return size
        if size not in self._computed:
            total: Int = 0
            for product, coefficient in size.terms.items():
                term: Int = coefficient
                for atom in product:
                    term = self._atom(atom) * term
                total = term + total
            self._computed[size] = total
        return self._computed[size]

    def _atom(self, atom: Atom) -> Int:
        if isinstance(atom, Symbol):
            return self._symbols[atom]
        assert isinstance(atom, Application)
        if atom not in self._computed:
            first, *others = (self.f.int64(self.size(argument)) for argument in atom.arguments)
            if atom.function == "if_negative":
                first = select(first < 0, *others)
            for other in others if atom.function != "if_negative" else ():
                first = _SIZE_FUNCTIONS[atom.function](first, other)
            self._computed[atom] = first
        return self._computed[atom]

    def has_symbol(self, name: Symbol) -> bool:
        return name in self._symbols

    def define_symbol(self, name: Symbol, number: Int) -> None:
        self._symbols[name] = number

    def number(self, value: Value) -> Element:
        """A Python number or a NumPy scalar."""
        match value.op:
            case Constant(known):
                return elements.constant(self.f, value.type.dtype, known)
            case Undefined():
                return elements.constant(self.f, value.type.dtype, 0)
            case SizeOf(size):
                return self.f.int64(self.size(size))
        return self._given_number(value)

    def argument(self, given: Any) -> Val:
        """A real number that a host call takes: a value, or a constant of the call's own."""
        if isinstance(given, Value):
            number: Val = self.number(given)
        else:
            number = elements.constant(self.f, np.dtype(type(given)), given)
        return number

    def _given_number(self, value: Value) -> Element:
        return self._numbers[value]

    def define_number(self, value: Value, element: Element, horizon: int) -> None:
        self._numbers[value] = element
        for _, name in named_sizes(value.type):
            if name.serial >= horizon and name not in self._symbols:
                self._symbols[name] = element

    def object(self, owner: Value) -> Val:
        """A borrowed reference."""
        match owner.op:
            case Constant(known):
                return self.keep(known)
            case Undefined():
                return self.keep(None if isinstance(owner.type, Object) else _NO_ARRAY)
        return self._objects[owner]

    def define_object(self, value: Value, reference: Val, horizon: int) -> None:
        """An array's new symbols come from the object itself."""
        self._objects[value] = reference
        if not isinstance(value.type, Array):
            return
        self._data[value] = (reference + layout.DATA).load(PTR)
        for axis, name in named_sizes(value.type):
            if name.serial >= horizon and name not in self._symbols:
                self._symbols[name] = self.field(reference, layout.SHAPE, axis)
        for axis, name in self.windows.stride_symbols(value):
            stride = self.field(reference, layout.STRIDES, axis)
            self._symbols[name] = stride >> value.type.dtype.itemsize.bit_length() - 1

    @staticmethod
    def field(array: Val, field: int, axis: int) -> Val:
        return word((array + field).load(PTR), axis)

    def define_memory(self, value: Value, data: Val) -> None:
        self._data[value] = data

    def data(self, array: Value) -> Val:
        """The address of its first element."""
        if array in self._data:
            return self._data[array]
        if array not in self._computed:
            is_window = self.windows.is_window(array)
            self._computed[array] = (self._data_of_view if is_window else self._data_of_owner)(
                array
            )
        data: Val = self._computed[array]
        return data

    def _data_of_owner(self, owner: Value) -> Val:
        return (self.object(owner) + layout.DATA).load(PTR)

    def _data_of_view(self, view: Value) -> Val:
        assert view.node is not None
        offset: Val | int = self.size(self.windows.offset(view.node))
        return self.data(view.node.operands[0]) + offset

    def slot(self, owner: Value, is_block: bool = False) -> Val:
        if owner not in self._slots:
            self._slots[owner] = len(self._slots), is_block
        number, is_block = self._slots[owner]
        return self._slot_array + (16 * number + 8 * is_block)

    def close(self) -> None:
        """Release all slots. Only now is it known how many there are to set up."""
        f, count = self.f, len(self._slots)
        with f.at_entry():
            f.emit(f"{self._slot_array.text} = alloca [{2 * count} x ptr]")
            zero, is_volatile = f.constant(U8, 0), False
            f.run("llvm.memset.p0.i64", self._slot_array, zero, 16 * count, is_volatile)
        self._release_all()

    def _release_all(self) -> None:
        self.f.run("release_all", self._slot_array, len(self._slots))

    def take_block(self, size: Int) -> Val:
        return self.f.call(PTR, "pool_take", self.f.null, size)

    def give_block(self, block: Val) -> None:
        self.f.run("pool_give", self.f.null, block)

    def own(self, owner: Value, reference: Val) -> None:
        """Put a new reference in the owner's slot, in place of the one that is there."""
        slot = self.slot(owner)
        old = slot.load(PTR)
        slot.store(reference)
        self.f.run("Py_DecRef", old)

    def release(self, owner: Value) -> None:
        if owner not in self._slots:
            return
        if self._slots[owner][1]:
            slot = self.slot(owner)
            self.give_block(slot.load(PTR))
            slot.store(self.f.null)
        else:
            self.own(owner, self.f.null)


_SIZE_FUNCTIONS: dict[str, Callable[[Val, Val], Val]] = {
    "floordiv": lambda a, b: floor_divmod(a, b)[0],
    "mod": lambda a, b: floor_divmod(a, b)[1],
    "min": smaller,
    "max": larger,
    "broadcast": lambda a, b: select(a == 1, b, a),
}
