"""The processor, and the way from a module's text to code that runs on it."""

from __future__ import annotations

import contextlib
import enum
import functools
import itertools
import platform
import re
from collections.abc import Iterator, Mapping
from typing import Any

import llvmlite.binding as llvm

from dy2st_ops.records import record
from dy2st_runtime.native import cache
from dy2st_runtime.native.llvm.function import Function, Module
from dy2st_runtime.native.llvm.types import ty
from dy2st_runtime.native.llvm.values import Val
from dy2st_runtime.signals import holding_signals


@record()
class Processor:
    name: str
    features: str
    vector_bits: int
    vector_registers: int
    has_fma: bool
    is_x86: bool


@functools.cache
@holding_signals
def processor() -> Processor:
    features = llvm.get_host_cpu_features()
    is_x86 = platform.machine().lower() in ("x86_64", "amd64")
    bits = 512 if features.get("avx512vl") else 256 if features.get("avx2") else 128
    registers = 16 if is_x86 and bits < 512 else 32
    has_fma = not is_x86 or bool(features.get("fma"))
    return Processor(llvm.get_host_cpu_name(), features.flatten(), bits, registers, has_fma, is_x86)


class Effort(enum.Enum):
    QUICK = "quick"  # code that runs once for each call
    AS_WRITTEN = "as written"  # kernels, which are written in vectors already
    SCALAR_LOOPS = "scalar loops"
    CHOOSING_LOOPS = "choosing loops"  # scalar loops whose selects must not become branches


@record()
class Library:
    """The code stays mapped for as long as this lives."""

    addresses: dict[str, int]
    tracker: Any


_WIDE_DIVISIONS = {
    "__udivti3": ("u", Val.__truediv__),
    "__divti3": ("i", Val.__truediv__),
    "__umodti3": ("u", Val.remainder),
    "__modti3": ("i", Val.remainder),
}
_numbers = itertools.count()
_LIBRARIES_OF_A_LINKER = 64  # it keeps some kilobytes for each, until all of them are gone


@holding_signals
def load(module: Module, effort: Effort, known: Mapping[str, int]) -> Library:
    """`known` has addresses for the names that the module uses, beyond the process's own."""
    text = _with_float_loads_apart(module.text()) if effort is Effort.QUICK else module.text()
    host = processor()
    key = "\n".join([str(llvm.llvm_version_info), host.name, host.features, effort.value, text])
    image = cache.read(key)
    if image is None:
        image = _compile(text, effort)
        cache.write(key, image)
    builder = llvm.JITLibraryBuilder().add_object_img(image).add_current_process()
    addresses = {**known, **module.imports}
    for name in module.declarations.keys() & addresses.keys():
        builder.import_symbol(name, addresses[name])
    for name in _WIDE_DIVISIONS.keys() - module.exports:
        if name.encode() in image:
            builder.import_symbol(name, _wide_divisions().addresses[name])
    for name in module.exports:
        builder.export_symbol(name)
    number = next(_numbers)
    linker = _linker(number // _LIBRARIES_OF_A_LINKER)
    tracker = builder.link(linker, f"dy2st{number}")
    return Library({name: tracker[name] for name in module.exports}, tracker)


def _with_float_loads_apart(text: str) -> str:
    """In a hurry, LLVM folds a float's load into a blend, which reads 16 bytes and may trap."""
    return re.sub(r"= load (float|double),", r"= load volatile \1,", text)


@functools.cache
def _wide_divisions() -> Library:
    """LLVM may count a loop's trips in 128 bits, and then expects these of a C runtime."""
    module = Module()
    for name, (kind, operation) in _WIDE_DIVISIONS.items():
        wide = ty(kind, 128)
        f = Function(module, wide, [wide, wide])
        # It writes a yet wider division out itself.
        f.ret(operation(*(operand.to(ty(kind, 256)) for operand in f.parameters)).to(wide))
        module.define(name, f)
    return load(module, Effort.QUICK, {})


def _compile(text: str, effort: Effort) -> bytes:
    # Left to the garbage collector behind an error, the context could die before its module.
    with llvm.create_context() as context, llvm.parse_assembly(text, context) as module:
        return _object_image(module, effort)


def _object_image(module: Any, effort: Effort) -> bytes:
    machine = _target_machine(0 if effort is Effort.QUICK else 2)
    module.triple, module.data_layout = machine.triple, str(machine.target_data)
    module.verify()
    tuning = llvm.create_pipeline_tuning_options(speed_level=2)
    tuning.loop_vectorization = tuning.loop_unrolling = True
    tuning.slp_vectorization = False
    builder = llvm.create_pass_builder(machine, tuning)
    if effort in (Effort.SCALAR_LOOPS, Effort.CHOOSING_LOOPS):
        passes = builder.getModulePassManager()
    else:
        passes = llvm.create_new_module_pass_manager()
        passes.add_sroa_pass()
    passes.run(module, builder)
    # llvmlite never frees a module's pass manager itself.
    llvm.ffi.lib.LLVMPY_DisposeNewModulePassManger(passes)
    passes.detach()
    keeps_selects = effort is Effort.CHOOSING_LOOPS
    with _selects_without_branches() if keeps_selects else contextlib.nullcontext():
        image: bytes = machine.emit_object(module)
    return image


@contextlib.contextmanager
def _selects_without_branches() -> Iterator[None]:
    """On x86, LLVM may bet that a select in a loop is predictable, and branch instead.

    Marking a select does not stop it: the mark is gone once the select has become a `max`.
    """
    llvm.set_option("dy2st", "-x86-cmov-converter=false")
    try:
        yield
    finally:
        llvm.set_option("dy2st", "-x86-cmov-converter=true")  # Numba shares this LLVM


@functools.cache
def _target_machine(level: int) -> Any:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    host = processor()
    return llvm.Target.from_triple(llvm.get_process_triple()).create_target_machine(
        cpu=host.name, features=host.features, opt=level, reloc="pic", codemodel="small"
    )


@functools.lru_cache(maxsize=1)
def _linker(generation: int) -> Any:
    llvm.initialize_native_target()
    # The older linker maps code and constants apart, and aborts if 2 GB come to lie between them.
    return llvm.create_lljit_compiler(use_jit_link=platform.system() == "Linux")
