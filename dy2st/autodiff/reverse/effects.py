"""What a span does to the world outside it, and where a check that fails in it may leave.

Python cannot finish a gradient. So a check behind a span must not move up into it, and a span
without effects is best left from the checkpoint in front of it.
"""

from __future__ import annotations

import numpy as np

from dy2st.autodiff.errors import refusal
from dy2st.autodiff.markers import Marker, Pull
from dy2st.autodiff.reverse.memory import Memory
from dy2st.autodiff.reverse.structure import Span
from dy2st_ops.ir import Node, Region
from dy2st_ops.library.control import Barrier, Checkpoint
from dy2st_ops.library.host import Host
from dy2st_runtime.passes.aliases import written_by
from dy2st_runtime.passes.checkpoints import header_checkpoint

_ERROR_STATE = (np.errstate, np.errstate.__enter__, np.errstate.__exit__)


def settle_checkpoints(span: Span, memory: Memory) -> None:
    """In place."""
    assert isinstance(span.pull.op, Pull)
    nodes = list(Region([], span.spine).walk())
    effects = [node for node in nodes if _is_effect(node, span, memory)]
    for node in effects if span.pull.op.is_rerun else ():
        if not (isinstance(node.op, Host) and node.op.function in _ERROR_STATE):
            cause = "this has an effect, and the pullback of `vjp` would run it a second time"
            raise refusal(node, cause, "move it out of the function, or use `grad`")
    structure = span.structure
    if not effects:
        headers = set(map(header_checkpoint, nodes))
        for node in nodes:
            if isinstance(node.op, Checkpoint) and node not in headers:
                structure.siblings(node).remove(node)
        return
    siblings = structure.siblings(span.pull)
    behind = siblings[siblings.index(span.pull) + 1]
    if isinstance(behind.op, Checkpoint):
        behind.op = Barrier(behind.op.number)


def _is_effect(node: Node, span: Span, memory: Memory) -> bool:
    if node.op.is_ordered and not isinstance(node.op, Marker):
        return True
    return any(memory.may_be_older(target, span) for target in written_by(node))
