"""Which registers are still needed at each instruction.

Sets of registers are the bits of an integer until they are asked for.
"""

from __future__ import annotations

import functools
from weakref import WeakKeyDictionary

from dy2st.read.flow import Block, BlockIndex, Flow, Instruction, Next, Register
from dy2st.read.operands import NEVER_RAISE, operands_of, successors_of, target_of


def live_registers(flow: Flow, block: BlockIndex, index: int) -> frozenset[Register]:
    """The registers that are live just before an instruction, exception edges included."""
    instruction = flow.blocks[block].instructions[index]
    return _members(_liveness(flow).across[block][index] | _reads(instruction))


def live_across(flow: Flow, block: BlockIndex, index: int) -> frozenset[Register]:
    """The registers whose contents are needed after an instruction has taken its operands.

    Its target is among them only if a handler, or the end of a loop, needs the old value.
    """
    return _members(_liveness(flow).across[block][index])


class _Liveness:
    def __init__(self, flow: Flow) -> None:
        self.at_entry = [0] * len(flow.blocks)
        self.across: list[list[int]] = [[] for _ in flow.blocks]
        # Backwards, one pass settles all but the loops, and each further pass one level of those.
        unsettled = True
        while unsettled:
            unsettled = False
            for number in reversed(range(len(flow.blocks))):
                live = self._scan(number, flow.blocks[number])
                unsettled |= number in flow.loop_ends and live != self.at_entry[number]
                self.at_entry[number] = live

    def _scan(self, number: BlockIndex, block: Block) -> int:
        """Record what is live across each instruction, and return what is live before the first."""
        handler, terminator = block.handler, block.instructions[-1]
        on_error = self.at_entry[handler.block] & ~(1 << handler.target) if handler else 0
        live = 0
        if isinstance(terminator, Next):
            live = self.at_entry[terminator.body] & ~(1 << terminator.target)
            live |= self.at_entry[terminator.exhausted]
        else:
            for successor in successors_of(terminator):
                live |= self.at_entry[successor]

        across = []
        for instruction in reversed(block.instructions):
            target = target_of(instruction)
            if target is not None and instruction is not terminator:
                live &= ~(1 << target)
            if type(instruction) not in NEVER_RAISE:
                live |= on_error
            across.append(live)
            live |= _reads(instruction)
        self.across[number] = across[::-1]
        return live


_analysed: WeakKeyDictionary[Flow, _Liveness] = WeakKeyDictionary()


def _liveness(flow: Flow) -> _Liveness:
    liveness = _analysed.get(flow)
    if liveness is None:
        liveness = _analysed[flow] = _Liveness(flow)
    return liveness


def _reads(instruction: Instruction) -> int:
    bits = 0
    for operand in operands_of(instruction):
        if isinstance(operand, int):
            bits |= 1 << operand
    return bits


@functools.lru_cache(maxsize=1024)
def _members(bits: int) -> frozenset[Register]:
    registers = []
    while bits:
        highest = bits.bit_length() - 1
        registers.append(highest)
        bits ^= 1 << highest
    return frozenset(registers)
