"""Collects the rows of a sparse gradient."""

from __future__ import annotations

from collections import defaultdict

import numpy as np

from dy2st.autodiff.reverse.code import INT, Code
from dy2st.autodiff.reverse.scopes import Scopes
from dy2st_ops.ir import Value
from dy2st_ops.library.elementwise import Copy, Iota
from dy2st_ops.library.host import Append, Pack, Unknown
from dy2st_ops.types import Array

Part = tuple[Value, Value]  # positions, and a row for each


class SparseGradients:
    def __init__(self, tables: set[Value], scopes: Scopes) -> None:
        self.tables = tables
        self._scopes = scopes
        self._parts: dict[Value, list[Part]] = defaultdict(list)
        self._lists: dict[Value, Part] = {}  # for the parts from branches and loops

    def add(self, table: Value, part: Part) -> None:
        if self._scopes.current is self._scopes.outermost:
            self._parts[table].append(part)
        else:
            self._append(self._scopes.code, table, part)

    def joined(self, table: Value, dense: Value | None) -> list[Value]:
        """Positions and rows. A table that is also used in another way lists all its rows."""
        code, parts = self._scopes.code, self._parts[table]
        if dense is not None:
            parts.append((code.one(Iota(), code.size(table.type.shape[0])), dense))
        if len(parts) == 1 and table not in self._lists:
            return [code.one(Copy("C"), value) for value in parts[0]]
        row = table.type.shape[1:]
        nothing = code.empty(INT.dtype, (0,)), code.empty(table.type.dtype, (0, *row))
        for part in (nothing, *parts):
            self._append(code, table, part)
        positions, rows = self._lists[table]
        unknown = Array(INT.dtype, (Unknown(0),))  # type: ignore[arg-type]
        [positions] = code.call(np.concatenate, positions, returns=[unknown])
        returns = [Array(table.type.dtype, (*positions.type.shape, *row))]
        return [positions, *code.call(np.concatenate, rows, returns=returns)]

    def _append(self, code: Code, table: Value, part: Part) -> None:
        if table not in self._lists:
            outermost = self._scopes.outermost.code
            self._lists[table] = outermost.one(Pack(list)), outermost.one(Pack(list))
        for items, value in zip(self._lists[table], part, strict=True):
            code.emit(Append(), items, value)
