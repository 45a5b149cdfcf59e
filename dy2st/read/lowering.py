"""The operations of Python that both readers meet, in terms of flow."""

from __future__ import annotations

import operator
from collections.abc import Callable
from types import CodeType
from typing import Any

from dy2st.read import flow, intrinsics
from dy2st.read.builder import NONE, NOTHING, Builder, HandlerLabel, Label, parameter_count
from dy2st.read.flow import Literal, Operand, Register

# Flow has no frame object with variables in it, for these to look at.
_FRAME_BUILTINS = frozenset({"locals", "eval", "exec", "breakpoint"})
_FRAME_BUILTINS_WITHOUT_ARGUMENTS = frozenset({"vars", "dir"})
_FRAME_GETTERS = frozenset({"_getframe", "currentframe"})


class Lowering(Builder):
    """Each method pops its operands, in the order in which Python evaluates them."""

    # Names

    def load_global(self, name: str) -> None:
        if name in _FRAME_BUILTINS or name in _FRAME_GETTERS:
            raise self._refuse_frame_access(name)
        self.emit(flow.LoadGlobal(self.push_temporary(), name, line=self.line))

    def store_global(self, name: str) -> None:
        self.emit(flow.StoreGlobal(name, self.pop(), line=self.line))

    def delete_global(self, name: str) -> None:
        self.emit(flow.StoreGlobal(name, NOTHING, line=self.line))

    def load_cell(self, cell: Register) -> None:
        self.emit(flow.LoadCell(self.push_temporary(), cell, line=self.line))

    def store_cell(self, cell: Register) -> None:
        self.emit(flow.StoreCell(cell, self.pop(), line=self.line))

    def delete_cell(self, cell: Register) -> None:
        self.load_cell(cell)  # raises if it is empty
        self.pop()
        self.emit(flow.StoreCell(cell, NOTHING, line=self.line))

    def delete(self, variable: Register) -> None:
        self.load(variable)  # raises if it is unbound
        self.pop()
        self.unbind(variable)

    def load_attribute(self, name: str) -> None:
        if name in _FRAME_GETTERS:
            raise self._refuse_frame_access(name)
        self.apply(getattr, self.pop(), Literal(name))

    def store_attribute(self, name: str) -> None:
        value, owner = self.pop_many(2)
        self.perform(setattr, owner, Literal(name), value)

    def store_item(self) -> None:
        value, container, key = self.pop_many(3)
        self.perform(operator.setitem, container, key, value)

    def import_module(self, name: str, fromlist: tuple[str, ...] | None, level: int) -> None:
        self.emit(flow.Import(self.push_temporary(), name, fromlist, level, line=self.line))

    def import_from(self, name: str) -> None:
        """The module stays on the stack."""
        if name in _FRAME_GETTERS:
            raise self._refuse_frame_access(name)
        self.apply(intrinsics.import_from, self.peek(), Literal(name))

    def _refuse_frame_access(self, name: str) -> Exception:
        return self.refuse(f"it looks at its own frame with {name}()")

    # Functions and calls

    def make_function(self, code: CodeType, cells: tuple[Register, ...], *names: str) -> None:
        """Pops a value for each of the named attributes."""
        attributes = tuple(zip(names, self.pop_many(len(names)), strict=True))
        self.emit(flow.MakeFunction(self.push_temporary(), code, cells, attributes, line=self.line))

    def call(self, count: int, keywords: tuple[str, ...] = ()) -> None:
        if count == 0:
            match self.producer_of(self.peek()):
                case flow.LoadGlobal(name="super"):
                    self._push_super_arguments()
                    count = 2
                case flow.LoadGlobal(name=name) if name in _FRAME_BUILTINS_WITHOUT_ARGUMENTS:
                    raise self._refuse_frame_access(name)
        arguments = self.pop_many(count)
        callee = self.pop()
        self.emit(flow.Call(self.push_temporary(), callee, arguments, keywords, line=self.line))

    def _push_super_arguments(self) -> None:
        code = self.code
        if not code.co_argcount or "__class__" not in code.co_freevars:
            raise self.refuse("it calls super() outside a method")
        self.load_cell(parameter_count(code) + code.co_freevars.index("__class__"))
        if code.co_varnames[0] in code.co_cellvars:
            self.load_cell(0)
        else:
            self.load(0)

    def call_spread(self) -> None:
        """Pops a callee, an iterable of arguments and a fresh dict of keywords."""
        self.swap()
        if not isinstance(getattr(self.peek(), "value", None), tuple):
            self.reduce(tuple, 1)
        callee, keywords, arguments = self.pop_many(3)
        target = self.push_temporary()
        self.emit(flow.CallSpread(target, callee, arguments, keywords, line=self.line))

    # Expressions

    def contains(self, negated: bool) -> None:
        self.swap()
        self.reduce(operator.contains, 2)
        if negated:
            self.reduce(operator.not_, 1)

    def add_to(self, depth: int, add: Callable[..., Any], count: int = 1) -> None:
        """Pop `count` slots into the container that then lies at `depth`."""
        additions = self.pop_many(count)
        self.perform(add, self.peek(depth), *additions)

    def unpack(self, before: int, after: int | None = None) -> None:
        """Replace an iterable by a tuple of its items. `after` counts those behind a star."""
        if after is None:
            self.apply(intrinsics.unpack, self.pop(), Literal(before))
        else:
            self.apply(intrinsics.unpack_starred, self.pop(), Literal(before), Literal(after))

    def push_item(self, index: int) -> None:
        """Push an item of the tuple that stays on the stack."""
        self.apply(operator.getitem, self.peek(), Literal(index))

    # Generators

    def yield_value(self) -> None:
        value = self.pop()
        self.emit(flow.Yield(self.push_temporary(), value, line=self.line))

    def yield_from(self, result_is_used: bool) -> None:
        """A loop that passes on what is sent or thrown, and pushes the delegate's result.

        Where the result is dropped, ordinary steps are a plain `Next`.
        """
        advance, offer, resumed, finished = Label(), Label(), Label(), Label()
        self.reduce(iter, 1)
        self._detach(self.stack)
        delegate, item = self.peek(), self.push_temporary()
        if result_is_used:
            self.apply(intrinsics.send_to_delegate, delegate, NONE)
            self._take_step(item, finished)
        else:
            self.emit(flow.Move(item, NONE, line=self.line))
            self.place_loop(advance)
            self.next_item(delegate, finished)
            self._store_temporary(item)
        self.place_loop(offer)

        outer, thrown = self.handler, HandlerLabel(depth=len(self.stack))
        self.protect(thrown)
        self.copy()
        self.yield_value()
        self.protect(outer)
        if not result_is_used:
            self._jump_if_none(advance)
        self.apply(intrinsics.send_to_delegate, delegate, self.pop())
        self.jump(resumed)
        self.place_handler(thrown)
        self.apply(intrinsics.throw_into_delegate, delegate, self.pop())
        self.place(resumed)
        self._take_step(item, finished)
        self.jump(offer)

        self.place(finished)
        self.swap()
        self.pop()

    def _store_temporary(self, register: Register) -> None:
        self.emit(flow.Move(register, self.pop(), line=self.line))

    def _take_step(self, item: Register, finished: Label) -> None:
        """Pops what the delegate did: `(whether it finished, its item or result)`."""
        self.push_item(1)
        self._store_temporary(item)
        self.apply(operator.getitem, self.pop(), Literal(0))
        self.branch(finished, when=True)

    def _jump_if_none(self, label: Label) -> None:
        """The value is popped only if the jump is taken."""
        otherwise = Label()
        self.apply(operator.is_, self.peek(), NONE)
        self.branch(otherwise, when=False)
        self.pop()
        self.jump(label)
        self.place(otherwise)

    # Leaving, and exceptions

    def return_value(self) -> None:
        self.terminate(flow.Return(self.pop(), line=self.line))

    def raise_exception(self, count: int) -> None:
        """Pops nothing for a bare `raise`, or an exception, or an exception and its cause."""
        if count:
            make = intrinsics.make_exception if count == 1 else intrinsics.make_exception_from
            self.reduce(make, count)
        self.terminate(flow.Raise(self.pop() if count else None, line=self.line))

    def raise_again(self) -> None:
        self.terminate(flow.Raise(self.pop(), again=True, line=self.line))

    def begin_handling(self) -> None:
        """Slip the exception that was being handled under the new one."""
        exception = self.peek()
        self.emit(flow.SwapHandled(self.push_temporary(), exception, line=self.line))
        self.swap()

    def end_handling(self) -> None:
        previous = self.pop()
        self.emit(flow.SwapHandled(self.push_temporary(), previous, line=self.line))
        self.pop()

    def enter_context(self) -> None:
        """Replace a manager by its bound `__exit__` and the result of its `__enter__`."""
        manager = self.peek()
        self.apply(intrinsics.special_method, manager, Literal("__enter__"))
        self.swap()
        self.apply(intrinsics.special_method, self.pop(), Literal("__exit__"))
        self.swap()
        self.call(0)

    def exit_context_with(self, exit_method: Operand) -> None:
        """Push what `__exit__` makes of the exception, which stays on the stack."""
        exception = self.peek()
        self.stack.append(exit_method)
        self.apply(type, exception)
        self.stack.append(exception)
        self.apply(getattr, exception, Literal("__traceback__"))
        self.call(3)
