"""`dy2st export`: one function's static program, in another form."""

from __future__ import annotations

import argparse
import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import dy2st
from dy2st.cli.inputs import arguments_for
from dy2st.cli.terminal import Subparsers, add_command, add_inputs, write_output
from dy2st.export.python.module import python_source
from dy2st.scripts.running import Script, find_function, split_target
from dy2st.scripts.source import UsageError
from dy2st.static.errors import CaptureError
from dy2st.static.function import StaticFunction, to_static
from dy2st.static.input_spec import example_for
from dy2st.trace.exits import ExitKind
from dy2st_ops.text.printer import format_program


def _to_ir(function: StaticFunction, output: Path | None) -> None:
    entry = function._entry_for(tuple(map(example_for, function._input_spec or ())), {})
    for state in entry.exits.values():
        if state.kind is ExitKind.BREAK and state.reason:
            raise CaptureError(state.reason)
    write_output(output, f"{format_program(entry.program, locations=True)}\n".encode())


def _to_python(function: StaticFunction, output: Path | None) -> None:
    write_output(output, python_source(function).encode())


def _to_file(name: str, function: StaticFunction, output: Path | None) -> None:
    """`name` is the public function that writes it."""
    if output is None:
        raise UsageError("this form is a binary file: name it with -o")
    try:
        output.parent.mkdir(parents=True, exist_ok=True)
        getattr(dy2st, name)(function, output)
    except OSError as error:
        raise UsageError(f"cannot write {output}: {error.strerror}") from None
    except (ImportError, TypeError) as error:
        raise UsageError(str(error)) from None


# Each gets a function that has an `input_spec`, and a path or None for standard output.
_FORMS: dict[str, Callable[[StaticFunction, Path | None], None]] = {
    "ir": _to_ir,
    "python": _to_python,
    "program": functools.partial(_to_file, "save"),
    "onnx": functools.partial(_to_file, "export_onnx"),
}


def add_parser(subparsers: Subparsers) -> None:
    examples = [
        "dy2st export model.py:predict --input 'x:float32[batch,3]' --to ir",
        "dy2st export heat.py:settle --input plate.npy --input 0.01 --to python -o settle.py",
        "dy2st export model.py:predict --input 'x:float32[batch,3]' --to onnx -o model.onnx",
    ]
    summary = "write a function's static program in another form"
    parser = add_command(subparsers, "export", summary, examples)
    parser.add_argument("target", metavar="SCRIPT:FUNCTION", help="its main block does not run")
    add_inputs(parser)
    parser.add_argument("--to", choices=_FORMS, default="ir", help="default: ir")
    parser.add_argument("-o", "--output", type=Path, metavar="OUT", help="default: standard output")
    parser.set_defaults(handler=run)


def run(arguments: argparse.Namespace) -> int:
    path, name = split_target(arguments.target)
    if name is None:
        raise UsageError(f"name the function to export: {arguments.target}:FUNCTION")
    if arguments.output and arguments.output.resolve() == path.resolve():
        raise UsageError(f"-o would overwrite the script {path}")
    function = with_inputs(find_function(Script(path).load(), name), arguments.inputs)
    try:
        _FORMS[arguments.to](function, arguments.output)
    except CaptureError as error:
        place = f"{error.file}:{error.line}"
        advice = f"\nTo go on, {error.way_out}." if error.way_out else ""
        raise UsageError(f"cannot export `{name}`: {place}: {error.cause}{advice}") from None
    return 0


def with_inputs(function: Callable[..., Any], texts: list[str]) -> StaticFunction:
    """Without any `--input`, a compiled function keeps the `input_spec` that it has."""
    if isinstance(function, StaticFunction) and function._input_spec is not None and not texts:
        return function
    return to_static(function, input_spec=arguments_for(function, texts))
