"""The ways to run a program. Each takes its module, and gives a function or None."""

import importlib
import types


def _numpy(program):
    return program.main


def _dy2st(program):
    import dy2st

    return dy2st.to_static(program.main)


def _numba(program):
    import numba

    for name, value in list(vars(program).items()):
        if isinstance(value, types.FunctionType) and value.__module__ == program.__name__:
            setattr(program, name, numba.njit(value))
    return program.main


def _jax(program):
    import jax

    jax.config.update("jax_enable_x64", True)
    program.np = jax.numpy
    by_static_positions = {}

    def call(*arguments):
        static = tuple(i for i, value in enumerate(arguments) if isinstance(value, int | str))
        if static not in by_static_positions:
            by_static_positions[static] = jax.jit(program.main, static_argnums=static)
        return jax.block_until_ready(by_static_positions[static](*arguments))

    return call


def _torch(program):
    import torch

    return torch.compile(program.main)


def _by_hand(library):
    def find(program):
        name = program.__name__.rpartition(".")[2]
        return getattr(importlib.import_module(f"by_hand.for_{library}"), name, None)

    return find


UNCHANGED_RIVALS = {"numba": _numba, "jax": _jax, "torch": _torch}
REWRITTEN_RIVALS = {"numba by hand": _by_hand("numba"), "jax by hand": _by_hand("jax")}
CONTENDERS = {"numpy": _numpy, "dy2st": _dy2st, **UNCHANGED_RIVALS, **REWRITTEN_RIVALS}
