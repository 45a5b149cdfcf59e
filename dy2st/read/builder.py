"""Builds flow from the operations of a stack machine, which is how both readers see Python.

The stack exists only while reading. Its slots name the literal, variable or temporary that holds
each value, so loading a constant or a bound variable, copying and swapping cost no instruction.
"""

from __future__ import annotations

import inspect
import operator
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from types import CodeType
from typing import Any, NamedTuple, TypeAlias, cast

from dy2st.read import flow, intrinsics
from dy2st.read.errors import Unreadable
from dy2st.read.flow import UNBOUND, Flow, Instruction, Literal, Operand, Register
from dy2st.read.layout import Catch, Draft, lay_out
from dy2st.read.operands import NEVER_RAISE, target_of

NONE = Literal(None)
NOTHING = Literal(UNBOUND)

_PREDICATES = frozenset(
    {
        operator.truth,
        operator.not_,
        operator.is_,
        operator.is_not,
        operator.contains,
        intrinsics.exception_matches,
    }
)


class Placeholder:
    """A slot that holds no run-time value."""


Slot: TypeAlias = Operand | Placeholder


class _Edge(NamedTuple):
    """A draft that waits for its jump, and the state in which it ends."""

    draft: Draft
    stack: list[Slot]
    bound: int
    line: int


@dataclass(slots=True, eq=False)
class Label:
    """A place to jump to. Only a loop's label may be jumped to after it has been placed."""

    edges: list[_Edge] = field(default_factory=list)
    loop_header: _Edge | None = None


@dataclass(slots=True, eq=False)
class HandlerLabel(Catch):
    """A place for exceptions to go, where `depth` slots of the stack survive."""

    depth: int = 0
    stack: list[Slot] | None = None
    bound: int = -1


def parameter_count(code: CodeType) -> int:
    starred = code.co_flags & (inspect.CO_VARARGS | inspect.CO_VARKEYWORDS)
    return code.co_argcount + code.co_kwonlyargcount + starred.bit_count()


class Builder:
    def __init__(self, code: CodeType, deleted_names: Collection[str]) -> None:
        self.code = code
        self.line = code.co_firstlineno
        self.stack: list[Slot] = []
        self.reachable = True
        self._deleted_names = deleted_names
        self._deletable = 0
        self._names: list[str | None] = []
        self._temporaries: list[Register] = []
        self._drafts: list[Draft] = []
        self._draft = self._new_draft()
        self._handler: HandlerLabel | None = None
        # The draft whose last instruction has only just run, on the one path that leads here.
        self._producer: Draft | None = None
        for name in (*code.co_varnames[: parameter_count(code)], *code.co_freevars):
            self.new_variable(name)
        self._bound = (1 << len(self._names)) - 1  # a bit for each variable that is surely bound

    def finish(self) -> Flow:
        blocks, loop_ends = lay_out(self._drafts)
        is_generator = bool(self.code.co_flags & inspect.CO_GENERATOR)
        return Flow(self.code, blocks, tuple(self._names), loop_ends, is_generator)

    def refuse(self, reason: str) -> Unreadable:
        return Unreadable(reason, self.line)

    # The stack

    def push_literal(self, value: Any) -> None:
        self.stack.append(Literal(value))

    def pop(self) -> Operand:
        return cast("Operand", self.stack.pop())

    def pop_many(self, count: int) -> tuple[Operand, ...]:
        start = len(self.stack) - count
        slots = tuple(self.stack[start:])
        del self.stack[start:]
        return cast("tuple[Operand, ...]", slots)

    def peek(self, depth: int = 1) -> Operand:
        return cast("Operand", self.stack[-depth])

    def copy(self, depth: int = 1) -> None:
        self.stack.append(self.stack[-depth])

    def swap(self, depth: int = 2) -> None:
        self.stack[-1], self.stack[-depth] = self.stack[-depth], self.stack[-1]

    def push_temporary(self) -> Register:
        """Push a register that no slot is using, as the target of the next instruction."""
        register = self._free_temporary(self.stack)
        self.stack.append(register)
        return register

    def release(self) -> None:
        """Pop a value whose finalizer must run at this very point: the iterator of a loop."""
        slot = self.stack.pop()
        if self._is_temporary(slot) and slot not in self.stack:
            self.emit(flow.Move(cast("Register", slot), NOTHING, line=self.line))

    def _free_temporary(self, taken: Collection[Slot]) -> Register:
        if len(taken) > 16:
            taken = set(taken)
        for register in self._temporaries:
            if register not in taken:
                return register
        self._temporaries.append(len(self._names))
        self._names.append(None)
        return self._temporaries[-1]

    def _is_temporary(self, slot: Slot) -> bool:
        return isinstance(slot, int) and self._names[slot] is None

    def _detach(self, slots: Iterable[Slot]) -> None:
        """Give the stack its own copy of the variables among `slots`, which may soon change."""
        for slot in dict.fromkeys(slots):
            if isinstance(slot, int) and not self._is_temporary(slot):
                copy = self._free_temporary(self.stack)
                self.emit(flow.Move(copy, slot, line=self.line))
                self.stack[:] = [copy if other == slot else other for other in self.stack]

    # Instructions

    def emit(self, instruction: Instruction) -> None:
        if type(instruction) not in NEVER_RAISE:
            self._add_exception_edge()
        self._draft.instructions.append(instruction)
        self._producer = self._draft

    def apply(self, function: Callable[..., Any], *arguments: Operand) -> None:
        """Push the result of a literal function."""
        self.emit(flow.Call(self.push_temporary(), Literal(function), arguments, line=self.line))

    def reduce(self, function: Callable[..., Any], count: int) -> None:
        """Replace the top `count` slots by a literal function of them."""
        self.apply(function, *self.pop_many(count))

    def perform(self, function: Callable[..., Any], *arguments: Operand) -> None:
        """Call a literal function for its effect."""
        self.apply(function, *arguments)
        self.stack.pop()

    def producer_of(self, slot: Slot) -> Instruction | None:
        """The last instruction, if it is what computed `slot`."""
        if self._producer is None or not self._is_temporary(slot):
            return None
        last = self._producer.instructions[-1]
        return last if target_of(last) == slot else None

    def to_bool(self) -> None:
        match self.stack[-1], self.producer_of(self.stack[-1]):
            case Literal(bool()), _:
                pass
            case _, flow.Call(callee=Literal(function)) if function in _PREDICATES:
                pass
            case _:
                self.reduce(operator.truth, 1)

    # Variables

    def new_variable(self, name: str) -> Register:
        register = len(self._names)
        self._names.append(name)
        if name in self._deleted_names:
            self._deletable |= 1 << register
        return register

    def load(self, variable: Register) -> None:
        if self._bound >> variable & 1:
            self.stack.append(variable)
        else:
            self.emit(flow.Load(self.push_temporary(), variable, line=self.line))
            self._bound |= 1 << variable

    def store(self, variable: Register) -> None:
        if variable in self.stack:
            self._detach([variable])
        value = self.pop()
        producer: Any = self.producer_of(value)
        if producer and self._producer and value not in self.stack:
            self._producer.instructions[-1] = replace(producer, target=variable)
        else:
            self.emit(flow.Move(variable, value, line=self.line))
        self._bound |= 1 << variable

    def unbind(self, variable: Register) -> None:
        self.stack.append(NOTHING)
        self.store(variable)
        self._bound &= ~(1 << variable)

    def make_cell(self, variable: Register) -> None:
        """From here on the variable's register holds a cell, which a parameter starts out in."""
        content = variable if variable < parameter_count(self.code) else NOTHING
        self.emit(flow.MakeCell(variable, content, line=self.line))
        self._bound |= 1 << variable

    # Control flow

    def terminate(self, instruction: flow.Return | flow.Raise) -> None:
        self.emit(instruction)
        self.reachable = False

    def jump(self, label: Label) -> None:
        if self.reachable:
            self._connect(self._draft, label)
        self.reachable = False

    def branch(self, label: Label, when: bool, dropping: int = 0) -> None:
        """Pop a value, and jump if its truth is `when`. The jump pops `dropping` more slots."""
        self.to_bool()
        condition = self.pop()
        taken, onward = self._new_draft(), self._new_draft()
        if_true, if_false = (taken, onward) if when else (onward, taken)
        self.emit(flow.Branch(condition, if_true.number, if_false.number, line=self.line))
        self._connect(taken, label, dropping)
        self._continue_in(onward)

    def next_item(self, iterator: Operand, exhausted: Label, dropping: int = 0) -> None:
        """Push the iterator's next item, or else pop `dropping` slots and jump."""
        done, body = self._new_draft(), self._new_draft()
        self._connect(done, exhausted, dropping)
        item = self.push_temporary()
        self.emit(flow.Next(item, iterator, body.number, done.number, line=self.line))
        self._draft = body

    def place(self, label: Label) -> None:
        """Continue at a label, to which the code before it falls through."""
        if self.reachable and not label.edges:
            return
        self.jump(label)
        edges, label.edges = label.edges, []
        if not edges:
            return
        draft, self.stack, self._bound, _ = edges[0]
        if len(edges) > 1:
            draft = self._new_draft()
            self._merge_stacks(edges)
            for edge in edges:
                self._bound &= edge.bound
                edge.draft.instructions.append(flow.Jump(draft.number, line=edge.line))
        self._continue_in(draft)

    def place_loop(self, label: Label) -> None:
        """Continue at a label to which later code jumps back, with the stack as it is now."""
        self.place(label)
        if self.reachable:
            self._detach(self.stack)
            self._bound &= ~self._deletable
            self._start_draft()
            label.loop_header = _Edge(self._draft, self.stack.copy(), self._bound, self.line)

    def _connect(self, draft: Draft, label: Label, dropping: int = 0) -> None:
        header, stack = label.loop_header, self.stack[: len(self.stack) - dropping]
        if header is None:
            label.edges.append(_Edge(draft, stack, self._bound, self.line))
        elif header.stack == stack:
            draft.instructions.append(flow.Jump(header.draft.number, line=self.line))
        else:
            raise self.refuse("a loop changes the stack")

    def _merge_stacks(self, edges: Sequence[_Edge]) -> None:
        """Move each value that depends on the way here into one temporary."""
        columns = list(zip(*(edge.stack for edge in edges), strict=True))
        merged = [column[0] for column in columns]
        for depth, column in enumerate(columns):
            if all(slot == column[0] for slot in column):
                continue
            taken = {slot for other in columns if other is not column for slot in other}
            taken.update(merged[:depth])
            usable = (slot for slot in column if self._is_temporary(slot) and slot not in taken)
            register = cast("Register | None", next(usable, None))
            merged[depth] = register = self._free_temporary(taken) if register is None else register
            for edge, slot in zip(edges, column, strict=True):
                if isinstance(slot, Placeholder):
                    raise self.refuse("two paths disagree about the stack")
                if slot != register:
                    edge.draft.instructions.append(flow.Move(register, slot, line=edge.line))
        self.stack = merged

    def _new_draft(self) -> Draft:
        self._drafts.append(Draft(len(self._drafts)))
        return self._drafts[-1]

    def _start_draft(self) -> None:
        draft = self._new_draft()
        self.emit(flow.Jump(draft.number, line=self.line))
        self._continue_in(draft)

    def _continue_in(self, draft: Draft) -> None:
        self._draft = draft
        self._producer = None
        self.reachable = True

    # Exceptions

    @property
    def handler(self) -> HandlerLabel | None:
        return self._handler

    def protect(self, handler: HandlerLabel | None) -> None:
        """Send the exceptions of the code that follows to `handler`, or to the caller."""
        self._handler = handler
        if handler and self.reachable:
            self._detach(self.stack[: handler.depth])

    def place_handler(self, handler: HandlerLabel) -> None:
        """Continue at a handler, with the exception pushed, unless nothing can raise into it."""
        if handler.stack is not None:
            self._continue_in(self._new_draft())
            self.stack, self._bound = handler.stack.copy(), handler.bound
            handler.draft, handler.target = self._draft.number, self.push_temporary()

    def _add_exception_edge(self) -> None:
        handler = self._handler
        if self._draft.may_raise and self._draft.catch is not handler:
            self._start_draft()
        self._draft.catch = handler
        self._draft.may_raise = True
        if handler:
            surviving = self.stack[: handler.depth]
            if handler.stack not in (None, surviving):
                raise self.refuse("two paths disagree about the stack of a handler")
            handler.stack = surviving
            handler.bound &= self._bound
