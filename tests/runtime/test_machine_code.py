"""What LLVM makes of our text."""

import platform
import re

import llvmlite.binding as llvm
import numpy as np
import pytest

from dy2st import to_static
from dy2st_runtime.native.llvm import machine
from fuzz.values import array

PLACE_OF_MAXIMUM = """
define i64 @f(ptr %data, i64 %count) {
entry:
  br label %trip
trip:
  %i = phi i64 [0, %entry], [%next, %trip]
  %last = phi i64 [0, %entry], [%best, %trip]
  %old.place = getelementptr i64, ptr %data, i64 %last
  %new.place = getelementptr i64, ptr %data, i64 %i
  %old = load i64, ptr %old.place
  %new = load i64, ptr %new.place
  %wins = icmp sgt i64 %new, %old
  %best = select i1 %wins, i64 %i, i64 %last
  %next = add i64 %i, 1
  %more = icmp slt i64 %next, %count
  br i1 %more, label %trip, label %done
done:
  ret i64 %best
}
"""


def conditional_jumps():
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    target = llvm.Target.from_default_triple().create_target_machine(cpu="sapphirerapids")
    assembly = target.emit_assembly(llvm.parse_assembly(PLACE_OF_MAXIMUM))
    return len(re.findall(r"^\s+j(?!mp)", assembly, re.MULTILINE))


@pytest.mark.skipif(platform.machine() != "x86_64", reason="only x86 has this conversion")
def test_a_select_gets_no_branch_and_other_users_of_llvm_keep_theirs():
    with machine._selects_without_branches():
        assert conditional_jumps() == 1
    assert conditional_jumps() > 1


def edit_distance(a, b):
    table = np.add.outer(np.arange(len(a) + 1), np.arange(len(b) + 1))
    for i in range(len(a)):
        for j in range(len(b)):
            replaced = table[i, j] + (0 if a[i] == b[j] else 1)
            table[i + 1, j + 1] = min(table[i, j + 1] + 1, table[i + 1, j] + 1, replaced)
    return table[-1, -1]


def place_of_largest_product(a, b):
    best = 0
    for i in range(len(a)):
        if a[i] * b[i] > a[best] * b[best]:
            best = i
    return best


@pytest.mark.parametrize(
    ("function", "effort"),
    [
        (edit_distance, machine.Effort.CHOOSING_LOOPS),
        (place_of_largest_product, machine.Effort.SCALAR_LOOPS),
    ],
)
def test_only_a_loop_with_choices_is_kept_from_branching(function, effort, monkeypatch):
    efforts, load = [], machine.load

    def noting(module, effort, known):
        efforts.append(effort)
        return load(module, effort, known)

    monkeypatch.setattr(machine, "load", noting)
    a, b = np.random.default_rng(0).integers(4, size=(2, 200))
    assert to_static(function)(a, b) == function(a, b)
    assert effort in efforts


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_choosing_the_last_element_reads_nothing_behind_it(dtype):
    def choose(x, level):
        return np.where(level > 0, x[-1], level)

    before_a_trap = array(dtype, (5,), seed=1, style=0)
    compiled = to_static(choose, backend="native", full_graph=True)
    assert compiled(before_a_trap, dtype(1.5)) == before_a_trap[-1]
