"""The checker behind each pass, without its work on the nodes that the pass has left alone."""

import operator

from dy2st_ops.checker import Malformed, _Checker


class IncrementalChecker(_Checker):
    """Ops and types are immutable, so a node of the very same parts can only be out of scope."""

    def __init__(self):
        super().__init__()
        self._passed, self._passed_before = {}, {}  # for each node, its parts and its symbols

    def __call__(self, program):
        super().__init__()
        self._passed, self._passed_before = {}, self._passed
        self.program(program)

    def _node(self, node):
        if node.region or node.target:
            return super()._node(node)
        parts = _parts_of(node)
        old_parts, symbols = self._passed_before.get(node, ((), None))
        is_same = len(parts) == len(old_parts) and all(map(operator.is_, parts, old_parts))
        if is_same and self._in_scope.issuperset(node.operands):
            symbols = node.symbols() if symbols is None else symbols
            entered = self._define(node.results, node.horizon)
            if not self._in_scope.issuperset(symbols):
                raise Malformed(f"`{node.op.name}` uses a size that is not in scope")
        else:
            entered, symbols = super()._node(node), None
        self._passed[node] = parts, symbols
        return entered


def _parts_of(node):
    parts = [node.op, node.horizon, *node.operand_types, None]
    for result in node.results:
        parts += result.type, result.node
    return parts
