"""From a program and a signature to machine code."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable
from typing import Any

from dy2st_ops.ir import Program, Value
from dy2st_ops.sizes import Expression, as_symbol
from dy2st_ops.types import Array, Number
from dy2st_runtime.native.lowering import LOWERINGS
from dy2st_runtime.native.main.entry import compile_entry
from dy2st_runtime.native.plan.program import Plan
from dy2st_runtime.native.signatures import Signature
from dy2st_runtime.passes import TIDYING, run_passes
from dy2st_runtime.passes.simplify import Simplifier

# LLVM's objects are not for several threads, and a fork must not copy them in mid-change.
COMPILING = threading.RLock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=COMPILING.acquire,
        after_in_parent=COMPILING.release,
        after_in_child=COMPILING.release,
    )


def specialised(program: Program, signature: Signature) -> Program:
    def specialise(general: Program) -> Program:
        special = Simplifier(general, LOWERINGS, with_layouts=True).program(
            general, signature.types
        )
        special.body.parameters += _strides_as_inputs(signature)
        return special

    return run_passes(program, (specialise, *TIDYING))


def _strides_as_inputs(signature: Signature) -> list[Value]:
    """A symbol that only strides have needs a parameter to define it. The entry supplies it."""
    arrays = [type_ for type_ in signature.types if isinstance(type_, Array)]
    sizes = {size for array in arrays for size in array.shape}
    strides = (stride for array in arrays for stride in array.known_strides)
    own = (s for s in strides if isinstance(s, Expression) and as_symbol(s) and s not in sizes)
    return [Value(Number(int, stride)) for stride in own]


def compile_variant(
    program: Program, signature: Signature, following: Callable[..., Any]
) -> Callable[..., Any]:
    """A function of the program's inputs. It passes those of another signature to `following`."""
    special = specialised(program, signature)
    plan = Plan(special, inputs_are_apart=signature.are_apart)
    return compile_entry(special, plan, signature, following)
