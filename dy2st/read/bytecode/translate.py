"""Translate decoded bytecode into flow. An operation's rule is the method that bears its name."""

from __future__ import annotations

import functools
import operator
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from types import CodeType
from typing import Any, cast

from dy2st.read import intrinsics
from dy2st.read.builder import NONE, HandlerLabel, Label, Placeholder, parameter_count
from dy2st.read.bytecode import tables
from dy2st.read.bytecode.decode import VERSION, Operation, Protection, Run, decode
from dy2st.read.errors import Unreadable
from dy2st.read.flow import Flow, Literal, Register
from dy2st.read.lowering import Lowering
from dy2st.read.ordering import Irreducible, order_graph

NULL = Placeholder()


@dataclass(eq=False)
class _Hidden(Placeholder):
    """While this is on the stack, a comprehension's own variable stands for the local `index`."""

    index: int
    variable: Register


@dataclass(eq=False)
class _Closure(Placeholder):
    cells: tuple[Register, ...]


@dataclass(eq=False)
class _GeneratorExpression(Placeholder):
    """The function of a generator expression, which is made when it is called."""

    code: CodeType
    cells: tuple[Register, ...]


def read_bytecode(code: CodeType) -> Flow:
    try:
        return _Translator(code, decode(code)).translate()
    except Irreducible:
        raise Unreadable("it has a loop with two entries", code.co_firstlineno) from None


class _Translator(Lowering):
    def __init__(self, code: CodeType, runs: dict[int, Run]) -> None:
        own_names = list(dict.fromkeys(code.co_varnames + code.co_cellvars))
        self._local_names = [*own_names, *code.co_freevars]
        deleted_names = {
            self._local_names[argument]
            for run in runs.values()
            for name, argument, _ in run.operations
            if name == "DELETE_FAST"
        }
        super().__init__(code, deleted_names)
        parameters = parameter_count(code)
        self._variables = [
            *range(parameters),
            *map(self.new_variable, own_names[parameters:]),
            *range(parameters, parameters + len(code.co_freevars)),
        ]
        self._runs = runs
        self._labels: defaultdict[int, Label] = defaultdict(Label)
        self._handlers: dict[int, tuple[HandlerLabel, Protection]] = {}
        self._upcoming: list[Operation] = []  # the rest of the run, last operation first
        self._keywords: tuple[str, ...] = ()
        self._iterators: set[Register] = set()
        self._has_hidden_variables = False

    def translate(self) -> Flow:
        offsets, loop_ends = order_graph(lambda offset: self._runs[offset].successors())
        for position, offset in enumerate(offsets):
            self._enter(offset, is_loop=position in loop_ends)
            if self.reachable:
                self._translate_run(self._runs[offset])
        return self.finish()

    def _enter(self, offset: int, is_loop: bool) -> None:
        if offset in self._handlers:
            handler, protection = self._handlers[offset]
            self.place_handler(handler)
            if self.reachable and protection.pushes_offset:
                self.stack.insert(-1, NULL)
        if is_loop:
            self.place_loop(self._labels[offset])
        else:
            self.place(self._labels[offset])

    def _translate_run(self, run: Run) -> None:
        self.protect(self._handler_for(run.protection) if run.protection else None)
        self._upcoming = upcoming = run.operations[::-1]
        while upcoming:
            name, argument, self.line = upcoming.pop()
            _rule_for(name)(self, argument)
        if run.falls_to is not None:
            self.jump(self._labels[run.falls_to])

    def _handler_for(self, protection: Protection) -> HandlerLabel:
        if protection.target not in self._handlers:
            self._handlers[protection.target] = HandlerLabel(depth=protection.depth), protection
        return self._handlers[protection.target][0]

    def _variable(self, index: int) -> Register:
        if self._has_hidden_variables:
            for slot in reversed(self.stack):
                if isinstance(slot, _Hidden) and slot.index == index:
                    return slot.variable
        return self._variables[index]

    def _pop_literal(self) -> Any:
        return cast("Literal", self.pop()).value

    # The stack

    def POP_TOP(self, _: int) -> None:
        slot = self.stack[-1]
        if slot in self._iterators and not self.producer_of(slot):
            self.release()
            return
        self.stack.pop()
        if isinstance(slot, _Hidden):
            self.unbind(slot.variable)

    def COPY(self, depth: int) -> None:
        self.copy(depth)

    def SWAP(self, depth: int) -> None:
        self.swap(depth)

    def PUSH_NULL(self, _: int) -> None:
        self.stack.append(NULL)

    def LOAD_CONST(self, index: int) -> None:
        self.push_literal(self.code.co_consts[index])

    def LOAD_SMALL_INT(self, value: int) -> None:
        self.push_literal(value)

    def LOAD_COMMON_CONSTANT(self, index: int) -> None:
        self.push_literal(tables.COMMON_CONSTANTS[index])

    def LOAD_ASSERTION_ERROR(self, _: int) -> None:
        self.push_literal(AssertionError)

    # Names

    def LOAD_FAST(self, index: int) -> None:
        self.load(self._variable(index))

    def STORE_FAST(self, index: int) -> None:
        if isinstance(self.stack[-1], _Hidden):
            self.POP_TOP(0)
        else:
            self.store(self._variable(index))

    def DELETE_FAST(self, index: int) -> None:
        self.delete(self._variable(index))

    def LOAD_FAST_AND_CLEAR(self, index: int) -> None:
        self._has_hidden_variables = True
        self.stack.append(_Hidden(index, self.new_variable(self._local_names[index])))

    def MAKE_CELL(self, index: int) -> None:
        self.make_cell(self._variable(index))

    def LOAD_DEREF(self, index: int) -> None:
        self.load_cell(self._variable(index))

    def STORE_DEREF(self, index: int) -> None:
        self.store_cell(self._variable(index))

    def DELETE_DEREF(self, index: int) -> None:
        self.delete_cell(self._variable(index))

    def LOAD_GLOBAL(self, argument: int) -> None:
        if argument & 1:
            self.stack.append(NULL)
        self.load_global(self.code.co_names[argument >> 1])

    def STORE_GLOBAL(self, index: int) -> None:
        self.store_global(self.code.co_names[index])

    def DELETE_GLOBAL(self, index: int) -> None:
        self.delete_global(self.code.co_names[index])

    def IMPORT_NAME(self, argument: int) -> None:
        name = self.code.co_names[argument >> 2 if VERSION >= (3, 15) else argument]
        fromlist = self._pop_literal()
        self.import_module(name, fromlist, level=self._pop_literal())

    def IMPORT_FROM(self, index: int) -> None:
        self.import_from(self.code.co_names[index])

    # Attributes and items

    def LOAD_ATTR(self, argument: int) -> None:
        if VERSION < (3, 12):
            self.load_attribute(self.code.co_names[argument])
        elif argument & 1:
            self.LOAD_METHOD(argument >> 1)
        else:
            self.load_attribute(self.code.co_names[argument >> 1])

    def LOAD_METHOD(self, index: int) -> None:
        self.load_attribute(self.code.co_names[index])
        self.stack.append(NULL)

    def LOAD_SUPER_ATTR(self, argument: int) -> None:
        self.call(2)
        self.load_attribute(self.code.co_names[argument >> 2])
        if argument & 1:
            self.stack.append(NULL)

    def STORE_ATTR(self, index: int) -> None:
        self.store_attribute(self.code.co_names[index])

    def DELETE_ATTR(self, index: int) -> None:
        self.perform(delattr, self.pop(), Literal(self.code.co_names[index]))

    def STORE_SUBSCR(self, _: int) -> None:
        self.store_item()

    def DELETE_SUBSCR(self, _: int) -> None:
        self.perform(operator.delitem, *self.pop_many(2))

    def BINARY_SLICE(self, _: int) -> None:
        self.reduce(slice, 2)
        self.reduce(operator.getitem, 2)

    def STORE_SLICE(self, _: int) -> None:
        self.reduce(slice, 2)
        self.store_item()

    # Operators

    def BINARY_OP(self, index: int) -> None:
        self.reduce(tables.BINARY_OPERATORS[index], 2)

    def COMPARE_OP(self, argument: int) -> None:
        self.reduce(tables.COMPARISONS[argument >> tables.COMPARISON_SHIFT], 2)
        if VERSION >= (3, 13) and argument & 16:
            self.to_bool()

    def IS_OP(self, negated: int) -> None:
        self.reduce(operator.is_not if negated else operator.is_, 2)

    def CONTAINS_OP(self, negated: int) -> None:
        self.contains(bool(negated))

    def TO_BOOL(self, _: int) -> None:
        self.to_bool()

    # Displays and unpacking

    def BUILD_TUPLE(self, count: int) -> None:
        match self._upcoming[-1:]:
            case [("LOAD_CONST", index, _)] if _is_closure_code(self.code.co_consts[index]):
                self.stack.append(_Closure(cast("tuple[Register, ...]", self.pop_many(count))))
            case _:
                self.reduce(intrinsics.build_tuple, count)

    def BUILD_MAP(self, count: int) -> None:
        self.reduce(intrinsics.build_dict, 2 * count)

    def BUILD_CONST_KEY_MAP(self, count: int) -> None:
        keys = map(Literal, self._pop_literal())
        pairs = zip(keys, self.pop_many(count), strict=True)
        self.apply(intrinsics.build_dict, *(operand for pair in pairs for operand in pair))

    def CONVERT_VALUE(self, index: int) -> None:
        if conversion := tables.CONVERSIONS[index]:
            self.reduce(conversion, 1)

    def FORMAT_VALUE(self, flags: int) -> None:
        count = 2 if flags & 4 else 1  # with a format spec, or without
        self.swap(count)
        self.CONVERT_VALUE(flags & 3)
        self.swap(count)
        self.reduce(format, count)

    def UNPACK_SEQUENCE(self, count: int) -> None:
        self.unpack(count)
        self._spread(count)

    def UNPACK_EX(self, counts: int) -> None:
        after, before = divmod(counts, 256)
        self.unpack(before, after)
        self._spread(before + 1 + after)

    def _spread(self, count: int) -> None:
        """Replace a tuple by its items, the first on top. Leading stores take theirs directly."""
        stored = 0
        while stored < count and self._upcoming and self._upcoming[-1].name == "STORE_FAST":
            self.push_item(stored)
            self.STORE_FAST(self._upcoming.pop().argument)
            stored += 1
        for index in reversed(range(stored, count)):
            self.push_item(index)
            self.swap()
        self.pop()

    # Functions and calls

    def MAKE_FUNCTION(self, flags: int) -> None:
        code = self._pop_literal()
        cells = cast("_Closure", self.stack.pop()).cells if code.co_freevars else ()
        if VERSION >= (3, 15) and code.co_name == "<genexpr>":
            self.stack.append(_GeneratorExpression(code, cells))
            return
        names = [name for flag, name in tables.FUNCTION_ATTRIBUTES.items() if flags & flag]
        if "__annotations__" in names:  # a tuple in which names and values alternate
            self.push_literal(intrinsics.build_dict)
            self.swap()
            self.apply(intrinsics.build_dict)
            self.call_spread()
        self.make_function(code, cells, *names)

    def KW_NAMES(self, index: int) -> None:
        self._keywords = self.code.co_consts[index]

    def CALL_KW(self, count: int) -> None:
        self._keywords = self._pop_literal()
        self.CALL(count)

    def CALL(self, count: int) -> None:
        keywords, self._keywords = self._keywords, ()
        callee = self.stack[-count - 2]
        if isinstance(callee, _GeneratorExpression):
            # It starts with `iter`, ahead of its first `next`. In flow that is the caller's job.
            self.reduce(iter, 1)
            self.make_function(callee.code, callee.cells)
            self.swap(3)
            self.pop()
        if not self._remove_null(below=count):
            count += 1
        self.call(count, keywords)

    def CALL_FUNCTION_EX(self, has_keywords: int) -> None:
        if VERSION >= (3, 14):
            has_keywords = self.stack[-1] is not NULL
            if not has_keywords:
                self.stack.pop()
        if not has_keywords:
            self.apply(intrinsics.build_dict)
        self._remove_null(below=2)
        self.call_spread()

    def _remove_null(self, below: int) -> bool:
        """Under its arguments a call has two slots: the callee, and NULL or one more argument."""
        for depth in (below + 1, below + 2):
            if self.stack[-depth] is NULL:
                del self.stack[-depth]
                return True
        return False

    # Jumps and loops

    def JUMP(self, offset: int) -> None:
        self.jump(self._labels[offset])

    def POP_JUMP_IF_TRUE(self, offset: int) -> None:
        self.branch(self._labels[offset], when=True)

    def POP_JUMP_IF_FALSE(self, offset: int) -> None:
        self.branch(self._labels[offset], when=False)

    def POP_JUMP_IF_NONE(self, offset: int) -> None:
        self.apply(operator.is_, self.pop(), NONE)
        self.POP_JUMP_IF_TRUE(offset)

    def POP_JUMP_IF_NOT_NONE(self, offset: int) -> None:
        self.apply(operator.is_, self.pop(), NONE)
        self.POP_JUMP_IF_FALSE(offset)

    def JUMP_IF_TRUE_OR_POP(self, offset: int) -> None:
        self.copy()
        self.POP_JUMP_IF_TRUE(offset)
        self.pop()

    def JUMP_IF_FALSE_OR_POP(self, offset: int) -> None:
        self.copy()
        self.POP_JUMP_IF_FALSE(offset)
        self.pop()

    def GET_ITER(self, _: int) -> None:
        if not (self._upcoming and self._upcoming[-1].name == "RETURN_GENERATOR"):  # see CALL
            self.reduce(iter, 1)
        if VERSION >= (3, 15):
            self.stack.append(NULL)

    def FOR_ITER(self, offset: int) -> None:
        depth = 2 if VERSION >= (3, 15) else 1
        iterator = cast("Register", self.peek(depth))
        self._iterators.add(iterator)
        self.next_item(iterator, self._labels[offset], dropping=depth)

    def POP_ITER(self, _: int) -> None:
        if VERSION >= (3, 15):
            self.pop()
        self.release()

    def RETURN_VALUE(self, _: int) -> None:
        self.return_value()

    def RETURN_CONST(self, index: int) -> None:
        self.LOAD_CONST(index)
        self.return_value()

    # Generators

    def RETURN_GENERATOR(self, _: int) -> None:
        self.stack.append(NONE)

    def YIELD_VALUE(self, _: int) -> None:
        self.yield_value()

    def YIELD_FROM(self, result_is_used: int) -> None:
        self.yield_from(bool(result_is_used))

    # Exceptions and context managers

    def RAISE_VARARGS(self, count: int) -> None:
        self.raise_exception(count)

    def RERAISE(self, _: int) -> None:
        self.raise_again()

    def PUSH_EXC_INFO(self, _: int) -> None:
        self.begin_handling()

    def POP_EXCEPT(self, _: int) -> None:
        self.end_handling()

    def CHECK_EXC_MATCH(self, _: int) -> None:
        classes = self.pop()
        self.apply(intrinsics.exception_matches, self.peek(), classes)

    def BEFORE_WITH(self, _: int) -> None:
        self.enter_context()

    def LOAD_SPECIAL(self, index: int) -> None:
        name = ("__enter__", "__exit__")[index]
        self.apply(intrinsics.special_method, self.pop(), Literal(name))
        self.stack.append(NULL)

    def WITH_EXCEPT_START(self, _: int) -> None:
        self.exit_context_with(self.peek(5 if VERSION >= (3, 14) else 4))

    # Patterns

    def MATCH_KEYS(self, _: int) -> None:
        self.apply(intrinsics.match_keys, self.peek(2), self.peek())

    def MATCH_CLASS(self, positional: int) -> None:
        subject, cls, keywords = self.pop_many(3)
        self.apply(intrinsics.match_class, subject, cls, Literal(positional), keywords)


def _is_closure_code(constant: Any) -> bool:
    return isinstance(constant, CodeType) and bool(constant.co_freevars)


@functools.cache
def _rule_for(name: str) -> Callable[[_Translator, int], None]:
    def reduce(translator: _Translator, argument: int) -> None:
        function, count = tables.REDUCTIONS[name]
        translator.reduce(function, argument if count is None else count)

    def inspect(translator: _Translator, _: int) -> None:
        translator.apply(tables.INSPECTIONS[name], translator.peek())

    def add(translator: _Translator, depth: int) -> None:
        translator.add_to(depth, *tables.ADDITIONS[name])

    def refuse(translator: _Translator, _: int) -> None:
        raise translator.refuse(tables.REFUSALS.get(name, f"it has the unknown opcode {name}"))

    for table, rule in (
        (tables.REDUCTIONS, reduce),
        (tables.INSPECTIONS, inspect),
        (tables.ADDITIONS, add),
    ):
        if name in table:
            return rule
    return getattr(_Translator, name, refuse)
