"""Statements. Each rule is named after its node."""

from __future__ import annotations

import ast
import contextlib
import operator
from collections.abc import Callable, Iterator
from types import CodeType

from dy2st.read import intrinsics
from dy2st.read.builder import NONE, HandlerLabel, Label
from dy2st.read.flow import Flow, Literal
from dy2st.read.source.expressions import BINARY_OPERATORS
from dy2st.read.source.locate import Definition
from dy2st.read.source.patterns import Mismatch, PatternReader
from dy2st_ops.records import record


@record()
class _Enclosure:
    """A construct around the current statement, which `return`, `break` and `continue` leave."""

    outer_handler: HandlerLabel | None
    leave: Callable[[], object] | None
    has_slot: bool  # on the stack, for `leave` to pop
    loop: tuple[Label, Label] | None  # where `continue` and `break` go


class StatementReader(PatternReader):
    def __init__(self, code: CodeType, definition: Definition) -> None:
        super().__init__(code, definition)
        self._enclosures: list[_Enclosure] = []

    def read(self) -> Flow:
        node = self.definition.node
        if isinstance(node, ast.FunctionDef):
            self.visit_all(node.body)
            self.line = node.end_lineno or node.lineno
            self.stack.append(NONE)
        elif isinstance(node, ast.Lambda):
            self.visit(node.body)
        else:
            self.load(0)  # the outermost iterator
            self.comprehend(node)
        if self.reachable:
            self.return_value()
        return self.finish()

    # Simple statements

    def Pass(self, node: ast.stmt) -> None:
        pass

    Global = Nonlocal = Pass

    def Expr(self, node: ast.Expr) -> None:
        if isinstance(node.value, ast.YieldFrom):
            self.visit(node.value.value)
            self.yield_from(result_is_used=False)
        else:
            self.visit(node.value)
        self.pop()

    def Assign(self, node: ast.Assign) -> None:
        match node:
            case ast.Assign([ast.Tuple(targets)], ast.Tuple(values)) if _pair_up(targets, values):
                self.visit_all(values)
                self.stack += reversed(self.pop_many(len(values)))
            case _:
                targets = node.targets
                self.visit(node.value)
                self.stack += [self.peek()] * (len(targets) - 1)
        for target in targets:
            self.assign(target)

    def AnnAssign(self, node: ast.AnnAssign) -> None:
        match node:
            case ast.AnnAssign(target, value=ast.expr() as value):
                self.visit(value)
                self.assign(target)
            case ast.AnnAssign(ast.Attribute(owner) | ast.Subscript(owner)):
                self.visit(owner)
                self.pop()

    def AugAssign(self, node: ast.AugAssign) -> None:
        def update() -> None:
            self.visit(node.value)
            self.reduce(BINARY_OPERATORS[type(node.op)][1], 2)

        match node.target:
            case ast.Name(name):
                self.load_name(name)
                update()
                self.store_name(name)
            case ast.Attribute(owner, name):
                self.visit(owner)
                self.copy()
                self.load_attribute(self.mangle(name))
                update()
                self.swap()
                self.store_attribute(self.mangle(name))
            case ast.Subscript(container, key):
                self.visit_all([container, key])
                self.apply(operator.getitem, self.peek(2), self.peek())
                update()
                self.perform(operator.setitem, *self.pop_many(3))

    def Delete(self, node: ast.Delete) -> None:
        self._delete_all(node.targets)

    def _delete_all(self, targets: list[ast.expr]) -> None:
        for target in targets:
            match target:
                case ast.Name(name):
                    self.delete_name(name)
                case ast.Attribute(owner, name):
                    self.visit(owner)
                    self.perform(delattr, self.pop(), Literal(self.mangle(name)))
                case ast.Subscript(container, key):
                    self.visit_all([container, key])
                    self.perform(operator.delitem, *self.pop_many(2))
                case ast.Tuple(inner) | ast.List(inner):
                    self._delete_all(inner)

    def Import(self, node: ast.Import) -> None:
        for alias in node.names:
            package, *path = alias.name.split(".")
            self.import_module(self.mangle(alias.name), None, level=0)
            for name in path if alias.asname else ():
                self.import_from(self.mangle(name))
                del self.stack[-2]
            self.store_name(alias.asname or package)

    def ImportFrom(self, node: ast.ImportFrom) -> None:
        names = tuple(alias.name for alias in node.names)
        self.import_module(self.mangle(node.module or ""), names, node.level)
        for alias in node.names:
            self.import_from(self.mangle(alias.name))
            self.store_name(alias.asname or alias.name)
        self.pop()

    def FunctionDef(self, node: ast.FunctionDef) -> None:
        if getattr(node, "type_params", None):
            raise self.refuse("it declares a type parameter or a type alias")
        self.visit_all(node.decorator_list)
        self.function(node)
        for decorator in reversed(node.decorator_list):
            self.line = decorator.lineno
            self.call(1)
        self.store_name(node.name)

    def Assert(self, node: ast.Assert) -> None:
        if not __debug__:
            return
        holds = Label()
        self.jump_if(node.test, holds, when=True)
        self.push_literal(AssertionError)
        if node.msg:
            self.visit(node.msg)
            self.call(1)
        self.raise_exception(1)
        self.place(holds)

    def Raise(self, node: ast.Raise) -> None:
        parts = [part for part in (node.exc, node.cause) if part]
        self.visit_all(parts)
        self.raise_exception(len(parts))

    # Branches and loops

    def If(self, node: ast.If) -> None:
        end = Label()
        rest: list[ast.stmt] = [node]
        while self.reachable and len(rest) == 1 and isinstance(arm := rest[0], ast.If):
            otherwise = Label()
            self.line = arm.lineno
            self._jump_unless(arm.test, otherwise)
            self.visit_all(arm.body)
            self.jump(end)
            self.place(otherwise)
            rest = arm.orelse
        self.visit_all(rest)
        self.place(end)

    def _jump_unless(self, test: ast.expr, label: Label) -> None:
        if not isinstance(test, ast.Constant):
            self.jump_if(test, label, when=False)
        elif not test.value:
            self.jump(label)

    def While(self, node: ast.While) -> None:
        again, finished, end = Label(), Label(), Label()
        self.place_loop(again)
        self._jump_unless(node.test, finished)
        with self._inside(loop=(again, end)):
            self.visit_all(node.body)
        self.jump(again)
        self.place(finished)
        self.visit_all(node.orelse)
        self.place(end)

    def For(self, node: ast.For) -> None:
        again, exhausted, end = Label(), Label(), Label()
        self.visit(node.iter)
        self.reduce(iter, 1)
        self.place_loop(again)
        self.next_item(self.peek(), exhausted, dropping=1)
        self.assign(node.target)
        with self._inside(self.release, has_slot=True, loop=(again, end)):
            self.visit_all(node.body)
        self.jump(again)
        self.place(exhausted)
        self.visit_all(node.orelse)
        self.place(end)

    def Match(self, node: ast.Match) -> None:
        end = Label()
        self.visit(node.subject)
        depth = len(self.stack)
        for case in node.cases:
            otherwise = Label()
            self.copy()
            names = self.match_pattern(case.pattern, Mismatch(otherwise, depth))
            for name in reversed(names):
                self.store_name(name)
            if case.guard:
                self.jump_if(case.guard, otherwise, when=False)
            self.pop()
            self.visit_all(case.body)
            self.jump(end)
            self.place(otherwise)
        if self.reachable:
            self.pop()
        self.place(end)

    # Leaving

    def Return(self, node: ast.Return) -> None:
        self.visit_optional(node.value)
        with self._leaving(len(self._enclosures), keeping_result=True):
            if self.reachable:
                self.return_value()

    def Break(self, node: ast.Break) -> None:
        distance, (_, end) = self._innermost_loop()
        with self._leaving(distance + 1):
            self.jump(end)

    def Continue(self, node: ast.Continue) -> None:
        distance, (again, _) = self._innermost_loop()
        with self._leaving(distance):
            self.jump(again)

    def _innermost_loop(self) -> tuple[int, tuple[Label, Label]]:
        enclosures = enumerate(reversed(self._enclosures))
        return next((distance, each.loop) for distance, each in enclosures if each.loop)

    @contextlib.contextmanager
    def _inside(
        self,
        leave: Callable[[], object] | None = None,
        *,
        has_slot: bool = False,
        loop: tuple[Label, Label] | None = None,
        handler: HandlerLabel | None = None,
    ) -> Iterator[None]:
        outer_handler = self.handler
        self._enclosures.append(_Enclosure(outer_handler, leave, has_slot, loop))
        self.protect(handler or outer_handler)
        yield
        self._enclosures.pop()
        self.protect(outer_handler)

    @contextlib.contextmanager
    def _leaving(self, count: int, keeping_result: bool = False) -> Iterator[None]:
        """Leave the innermost enclosures, on the way to a jump or a return."""
        enclosures, handler = self._enclosures, self.handler
        self._enclosures = enclosures.copy()
        for _ in range(count):
            enclosure = self._enclosures.pop()
            self.protect(enclosure.outer_handler)
            if enclosure.leave is None or not self.reachable:
                continue
            if keeping_result and enclosure.has_slot:
                self.swap()
            # A `finally` clause may itself jump away, and abandon the result.
            with self._inside(self.pop if keeping_result else None, has_slot=keeping_result):
                enclosure.leave()
        yield
        self._enclosures = enclosures
        self.protect(handler)

    # Exceptions and context managers

    def Try(self, node: ast.Try) -> None:
        if not node.finalbody:
            self._try_except(node)
            return
        with self._finally(lambda: self.visit_all(node.finalbody)):
            if node.handlers:
                self._try_except(node)
            else:
                self.visit_all(node.body)

    def _try_except(self, node: ast.Try) -> None:
        handler, end = HandlerLabel(depth=len(self.stack)), Label()
        with self._inside(handler=handler):
            self.visit_all(node.body)
        self.visit_all(node.orelse)
        self.jump(end)
        self.place_handler(handler)
        if self.reachable:
            with self._handling():
                for clause in node.handlers:
                    self._except_clause(clause, end)
        self.place(end)

    def _except_clause(self, clause: ast.ExceptHandler, end: Label) -> None:
        otherwise = Label()
        self.line = clause.lineno
        if clause.type:
            self.copy()
            self.visit(clause.type)
            self.reduce(intrinsics.exception_matches, 2)
            self.branch(otherwise, when=False)
        if name := clause.name:
            self.store_name(name)
            with self._finally(lambda: self._forget(name), is_visible=False):
                self.visit_all(clause.body)
        else:
            self.pop()
            self.visit_all(clause.body)
        with self._leaving(1):
            self.jump(end)
        self.place(otherwise)

    def _forget(self, name: str) -> None:
        self.stack.append(NONE)
        self.store_name(name)
        self.delete_name(name)

    @contextlib.contextmanager
    def _finally(self, clean_up: Callable[[], None], is_visible: bool = True) -> Iterator[None]:
        """`is_visible`: the clean-up is the user's code, which sees the exception in flight."""
        handler, end = HandlerLabel(depth=len(self.stack)), Label()
        with self._inside(clean_up, handler=handler):
            yield
        if self.reachable:
            clean_up()
        self.jump(end)
        self.place_handler(handler)
        if self.reachable and is_visible:
            with self._handling(), self._inside(self.pop, has_slot=True):
                clean_up()
        elif self.reachable:
            clean_up()
            self.raise_again()
        self.place(end)

    @contextlib.contextmanager
    def _handling(self) -> Iterator[None]:
        """Handle the exception on the stack. Code that reaches the end passes it on."""
        self.begin_handling()
        restore = HandlerLabel(depth=len(self.stack) - 1)
        with self._inside(self.end_handling, has_slot=True, handler=restore):
            yield
            if self.reachable:
                self.raise_again()
        self.place_handler(restore)
        if self.reachable:
            self.swap()
            self.end_handling()
            self.raise_again()

    def With(self, node: ast.With) -> None:
        self._with(node.items, node.body)

    def _with(self, items: list[ast.withitem], body: list[ast.stmt]) -> None:
        def exit_normally() -> None:
            self.line = item.context_expr.lineno
            self.stack += [NONE] * 3
            self.call(3)
            self.pop()

        item, *inner_items = items
        self.visit(item.context_expr)
        self.line = item.context_expr.lineno
        self.enter_context()
        handler, end = HandlerLabel(depth=len(self.stack) - 1), Label()
        with self._inside(exit_normally, has_slot=True, handler=handler):
            if item.optional_vars:
                self.assign(item.optional_vars)
            else:
                self.pop()
            if inner_items:
                self._with(inner_items, body)
            else:
                self.visit_all(body)
        if self.reachable:
            exit_normally()
        self.jump(end)
        self.place_handler(handler)
        if self.reachable:
            self.line = item.context_expr.lineno
            self._exit_exceptionally(end)
        self.place(end)

    def _exit_exceptionally(self, end: Label) -> None:
        suppressed = Label()
        with self._handling():
            self.exit_context_with(self.peek(3))
            self.branch(suppressed, when=True, dropping=1)
        self.place(suppressed)
        self.end_handling()
        self.pop()
        self.jump(end)


def _pair_up(targets: list[ast.expr], values: list[ast.expr]) -> bool:
    """Whether `a, b = x, y` can do without its tuple."""
    has_star = any(isinstance(each, ast.Starred) for each in (*targets, *values))
    return len(targets) == len(values) and not has_star
