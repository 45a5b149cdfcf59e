"""An entry's guards and its usual return, translated from their Python into native steps.

A shortcut serves one way of passing the arguments. It may miss where the entry would not, since
every miss comes to the entries in the end.
"""

from __future__ import annotations

import ast
import builtins
import itertools
import operator
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from dy2st_ops.records import record
from dy2st_runtime.native import support
from dy2st_runtime.native.support.dispatch import Constant, Header, Kind

_MOST_LINES = 1000  # their registers stand on the C stack
_CALLED_TESTS = {ast.IsNot: operator.is_not, ast.NotIn: lambda item, items: item not in items}


@record()
class Route:
    """In the lines of generated Python. `run` sets `outcome`, and `leave` sets `result`."""

    guards: Sequence[str]
    run: str
    returns: Sequence[tuple[int, str]]  # the exits that are a mere expression, by their numbers
    leave: str
    constants: Mapping[str, Any]


def shortcut(
    route: Route, arguments: Sequence[str], keywords: tuple[str, ...], following: Callable[..., Any]
) -> Callable[..., Any]:
    """The last of the `arguments` are passed by the `keywords`."""
    if len(route.guards) > _MOST_LINES:
        return following
    writer = _StepWriter(route.constants, arguments)
    writer.constants[Constant.FOLLOWING : Constant.NONE] = following, keywords or None
    header = {Header.POSITIONAL: len(arguments) - len(keywords), Header.ARGUMENTS: len(arguments)}
    header[Header.GUARDS] = writer.section(route.guards)
    header[Header.RUN] = writer.section([route.run])
    header[Header.RETURN] = writer.section(_quick_return(route))
    header[Header.LEAVE] = writer.section([route.leave])
    header[Header.OUTCOME], header[Header.RESULT] = writer.registers["outcome"], writer.finish()
    header[Header.REGISTERS] = header[Header.RESULT] + 1 + writer.most_operands
    writer.words[: len(Header)] = [header[field] for field in Header]
    writer.constants[Constant.TABLE] = np.array(writer.words, np.int64)
    kept = tuple(writer.constants)
    return support.builtin_function(support.dispatch_address(), kept, takes_keywords=True)


def _quick_return(route: Route) -> list[str]:
    """Steps have no branches, so they serve one exit, whose result has no choice in it."""
    for number, result in route.returns:
        if not any(isinstance(part, ast.IfExp) for part in ast.walk(ast.parse(result))):
            return [f"if not (outcome[0] == {number}): raise Miss", f"result = {result}"]
    return ["raise Miss"]


class _StepWriter:
    def __init__(self, names: Mapping[str, Any], arguments: Sequence[str]) -> None:
        self.words = [0] * len(Header)
        self.constants: list[Any] = [None] * len(Constant)
        self.registers = {name: position for position, name in enumerate(arguments)}
        self.most_operands = 0
        self._names = {**vars(builtins), **names}
        self._numbers = itertools.count(len(arguments))
        self._results: list[int] = []  # the words that are to name the last register

    def section(self, lines: Iterable[str]) -> int:
        start = len(self.words)
        for statement in ast.parse("\n".join(lines)).body:
            match statement:
                case ast.If(test=ast.UnaryOp(op=ast.Not(), operand=condition)):
                    self._require(condition)
                case ast.Raise():
                    self._emit(Kind.SAME, 0, self._constant(True), self._constant(False))
                case ast.Assign(targets=[ast.Name(id="result")], value=value):
                    self._step(Kind.COPY, self._value(value))
                    self._results.append(len(self.words) - 3)
                case ast.Assign(targets=[ast.Name(id=name)], value=value):
                    self.registers[name] = self._value(value)
                case _:
                    raise NotImplementedError(ast.dump(statement))
        self.words += [Kind.END, 0, 0]
        return start

    def finish(self) -> int:
        last = next(self._numbers)
        for place in self._results:
            self.words[place] = last
        return last

    def _require(self, condition: ast.expr) -> None:
        match condition:
            case ast.BoolOp(op=ast.Or(), values=[usual, *_]):
                self._require(usual)
            case ast.Compare(left=left, ops=[ast.Is() | ast.Eq() as test], comparators=[right]):
                kind = Kind.SAME if isinstance(test, ast.Is) else Kind.EQUAL
                self._emit(kind, 0, self._value(left), self._value(right))
            case ast.Compare(left=left, ops=[test], comparators=[right]):
                function = self._constant(_CALLED_TESTS[type(test)])
                verdict = self._step(Kind.CALL, function, self._value(left), self._value(right))
                self._emit(Kind.SAME, 0, verdict, self._constant(True))
            case _:
                raise NotImplementedError(ast.dump(condition))

    def _value(self, expression: ast.expr) -> int:
        match expression:
            case ast.Name(id=name) if name in self.registers:
                return self.registers[name]
            case ast.Name(id=name):
                return self._constant(self._names[name])
            case ast.Constant() | ast.UnaryOp():
                return self._constant(ast.literal_eval(expression))
            case ast.Attribute(value=owner, attr=name):
                key = self._constant(sys.intern(name))
                return self._step(Kind.ATTRIBUTE, self._value(owner), key)
            case ast.Subscript(value=items, slice=ast.Constant(value=int(position)) as key):
                return self._step(Kind.ELEMENT, self._value(items), self._value(key), position)
            case ast.Subscript(value=items, slice=key):
                return self._step(Kind.ITEM, self._value(items), self._value(key))
            case ast.Call(func=ast.Name(id="type"), args=[argument]):
                return self._step(Kind.TYPE, self._value(argument))
            case ast.Call(func=function, args=arguments, keywords=[]):
                return self._step(Kind.CALL, *map(self._value, (function, *arguments)))
            case ast.Tuple(elts=items):
                return self._step(Kind.TUPLE, *map(self._value, items))
            case ast.Set(elts=items):
                return self._step(Kind.CALL, self._constant(set), self._value(ast.Tuple(items)))
        raise NotImplementedError(ast.dump(expression))

    def _constant(self, value: Any) -> int:
        self.constants.append(value)
        return ~(len(self.constants) - 1)

    def _step(self, kind: Kind, *operands: int) -> int:
        register = next(self._numbers)
        self._emit(kind, register, *operands)
        return register

    def _emit(self, kind: Kind, register: int, *operands: int) -> None:
        self.words += [kind, register, len(operands), *operands]
        self.most_operands = max(self.most_operands, len(operands))
