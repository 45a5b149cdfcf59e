"""What each name in a function refers to: a variable, a cell or a global."""

from __future__ import annotations

import ast
import contextlib
from collections import ChainMap
from collections.abc import Iterable, Iterator
from types import CodeType
from typing import NamedTuple

from dy2st.read.builder import parameter_count
from dy2st.read.flow import Register
from dy2st.read.lowering import Lowering
from dy2st.read.source.locate import Comprehension, Definition, FunctionNode


class _Variable(NamedTuple):
    register: Register
    is_cell: bool


class NameReader(Lowering):
    """Takes names as the source spells them, and mangles the private ones."""

    def __init__(self, code: CodeType, definition: Definition) -> None:
        self.definition = definition
        bindings = _Bindings(definition.node)
        super().__init__(code, set(map(self.mangle, bindings.deleted)))
        inner_code = (each for each in code.co_consts if isinstance(each, CodeType))
        self._captured = {name for each in inner_code for name in each.co_freevars}
        self._captured.update(code.co_cellvars)
        self._scopes: ChainMap[str, _Variable] = ChainMap()

        parameters = code.co_varnames[: parameter_count(code)]
        for register, name in enumerate(code.co_freevars, len(parameters)):
            self._scopes[name] = _Variable(register, is_cell=True)
        for register, name in enumerate(parameters):
            self._declare(name, register)
        # `co_varnames` would not do: it has the variables of inlined comprehensions too.
        for name in dict.fromkeys(map(self.mangle, bindings.local_names())):
            if name not in parameters:
                self._declare(name, self.new_variable(name))

    def mangle(self, name: str) -> str:
        class_name = (self.definition.class_name or "").lstrip("_")
        is_private = name.startswith("__") and not name.endswith("__") and "." not in name
        return f"_{class_name}{name}" if class_name and is_private else name

    def load_name(self, name: str) -> None:
        match self._resolve(name):
            case None:
                self.load_global(self.mangle(name))
            case _Variable(register, is_cell=True):
                self.load_cell(register)
            case _Variable(register):
                self.load(register)

    def store_name(self, name: str) -> None:
        match self._resolve(name):
            case None:
                self.store_global(self.mangle(name))
            case _Variable(register, is_cell=True):
                self.store_cell(register)
            case _Variable(register):
                self.store(register)

    def delete_name(self, name: str) -> None:
        match self._resolve(name):
            case None:
                self.delete_global(self.mangle(name))
            case _Variable(register, is_cell=True):
                self.delete_cell(register)
            case _Variable(register):
                self.delete(register)

    def cells_for(self, code: CodeType) -> tuple[Register, ...]:
        if not all(name in self._scopes for name in code.co_freevars):
            raise self.refuse("an inner function uses a variable that the source does not bind")
        return tuple(self._scopes[name].register for name in code.co_freevars)

    @contextlib.contextmanager
    def comprehension_scope(self, node: Comprehension) -> Iterator[None]:
        """Give the variables of an inlined comprehension registers of their own."""
        self._scopes = self._scopes.new_child()
        for name in dict.fromkeys(map(self.mangle, _Bindings(node).local_names())):
            self._declare(name, self.new_variable(name))
        yield
        for variable in self._scopes.maps[0].values():
            self.unbind(variable.register)
        self._scopes = self._scopes.parents

    def _declare(self, name: str, register: Register) -> None:
        self._scopes[name] = _Variable(register, name in self._captured)
        if name in self._captured:
            self.make_cell(register)

    def _resolve(self, name: str) -> _Variable | None:
        return self._scopes.get(self.mangle(name))


class _Bindings:
    """The names that a function's own body binds, its parameters aside."""

    def __init__(self, function: FunctionNode) -> None:
        self._bound: list[str] = []
        self._declared_elsewhere: set[str] = set()
        self.deleted: set[str] = set()
        if isinstance(function, ast.FunctionDef):
            pending: list[ast.AST] = [*function.body]
        elif isinstance(function, ast.Lambda):
            pending = [function.body]
        else:
            pending = [clause.target for clause in function.generators]
        pending.reverse()
        while pending:
            pending += reversed(list(self._visit(pending.pop())))

    def local_names(self) -> list[str]:
        return [name for name in self._bound if name not in self._declared_elsewhere]

    def _visit(self, node: ast.AST) -> Iterable[ast.AST]:
        """Note what a node binds, and return its parts that can bind in the same scope."""
        match node:
            case ast.Name(name, context):
                if not isinstance(context, ast.Load):
                    self._bound.append(name)
                if isinstance(context, ast.Del):
                    self.deleted.add(name)
                return ()
            case ast.Global(names) | ast.Nonlocal(names):
                self._declared_elsewhere.update(names)
            case ast.FunctionDef() | ast.AsyncFunctionDef():
                self._bound.append(node.name)
                return (*node.decorator_list, node.args, *filter(None, [node.returns]))
            case ast.ClassDef(name):
                self._bound.append(name)
                return ()
            case ast.Lambda(arguments):
                return (arguments,)
            case ast.comprehension(_, iterable, conditions):  # only `:=` reaches out of one
                return (iterable, *conditions)
            case ast.AnnAssign(ast.Name(), value=None, simple=0):  # `(x): int` declares nothing
                return ()
            case ast.alias(name, alias):
                self._bound.append(alias or name.partition(".")[0])
            case ast.ExceptHandler(name=str(name)):
                self._bound.append(name)
                self.deleted.add(name)
            case ast.MatchAs(name=str(name)) | ast.MatchStar(str(name)):
                self._bound.append(name)
            case ast.MatchMapping(rest=str(name)):
                self._bound.append(name)
        return ast.iter_child_nodes(node)
