"""Expressions. Each rule is named after its node, and pushes one value."""

from __future__ import annotations
import __future__

import ast
import operator
import sys
from collections.abc import Callable, Sequence
from types import CodeType
from typing import Any

from dy2st.read import intrinsics
from dy2st.read.builder import NONE, Label
from dy2st.read.flow import Literal, Operand
from dy2st.read.source.locate import Comprehension
from dy2st.read.source.names import NameReader

# Each with its in-place form.
BINARY_OPERATORS: dict[type[ast.AST], tuple[Callable[..., Any], Callable[..., Any]]] = {
    ast.Add: (operator.add, operator.iadd),
    ast.BitAnd: (operator.and_, operator.iand),
    ast.BitOr: (operator.or_, operator.ior),
    ast.BitXor: (operator.xor, operator.ixor),
    ast.Div: (operator.truediv, operator.itruediv),
    ast.FloorDiv: (operator.floordiv, operator.ifloordiv),
    ast.LShift: (operator.lshift, operator.ilshift),
    ast.MatMult: (operator.matmul, operator.imatmul),
    ast.Mod: (operator.mod, operator.imod),
    ast.Mult: (operator.mul, operator.imul),
    ast.Pow: (operator.pow, operator.ipow),
    ast.RShift: (operator.rshift, operator.irshift),
    ast.Sub: (operator.sub, operator.isub),
}
_OTHER_OPERATORS: dict[type[ast.AST], Callable[..., Any]] = {
    ast.Invert: operator.invert,
    ast.Not: operator.not_,
    ast.UAdd: operator.pos,
    ast.USub: operator.neg,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Is: operator.is_,
    ast.IsNot: operator.is_not,
}
_CONVERSIONS: dict[str, Callable[[Any], str]] = {"s": str, "r": repr, "a": ascii}
_COMPREHENSION_RESULTS: dict[type[ast.AST], Callable[[], Any]] = {
    ast.ListComp: intrinsics.build_list,
    ast.SetComp: intrinsics.build_set,
    ast.DictComp: intrinsics.build_dict,
}

_ANNOTATIONS_ARE_LAZY = sys.version_info >= (3, 14)

# Longer displays are built item by item, so that they need few registers.
_LONGEST_DISPLAY = 30


class ExpressionReader(NameReader):
    def visit(self, node: ast.expr | ast.stmt) -> None:
        outer_line, self.line = self.line, node.lineno
        kind = type(node).__name__
        rule = getattr(self, kind, None)
        if rule is None:
            raise self.refuse(f"it has syntax that flow lacks ({kind})")
        rule(node)
        self.line = outer_line

    def visit_optional(self, node: ast.expr | None) -> None:
        if node is None:
            self.stack.append(NONE)
        else:
            self.visit(node)

    def visit_all(self, nodes: Sequence[ast.expr | ast.stmt]) -> None:
        for node in nodes:
            if self.reachable:
                self.visit(node)

    def _all_literal(self, count: int) -> bool:
        return all(isinstance(self.peek(depth), Literal) for depth in range(1, count + 1))

    # Names, attributes and items

    def Constant(self, node: ast.Constant) -> None:
        self.push_literal(node.value)

    def Name(self, node: ast.Name) -> None:
        if node.id == "__debug__":
            self.push_literal(__debug__)
        else:
            self.load_name(node.id)

    def NamedExpr(self, node: ast.NamedExpr) -> None:
        self.visit(node.value)
        self.copy()
        self.assign(node.target)

    def Attribute(self, node: ast.Attribute) -> None:
        self.visit(node.value)
        self.line = node.end_lineno or node.lineno
        self.load_attribute(self.mangle(node.attr))

    def Subscript(self, node: ast.Subscript) -> None:
        self.visit_all([node.value, node.slice])
        self.reduce(operator.getitem, 2)

    def Slice(self, node: ast.Slice) -> None:
        parts = (node.lower, node.upper, node.step) if node.step else (node.lower, node.upper)
        for part in parts:
            self.visit_optional(part)
        self.reduce(slice, len(parts))

    def assign(self, target: ast.expr) -> None:
        """Pop a value into a target."""
        outer_line, self.line = self.line, target.lineno
        match target:
            case ast.Name(name):
                self.store_name(name)
            case ast.Attribute(owner, name):
                self.visit(owner)
                self.store_attribute(self.mangle(name))
            case ast.Subscript(container, key):
                self.visit_all([container, key])
                self.store_item()
            case ast.Starred(inner):
                self.assign(inner)
            case ast.Tuple(targets) | ast.List(targets):
                self.unpack_for([isinstance(each, ast.Starred) for each in targets])
                for index, each in enumerate(targets):
                    self.push_item(index)
                    self.assign(each)
                self.pop()
        self.line = outer_line

    def unpack_for(self, is_starred: list[bool]) -> None:
        if True in is_starred:
            before = is_starred.index(True)
            self.unpack(before, after=len(is_starred) - before - 1)
        else:
            self.unpack(len(is_starred))

    # Operators

    def BinOp(self, node: ast.BinOp) -> None:
        chain = [node]  # a long sum leans left, deeper than Python lets us recurse
        while isinstance(chain[-1].left, ast.BinOp):
            chain.append(chain[-1].left)
        self.visit(chain[-1].left)
        for link in reversed(chain):
            self.visit(link.right)
            self.line = link.lineno
            self.reduce(BINARY_OPERATORS[type(link.op)][0], 2)

    def UnaryOp(self, node: ast.UnaryOp) -> None:
        match node:
            case ast.UnaryOp(ast.USub(), ast.Constant(int() | float() | complex() as number)):
                self.push_literal(-number)
            case _:
                self.visit(node.operand)
                self.reduce(_OTHER_OPERATORS[type(node.op)], 1)

    def BoolOp(self, node: ast.BoolOp) -> None:
        decided = Label()
        for value in node.values[:-1]:
            self.visit(value)
            self.copy()
            self.branch(decided, when=isinstance(node.op, ast.Or))
            self.pop()
        self.visit(node.values[-1])
        self.place(decided)

    def Compare(self, node: ast.Compare) -> None:
        decided = Label()
        self.visit(node.left)
        for comparison, right in zip(node.ops[:-1], node.comparators, strict=False):
            self._compare_and_keep(comparison, right)
            self.swap()
            self.copy(2)
            self.branch(decided, when=False, dropping=1)
            self.swap()
            self.pop()
        self.visit(node.comparators[-1])
        self._compare(node.ops[-1])
        self.place(decided)

    def _compare_and_keep(self, comparison: ast.cmpop, right: ast.expr) -> None:
        """Replace the left operand by the right one and the result."""
        self.visit(right)
        self.swap()
        self.copy(2)
        self._compare(comparison)

    def _compare(self, comparison: ast.cmpop) -> None:
        if isinstance(comparison, ast.In | ast.NotIn):
            self.contains(negated=isinstance(comparison, ast.NotIn))
        else:
            self.reduce(_OTHER_OPERATORS[type(comparison)], 2)

    def IfExp(self, node: ast.IfExp) -> None:
        otherwise, end = Label(), Label()
        self.jump_if(node.test, otherwise, when=False)
        self.visit(node.body)
        self.jump(end)
        self.place(otherwise)
        self.visit(node.orelse)
        self.place(end)

    def jump_if(self, test: ast.expr, label: Label, when: bool) -> None:
        """Jump if the truth of `test` is `when`, asking for each operand's truth only once."""
        onward = Label()
        match test:
            case ast.UnaryOp(ast.Not(), operand):
                self.jump_if(operand, label, not when)
            case ast.BoolOp(connective, [*leading, last]):
                deciding = isinstance(connective, ast.Or)
                for value in leading:
                    self.jump_if(value, label if deciding == when else onward, deciding)
                self.jump_if(last, label, when)
            case ast.IfExp(condition, body, orelse):
                otherwise = Label()
                self.jump_if(condition, otherwise, when=False)
                self.jump_if(body, label, when)
                self.jump(onward)
                self.place(otherwise)
                self.jump_if(orelse, label, when)
            case ast.Compare(left, [*comparisons, final], rights) if comparisons:
                self.visit(left)
                for comparison, right in zip(comparisons, rights, strict=False):
                    self._compare_and_keep(comparison, right)
                    self.branch(onward if when else label, when=False, dropping=1)
                self.visit(rights[-1])
                self._compare(final)
                self.branch(label, when)
            case _:
                self.visit(test)
                outer_line, self.line = self.line, test.lineno
                self.branch(label, when)
                self.line = outer_line
        self.place(onward)

    # Displays

    def Tuple(self, node: ast.Tuple) -> None:
        self._tuple(node.elts)

    def List(self, node: ast.List) -> None:
        self._display(node.elts, intrinsics.build_list, list.append, list.extend)

    def Set(self, node: ast.Set) -> None:
        self._display(node.elts, intrinsics.build_set, set.add, set.update)

    def _tuple(self, items: Sequence[ast.expr]) -> None:
        if _plain_prefix(items) < len(items):
            self._display(items, intrinsics.build_list, list.append, list.extend)
            self.reduce(tuple, 1)
        else:
            self.visit_all(items)
            self.build_tuple(len(items))

    def build_tuple(self, count: int) -> None:
        if self._all_literal(count):
            self.push_literal(tuple(_value(item) for item in self.pop_many(count)))
        else:
            self.reduce(intrinsics.build_tuple, count)

    def _display(
        self,
        items: Sequence[ast.expr],
        build: Callable[..., Any],
        add: Callable[..., Any],
        add_all: Callable[..., Any],
    ) -> None:
        count = _plain_prefix(items)
        self.visit_all(items[:count])
        self.reduce(build, count)
        for item in items[count:]:
            self.visit(item.value if isinstance(item, ast.Starred) else item)
            self.add_to(1, add_all if isinstance(item, ast.Starred) else add)

    def Dict(self, node: ast.Dict) -> None:
        entries = list(zip(node.keys, node.values, strict=True))
        count = 0
        for key, value in entries[:_LONGEST_DISPLAY]:
            if key is None:
                break
            self.visit_all([key, value])
            count += 1
        self.reduce(intrinsics.build_dict, 2 * count)
        for key, value in entries[count:]:
            if key is None:
                self.visit(value)
                self.add_to(1, intrinsics.merge_mapping)
            else:
                self.visit_all([key, value])
                self.add_to(1, operator.setitem, count=2)

    def JoinedStr(self, node: ast.JoinedStr) -> None:
        self.visit_all(node.values)
        if len(node.values) != 1:
            self.reduce(intrinsics.build_string, len(node.values))

    def FormattedValue(self, node: ast.FormattedValue) -> None:
        self.visit(node.value)
        if node.conversion != -1:
            self.reduce(_CONVERSIONS[chr(node.conversion)], 1)
        if node.format_spec:
            self.visit(node.format_spec)
        self.reduce(format, 2 if node.format_spec else 1)

    # Calls and functions

    def Call(self, node: ast.Call) -> None:
        self.visit(node.func)
        names = tuple(keyword.arg for keyword in node.keywords if keyword.arg)
        if len(names) < len(node.keywords) or any(isinstance(a, ast.Starred) for a in node.args):
            self._spread_call(node)
            return
        self.visit_all([*node.args, *(keyword.value for keyword in node.keywords)])
        if isinstance(node.func, ast.Attribute):
            self.line = node.func.end_lineno or node.lineno
        self.call(len(node.args) + len(names), names)

    def _spread_call(self, node: ast.Call) -> None:
        match node.args:
            case [ast.Starred(iterable)]:
                self.visit(iterable)
            case arguments:
                self._tuple(arguments)
        self.apply(intrinsics.build_dict)
        for keyword in node.keywords:
            if keyword.arg is None:
                self.visit(keyword.value)
            else:
                self.push_literal(keyword.arg)
                self.visit(keyword.value)
                self.reduce(intrinsics.build_dict, 2)
            self.add_to(1, intrinsics.merge_keywords)
        self.call_spread()

    def Lambda(self, node: ast.Lambda) -> None:
        self.function(node)

    def function(self, node: ast.Lambda | ast.FunctionDef) -> None:
        code, arguments = self._code_of(node), node.args
        attributes = []
        if arguments.defaults:
            self._tuple(arguments.defaults)
            attributes.append("__defaults__")
        defaults = zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True)
        if keyword_defaults := [(each.arg, default) for each, default in defaults if default]:
            self._dict_by_parameter(keyword_defaults)
            attributes.append("__kwdefaults__")
        if isinstance(node, ast.FunctionDef) and (annotations := _annotations_of(node)):
            attributes.append(self._annotate(code, annotations))
        self.make_function(code, self.cells_for(code), *attributes)

    def _annotate(self, code: CodeType, annotations: list[tuple[str, ast.expr]]) -> str:
        """Push a function's annotations, and return the attribute that they belong in."""
        if _ANNOTATIONS_ARE_LAZY:
            # The code that computes them comes just before that of their function.
            inner = [each for each in self.code.co_consts if isinstance(each, CodeType)]
            annotate = inner[inner.index(code) - 1]
            if annotate.co_name != "__annotate__":
                raise self.refuse("the annotations of an inner function were not found")
            self.make_function(annotate, self.cells_for(annotate))
            return "__annotate__"
        if self.code.co_flags & __future__.annotations.compiler_flag:
            annotations = [
                (name, ast.copy_location(ast.Constant(ast.unparse(annotation)), annotation))
                for name, annotation in annotations
            ]
        self._dict_by_parameter(annotations)
        return "__annotations__"

    def _dict_by_parameter(self, entries: list[tuple[str, ast.expr]]) -> None:
        for name, value in entries:
            self.push_literal(self.mangle(name))
            self.visit(value)
        self.reduce(intrinsics.build_dict, 2 * len(entries))

    def _code_of(self, node: ast.AST) -> CodeType:
        code = self.definition.inner_code.get(node)
        if code is None:
            raise self.refuse("the code of an inner function was not found")
        return code

    # Generators and comprehensions

    def Yield(self, node: ast.Yield) -> None:
        self.visit_optional(node.value)
        self.yield_value()

    def YieldFrom(self, node: ast.YieldFrom) -> None:
        self.visit(node.value)
        self.yield_from(result_is_used=True)

    def GeneratorExp(self, node: Comprehension) -> None:
        code = self._code_of(node)
        self.make_function(code, self.cells_for(code))
        self._iterate(node.generators[0])
        self.call(1)

    def ListComp(self, node: Comprehension) -> None:
        if node in self.definition.inner_code:  # Python 3.11 makes it a function
            self.GeneratorExp(node)
        else:
            self._iterate(node.generators[0])
            with self.comprehension_scope(node):
                self.comprehend(node)

    SetComp = DictComp = ListComp

    def comprehend(self, node: Comprehension) -> None:
        """Replace the outermost iterator by the comprehension's result."""
        if isinstance(node, ast.GeneratorExp):
            self.stack.append(NONE)
        else:
            self.apply(_COMPREHENSION_RESULTS[type(node)])
        self.swap()
        loops: list[tuple[Label, Label]] = []
        for clause in node.generators:
            if loops:
                self._iterate(clause)
            again, exhausted = Label(), Label()
            loops.append((again, exhausted))
            self.place_loop(again)
            self.next_item(self.peek(), exhausted, dropping=1)
            self.assign(clause.target)
            for condition in clause.ifs:
                self.jump_if(condition, again, when=False)
        self._produce(node, depth=len(loops) + 1)
        for again, exhausted in reversed(loops):
            self.jump(again)
            self.place(exhausted)

    def _iterate(self, clause: ast.comprehension) -> None:
        if clause.is_async:
            raise self.refuse("it has an asynchronous comprehension")
        self.visit(clause.iter)
        self.reduce(iter, 1)

    def _produce(self, node: Comprehension, depth: int) -> None:
        if isinstance(node, ast.DictComp):
            if node.value is None:
                raise self.refuse("it unpacks in a comprehension")
            self.visit_all([node.key, node.value])
            self.add_to(depth, operator.setitem, count=2)
            return
        self.visit(node.elt)
        if isinstance(node, ast.GeneratorExp):
            self.yield_value()
            self.pop()
        else:
            self.add_to(depth, list.append if isinstance(node, ast.ListComp) else set.add)


def _value(literal: Operand) -> Any:
    assert isinstance(literal, Literal)
    return literal.value


def _plain_prefix(items: Sequence[ast.expr]) -> int:
    """How many leading items of a display can wait on the stack."""
    computed = 0
    for index, item in enumerate(items):
        computed += not isinstance(item, ast.Constant)
        if isinstance(item, ast.Starred) or computed > _LONGEST_DISPLAY:
            return index
    return len(items)


def _annotations_of(node: ast.FunctionDef) -> list[tuple[str, ast.expr]]:
    """In the order in which Python evaluates them."""
    arguments = node.args
    parameters = (
        *arguments.args,
        *arguments.posonlyargs,
        arguments.vararg,
        *arguments.kwonlyargs,
        arguments.kwarg,
    )
    annotations = [(each.arg, each.annotation) for each in parameters if each and each.annotation]
    return [*annotations, ("return", node.returns)] if node.returns else annotations
