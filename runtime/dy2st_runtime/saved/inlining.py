"""A saved program as nodes that go on where it would have left."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import Any, NamedTuple

from dy2st_ops.builder import Builder, CertainFailure
from dy2st_ops.ir import Node, Region, Value
from dy2st_ops.library.control import Block, Exit, Fail, Jump
from dy2st_ops.library.numbers import Undefined
from dy2st_ops.types import Object, family
from dy2st_runtime.passes.rewriter import Rewriter
from dy2st_runtime.saved.contents import Contents, ending_at


class Result(NamedTuple):
    """One form of the result: a pattern, and the values of its operands."""

    pattern: Any
    values: list[Value]


class Inlined(NamedTuple):
    nodes: list[Node]
    results: list[Result]
    tag: Value  # the position of the result that holds


def inline(contents: Contents, inputs: Sequence[Value]) -> Inlined:
    """An ending that raises becomes a failure. Raises `CertainFailure` if no other is reached."""
    body = Rewriter().program(contents.program).body
    block = Node(Block(), [], region=Region([], body.nodes))
    forms: dict[object, list[Region]] = {}
    for region in [node.region for node in (block, *body.walk()) if node.region]:
        if isinstance((last := region.nodes[-1]).op, Exit):
            if (ending := contents.endings[last.op.number]).error:
                last.op, last.operands, last.location = ending.failure(), [], ending.location
            else:
                form = repr(ending.pattern), *map(family, last.operand_types)
                forms.setdefault(form, []).append(region)
    examples = [regions[0].nodes[-1] for regions in forms.values()]
    for tag, regions in enumerate(forms.values()):
        for region in regions:
            _jump_instead(region, block, tag, examples)
    # The rewriter infers the types of a block's results.
    block.results = [Value(Object()) for _ in range(1 + sum(len(e.operands) for e in examples))]
    rewriter = Rewriter()
    rewriter.bind(body.parameters, inputs, horizon=0)
    rewriter.region(Region([], [block]))
    nodes = rewriter.builder.nodes
    if block.results[0] not in rewriter.values:
        failures = (n.op for n in Region([], nodes).walk() if isinstance(n.op, Fail))
        failure = next(failures, Fail(RuntimeError, "the program never ends"))
        raise CertainFailure(failure.error, failure.message)
    chosen, *values = (rewriter.values[result] for result in block.results)
    rest = iter(values)
    results = []
    for example in examples:
        own = [*itertools.islice(rest, len(example.operands))]
        results.append(Result(ending_at(example, contents.endings).pattern, own))
    return Inlined(nodes, results, chosen)


def _jump_instead(region: Region, block: Node, tag: int, examples: Sequence[Node]) -> None:
    """The block has the tag, and then the values of every form."""
    leaving, builder = region.nodes.pop(), Builder(region.nodes)
    operands = [builder.constant(tag)]
    for position, example in enumerate(examples):
        if position == tag:
            operands += leaving.operands
        else:
            operands += [builder.one(Undefined(type_)) for type_ in example.operand_types]
    region.nodes.append(Node(Jump(), operands, target=block))
