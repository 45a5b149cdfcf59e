"""`dy2st run`: what `python` does, with the array code compiled."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from dy2st.cli.terminal import Subparsers, add_command, tell_skipped
from dy2st.scripts.running import ModuleScript, Script
from dy2st.scripts.source import UsageError


def add_parser(subparsers: Subparsers) -> None:
    examples = ["dy2st run simulate.py --steps 100", "dy2st run --report -m package.module"]
    parser = add_command(subparsers, "run", "run a script with its array code compiled", examples)
    parser.usage = "%(prog)s [--report] (SCRIPT | -m MODULE) [ARGS]"
    meaning = "afterwards, tabulate each function's calls, captures, breaks and times"
    parser.add_argument("--report", action="store_true", help=meaning)
    parser.add_argument("-m", dest="is_module", action="store_true", help="run a module by name")
    parser.add_argument(
        "words",
        nargs=argparse.REMAINDER,
        metavar="SCRIPT [ARGS]",
        help="as you give them to python",
    )
    parser.set_defaults(handler=run)


def run(arguments: argparse.Namespace) -> int:
    if not arguments.words:
        raise UsageError("name what to run: `dy2st run SCRIPT` or `dy2st run -m MODULE`")
    target, *rest = arguments.words
    script = (
        ModuleScript(target, decorate) if arguments.is_module else Script(Path(target), decorate)
    )
    if not arguments.report:
        return script.run(rest)
    from dy2st.cli.report import RunReport

    report = RunReport()
    with report.kept():
        status = script.run(rest)
    sys.stdout.flush()
    report.show()
    tell_skipped(script.instrumenter.skipped)
    return status


def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
    from dy2st.scripts.cautious import CautiousFunction

    return CautiousFunction(function)
