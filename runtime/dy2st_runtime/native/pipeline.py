"""From a program and a signature to machine code."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from dy2st_ops.ir import Program
from dy2st_runtime.native.main.entry import compile_entry
from dy2st_runtime.native.plan.program import Plan
from dy2st_runtime.native.signatures import Signature
from dy2st_runtime.native.specialising import specialised


def compile_variant(
    program: Program, signature: Signature, following: Callable[..., Any]
) -> Callable[..., Any]:
    """A function of the program's inputs. It passes those of another signature to `following`."""
    special = specialised(program, signature)
    plan = Plan(special, inputs_are_apart=signature.are_apart)
    return compile_entry(special, plan, signature, following)
