"""Flow as text, for people."""

from __future__ import annotations

from collections import Counter
from dataclasses import fields

from dy2st.read.flow import UNBOUND, Call, Flow, Instruction, Literal, MakeFunction, Operand
from dy2st.read.operands import target_of

_OPERAND_FIELDS = {"source", "cell", "callee", "arguments", "keywords", "condition", "iterator"}
_BLOCK_FIELDS = {"to", "if_true", "if_false", "body", "exhausted"}


def format_flow(flow: Flow) -> str:
    return "\n".join(_Printer(flow).lines())


class _Printer:
    def __init__(self, flow: Flow) -> None:
        self._flow = flow
        uses = Counter(flow.register_names)
        self._names = [
            name if name and uses[name] == 1 else f"{name or ''}%{register}"
            for register, name in enumerate(flow.register_names)
        ]

    def lines(self) -> list[str]:
        flow = self._flow
        lines = [f"{'generator' if flow.is_generator else 'function'} {flow.code.co_qualname}"]
        for number, block in enumerate(flow.blocks):
            heading = f"b{number}:"
            if number in flow.loop_ends:
                heading += f" loop through b{flow.loop_ends[number] - 1}"
            if handler := block.handler:
                heading += f" except b{handler.block}({self._names[handler.target]})"
            lines.append(heading)
            lines += (f"{each.line:6}  {self._instruction(each)}" for each in block.instructions)
        return lines

    def _instruction(self, instruction: Instruction) -> str:
        target = target_of(instruction)
        action = self._action(instruction)
        return action if target is None else f"{self._names[target]} = {action}"

    def _action(self, instruction: Instruction) -> str:
        match instruction:
            case Call(_, callee, arguments, keywords):
                labels = [""] * (len(arguments) - len(keywords)) + [f"{k}=" for k in keywords]
                passed = map(str.__add__, labels, map(self._operand, arguments))
                return f"{self._operand(callee)}({', '.join(passed)})"
            case MakeFunction(_, code, cells, attributes):
                parts = [code.co_name, *map(self._operand, cells)]
                parts += (f"{name}={self._operand(value)}" for name, value in attributes)
            case _:
                names = (f.name for f in fields(instruction) if f.name not in ("line", "target"))
                parts = [part for name in names if (part := self._field(instruction, name))]
        return f"{type(instruction).__name__} {', '.join(parts)}".rstrip()

    def _field(self, instruction: Instruction, name: str) -> str:
        value = getattr(instruction, name)
        if value is None or value is False:
            return ""
        if name in _OPERAND_FIELDS:
            return self._operand(value)
        if name in _BLOCK_FIELDS:
            return f"b{value}"
        return name if value is True else str(value)

    def _operand(self, operand: Operand) -> str:
        if not isinstance(operand, Literal):
            return self._names[operand]
        if operand.value is UNBOUND:
            return "unbound"
        return getattr(operand.value, "__qualname__", None) or repr(operand.value)
