"""`dy2st explain`: what the compiler makes of a script's functions, shown in their source."""

from __future__ import annotations

import argparse
import contextlib
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from dy2st.cli.export import with_inputs
from dy2st.cli.terminal import (
    Subparsers,
    add_command,
    add_inputs,
    console,
    take_trailing_options,
    tell,
    tell_skipped,
    write_output,
)
from dy2st.explaining.explain import Record, explain
from dy2st.explaining.findings import Explanation
from dy2st.explaining.page import page
from dy2st.scripts.cautious import CautiousFunction
from dy2st.scripts.running import Script, find_function, split_target
from dy2st.scripts.source import UsageError
from dy2st.static.function import StaticFunction, to_static
from dy2st.static.gate import supervised_by
from dy2st.verification.samples import sample_arguments


def add_parser(subparsers: Subparsers) -> None:
    examples = [
        "dy2st explain simulate.py --steps 100",
        "dy2st explain simulate.py:step --html step.html",
        "dy2st explain model.py:predict --input 'x:float32[batch,3]'",
    ]
    summary = "show shapes, kernels and graph breaks in a script's source"
    parser = add_command(subparsers, "explain", summary, examples)
    parser.usage = "%(prog)s [options] SCRIPT[:FUNCTION] [ARGS]"
    meaning = "the script is run with ARGS, unless there is an --input"
    parser.add_argument("words", nargs=argparse.REMAINDER, metavar="TARGET [ARGS]", help=meaning)
    _add_options(parser)
    parser.set_defaults(handler=run)


def _add_options(parser: argparse.ArgumentParser, has_a_function: bool = True) -> None:
    parser.add_argument("--html", type=Path, metavar="FILE", help="write a page with the graphs")
    if has_a_function:
        add_inputs(parser)


def run(arguments: argparse.Namespace) -> int:
    if not arguments.words:
        raise UsageError("name what to explain: `dy2st explain SCRIPT`")
    path, name = split_target(arguments.words.pop(0))
    take_trailing_options(arguments, lambda parser: _add_options(parser, name is not None))
    if arguments.inputs and name is None:
        raise UsageError(f"name the function that the inputs are for: {path}:FUNCTION")
    html_file = arguments.html and arguments.html.absolute()
    if html_file and html_file.resolve() == path.resolve():
        raise UsageError(f"--html would overwrite the script {path}")
    status = 0
    explanations: list[Explanation] = []
    if not arguments.inputs:
        status, explanations = _explain_run(path, name, arguments.words)
    if name and not explanations:
        explanations = [_explain_inputs(path, name, arguments.inputs)]
    if not explanations:
        way_out = "Name a function, with an --input for each parameter."
        tell(f"{path} calls no function that `dy2st run` would compile. {way_out}")
    elif html_file:
        write_output(html_file, page(explanations).encode())
        tell(f"wrote {arguments.html}")
    else:
        for explanation in explanations:
            console().print(explanation, "", sep="\n", crop=False)
    return status


def _explain_run(path: Path, name: str | None, words: list[str]) -> tuple[int, list[Explanation]]:
    """The script's exit status, and the functions that it calls. What it prints is a message."""
    called: dict[StaticFunction, None] = {}

    def note(static: StaticFunction, call: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        called[static] = None
        return call(*args, **kwargs)

    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        if not wanted:
            return CautiousFunction(function)
        # A compiled caller would take the wanted function into its own graph.
        return to_static(function) if function.__name__ == wanted else function

    wanted = name and name.rpartition(".")[2]
    script = Script(path, decorate)
    script.instrumenter.wanted = wanted
    as_messages = contextlib.redirect_stdout(sys.stderr)
    with Record().kept() as record, supervised_by(note), script.contained(), as_messages:
        status = script.run(words)
    if not wanted:
        tell_skipped(script.instrumenter.skipped)
    chosen = [static for static in called if wanted in (None, static._compilation.name)]
    return status, list(map(record.explanation, chosen))


def _explain_inputs(path: Path, name: str, inputs: list[str]) -> Explanation:
    function = with_inputs(find_function(Script(path).load(), name), inputs)
    return explain(function, *sample_arguments(function._input_spec or (), seed=0))
