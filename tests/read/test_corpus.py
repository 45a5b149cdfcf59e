"""Whichever reader made it, flow does what CPython does."""

import pytest

from dy2st.read.bytecode import read_bytecode
from dy2st.read.source import read_source
from evaluate.driving import evaluate, evaluate_inlined
from read.corpus import PROGRAMS


def observe(run):
    notes = []

    def note(value):
        notes.append(repr(value))
        return value

    return notes, repr(run(note))


@pytest.mark.parametrize("driver", [evaluate, evaluate_inlined])
@pytest.mark.parametrize("reader", [read_bytecode, read_source])
@pytest.mark.parametrize("program", PROGRAMS)
def test_flow_behaves_as_the_function(program, reader, driver):
    assert observe(lambda note: driver(program, note, reader=reader)) == observe(program)
