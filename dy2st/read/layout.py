"""Blocks under construction, and their final layout."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

from dy2st.read.flow import Block, BlockIndex, Branch, Handler, Instruction, Jump, Next, Register
from dy2st.read.operands import successors_of
from dy2st.read.ordering import ENTRY, order_graph


@dataclass(slots=True, eq=False)
class Catch:
    """A handler whose block and register are settled after the code that it protects."""

    draft: int = -1
    target: Register = -1


@dataclass(slots=True, eq=False)
class Draft:
    """A block whose terminator names other drafts by their `number`."""

    number: int
    instructions: list[Instruction] = field(default_factory=list)
    catch: Catch | None = None
    may_raise: bool = False


def lay_out(drafts: list[Draft]) -> tuple[tuple[Block, ...], dict[BlockIndex, BlockIndex]]:
    """The blocks and loops of a flow. Drafts that only jump onward are left out."""
    destinations = _skip_bare_jumps(drafts)

    def successors(number: int) -> list[int]:
        draft = drafts[number]
        following = list(successors_of(draft.instructions[-1]))
        if draft.catch:
            following.append(draft.catch.draft)
        return [destinations[successor] for successor in following]

    order, loop_ends = order_graph(successors)
    positions = {number: position for position, number in enumerate(order)}

    def block_of(number: int) -> BlockIndex:
        return positions[destinations[number]]

    def finish(draft: Draft) -> Block:
        *body, last = draft.instructions
        match last:
            case Jump():
                last = Jump(block_of(last.to), line=last.line)
            case Branch():
                arms = block_of(last.if_true), block_of(last.if_false)
                last = Branch(last.condition, *arms, line=last.line)
            case Next():
                last = replace(last, body=block_of(last.body), exhausted=block_of(last.exhausted))
        catch = draft.catch
        return Block((*body, last), Handler(block_of(catch.draft), catch.target) if catch else None)

    return tuple(finish(drafts[number]) for number in order), loop_ends


def _skip_bare_jumps(drafts: list[Draft]) -> list[int]:
    """For each draft, the first one from there on that does something."""
    destinations = list(range(len(drafts)))
    for draft in reversed(drafts):
        first = draft.instructions[0]
        if isinstance(first, Jump) and draft.number != ENTRY and first.to > draft.number:
            destinations[draft.number] = destinations[first.to]

    # What remains are jumps back to a header. A loop that does nothing at all keeps its own.
    def follow_back(number: int) -> int:
        first = drafts[number].instructions[0]
        return destinations[first.to] if isinstance(first, Jump) and number != ENTRY else number

    return [follow_back(number) for number in destinations]
