"""Variables, so that code can be added to a program without threading values through its jumps."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

from dy2st_ops.ir import Node, Program, Region, Value
from dy2st_ops.library.control import Block, Jump, Loop
from dy2st_ops.library.numbers import Undefined
from dy2st_ops.op import Op
from dy2st_ops.records import record
from dy2st_ops.sizes import symbol
from dy2st_ops.types import Array, Type, map_sizes
from dy2st_runtime.passes.rewriter import Rewriter


@record(eq=False, slots=False)
class Variable:
    """It holds values of one family, whatever their sizes."""

    example: Type

    def any_value(self) -> Type:
        least = 0 if isinstance(self.example, Array) else None
        return map_sizes(self.example, lambda _: symbol(least))


@record(slots=False)
class Read(Op):
    variable: Variable
    name = "read"

    def infer(self) -> Type:
        return self.variable.any_value()


@record(slots=False)
class Assign(Op):
    variable: Variable
    name = "assign"


class Forward(Op):
    """Its results are its operands."""

    name = "forward"


def without_variables(program: Program) -> Program:
    """Plain SSA, with every type inferred anew. It uses up its argument."""
    _Threader(program).region(program.body, {})
    return _Forwarder().program(program)


class _Forwarder(Rewriter):
    def rewrite(self, node: Node, op: Op, operands: list[Value]) -> Sequence[Value]:
        return operands if isinstance(op, Forward) else super().rewrite(node, op, operands)


class _Threader:
    def __init__(self, program: Program) -> None:
        self._live: dict[Node | None, set[Variable]] = defaultdict(set)  # where a jump arrives
        self._carried: dict[Node | None, list[Variable]] = {}
        self._has_grown = True
        while self._has_grown:
            self._has_grown = False
            self._live_into(program.body)

    def _live_into(self, region: Region) -> set[Variable]:
        live: set[Variable] = set()
        for node in reversed(region.nodes):
            match node.op:
                case Read(variable):
                    live.add(variable)
                case Assign(variable):
                    live.discard(variable)
                case Jump():
                    live = set(self._live[node.target])
                case Block() if node.region:
                    self._live[node] = live
                    live = self._live_into(node.region)
                case Loop() if node.region:
                    live = self._live_into(node.region)
                    self._has_grown |= live != self._live[node]
                    self._live[node] = set(live)
                case _ if node.region:
                    live |= self._live_into(node.region)
        return live

    def region(self, region: Region, current: dict[Variable, Value]) -> None:
        old = region.nodes
        nodes: list[Node] = []

        def value_of(variable: Variable) -> Value:
            if variable not in current:
                node = Node(Undefined(variable.example), [])
                node.results = [Value(node.op.result_types([])[0], node)]
                nodes.append(node)
                return node.result
            return current[variable]

        for node in old:
            match node.op:
                case Assign(variable):
                    current[variable] = node.operands[0]
                    continue
                case Read(variable):
                    node.op, node.operands = Forward(), [value_of(variable)]
                case Jump():
                    node.operands = [*node.operands, *map(value_of, self._carried[node.target])]
                case Block() if node.region:
                    results = self._receivers(node, node.region, node)
                    self.region(node.region, dict(current))
                    node.results = [*node.results, *results.values()]
                    current.update(results)
                case Loop() if node.region:
                    parameters = self._receivers(node, node.region, None)
                    node.operands = [*node.operands, *map(value_of, parameters)]
                    node.region.parameters = [*node.region.parameters, *parameters.values()]
                    self.region(node.region, current | parameters)
                case _ if node.region:
                    self.region(node.region, dict(current))
            nodes.append(node)
        region.nodes = nodes

    def _receivers(self, label: Node, region: Region, owner: Node | None) -> dict[Variable, Value]:
        assigned = (node.op.variable for node in region.walk() if isinstance(node.op, Assign))
        carried = [
            variable for variable in dict.fromkeys(assigned) if variable in self._live[label]
        ]
        self._carried[label] = carried
        return {variable: Value(variable.any_value(), owner) for variable in carried}
