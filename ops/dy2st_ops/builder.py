"""Appends nodes to a region: infers their types, adds their checks and folds what is constant."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from dy2st_ops.ir import Location, Node, Value
from dy2st_ops.library.control import Check, Require
from dy2st_ops.library.elementwise import Pointwise
from dy2st_ops.library.numbers import (
    Arithmetic,
    Constant,
    MakeComplex,
    Math,
    SizeOf,
    ToNumber,
    ToScalar,
)
from dy2st_ops.op import Failure, Op
from dy2st_ops.relations import Requirement
from dy2st_ops.sizes import Size
from dy2st_ops.types import Array, Number, Type


class CertainFailure(Exception):
    """A check can never hold, so nothing behind it runs."""

    def __init__(self, error: type[Exception], message: str) -> None:
        super().__init__(message)
        self.error = error
        self.message = message


class SizesConflict(CertainFailure):
    """A relation between sizes can never hold."""


def is_computable(op: Op) -> bool:
    """Whether running its kernel on constants at compile time is cheap and harmless."""
    return isinstance(op, (Constant, Arithmetic, Math, MakeComplex, ToNumber, ToScalar, Pointwise))


def constant_of(value: Value) -> Any:
    """The number or scalar that `value` always is, or None."""
    if isinstance(value.op, Constant) and not isinstance(value.type, Array):
        return value.op.value
    return None


class Builder:
    def __init__(self, nodes: list[Node], *, with_layouts: bool = False) -> None:
        self.nodes = nodes
        self.location: Location | None = None
        self._with_layouts = with_layouts

    def apply(self, op: Op, *operands: Value) -> list[Value]:
        """An op behind the checks that it requires."""
        for requirement in op.requires(*(operand.type for operand in operands)):
            self.require(requirement)
        return self.emit(op, *operands)

    def require(self, requirement: Requirement) -> None:
        self.emit(Require(requirement.relation, requirement.error, requirement.message))

    def emit(self, op: Op, *operands: Value) -> list[Value]:
        """An op whose requirements are known to hold."""
        if isinstance(op, Require | Check):
            verdict = op.relation.verdict() if isinstance(op, Require) else constant_of(*operands)
            if verdict is not None:
                if not verdict:
                    failure = SizesConflict if isinstance(op, Require) else CertainFailure
                    raise failure(op.error, op.message)
                return []
        node = Node(op, list(operands), location=self.location)
        types = op.result_types(node.operand_types)
        if (folded := _fold(node, types)) is not None:
            return [self.constant(value) for value in folded]
        node.results = [Value(self._laid_out(type_, node), node) for type_ in types]
        self.nodes.append(node)
        return node.results

    def one(self, op: Op, *operands: Value) -> Value:
        [result] = self.emit(op, *operands)
        return result

    def constant(self, value: Any) -> Value:
        return self.one(Constant(value))

    def size(self, size: Size) -> Value:
        return self.one(SizeOf(size))

    def _laid_out(self, type_: Type, node: Node) -> Type:
        if self._with_layouts and isinstance(type_, Array):
            return replace(type_, strides=node.op.layout(type_, node.operand_types))
        return type_


def _fold(node: Node, types: Sequence[Type]) -> Sequence[Any] | None:
    op = node.op
    if isinstance(op, Constant) or any(isinstance(type_, Array) for type_ in types):
        return None
    if (decided := op.fold(*node.operand_types)) is not None:
        return [decided]
    operands = [constant_of(operand) for operand in node.operands]
    if is_computable(op) and all(operand is not None for operand in operands):
        try:
            with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
                results = op.kernel(*operands)
        except (ArithmeticError, ValueError, Failure):
            return None  # it fails at run time, if it is reached
        return results if len(types) > 1 else [results]
    match op, types:
        case Arithmetic() | SizeOf(), [Number(size=int(size))]:
            return None if op.may_raise(*node.operand_types) else [size]
    return None
