"""Moves the code of each custom backward rule out of the forward run, into its marker."""

from __future__ import annotations

from dataclasses import replace

from dy2st.autodiff.errors import refusal
from dy2st.autodiff.markers import Cotangents, CustomGradient, Outlined
from dy2st.autodiff.reverse.code import Code
from dy2st.autodiff.reverse.structure import Structure
from dy2st_ops.ir import Node, Program, Region
from dy2st_ops.library.control import Checkpoint, Exit
from dy2st_ops.sizes import Expression


def outline_rules(program: Program) -> Program:
    """In place. A rule that lies inside another ends first, and so is moved first."""
    structure = Structure(program)
    for node in structure.nodes:
        if isinstance(node.op, CustomGradient):
            _outline(node, node.op, structure)
    return program


def _outline(marker: Node, op: CustomGradient, structure: Structure) -> None:
    kept = op.outputs + op.inputs
    start, gradients = marker.operands[kept].node, marker.operands[kept + op.outputs :]
    siblings = structure.siblings(marker)
    if not (start and start in siblings and isinstance(start.op, Cotangents)):
        raise _not_separable(marker)
    first, last = siblings.index(start), siblings.index(marker)
    body = Region([], siblings[first + 1 : last])
    for region in body.regions():
        region.nodes = [node for node in region.nodes if not isinstance(node.op, Checkpoint)]
    nodes = list(body.walk())
    own = {*start.results, *(value for node in nodes for value in node.results)}
    own.update(value for node in nodes if node.region for value in node.region.parameters)

    later = Region([], siblings[last + 1 :]).walk()
    leaves = any(isinstance(n.op, Exit) or (n.target and n.target not in nodes) for n in nodes)
    if leaves or any(not own.isdisjoint(node.operands) for node in later):
        raise _not_separable(marker)

    used = [*(value for node in nodes for value in node.operands), *gradients]
    code = Code(marker.location)
    names = {name for node in nodes for name in node.symbols() if name.serial < start.horizon}
    sizes = [code.size(Expression({(name,): 1})) for name in sorted(names, key=lambda n: n.serial)]
    free = [value for value in dict.fromkeys(used) if value not in own]
    siblings[first:last] = code.nodes
    marker.op = replace(op, rule=Outlined(sizes, start.results, free, body, gradients))
    marker.operands = [*marker.operands[:kept], *sizes, *free]


def _not_separable(marker: Node) -> Exception:
    cause = "a backward rule raises, breaks the graph, changes an object or varies in its types"
    return refusal(marker, cause, "let it compute its gradients and nothing else")
