"""`dy2st verify`: checks the calls that a script makes, or one call that the inputs describe."""

from __future__ import annotations

import argparse
import contextlib
import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from dy2st.cli.inputs import arguments_for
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
from dy2st.printable import printable
from dy2st.scripts.running import Script, find_function, split_target
from dy2st.scripts.source import UsageError
from dy2st.static.function import to_static
from dy2st.verification.junit import junit_xml
from dy2st.verification.report import Report, Row, Verdict
from dy2st.verification.samples import sample_arguments
from dy2st.verification.subjects import exported_subject
from dy2st.verification.supervision import first_calls
from dy2st.verification.verifier import verify

_EXIT_STATUS = {Verdict.DIFFERENT: 1, Verdict.COULD_NOT_RUN: 2}


def add_parser(subparsers: Subparsers) -> None:
    examples = [
        "dy2st verify simulate.py --steps 100",
        "dy2st verify model.py:predict --input 'x:float32[batch,3]' --against predict_slowly",
        "dy2st verify scripts/ --junit verify.xml",
    ]
    summary = "check that compiled code gives NumPy's answers"
    parser = add_command(subparsers, "verify", summary, examples)
    parser.usage = "%(prog)s [options] (SCRIPT[:FUNCTION] [ARGS] | FOLDER)"
    parser.epilog = f"exit status: 0 equal, 1 different, 2 could not run\n\n{parser.epilog}"
    meaning = "a script and its arguments, one of its functions, or a folder of scripts"
    parser.add_argument("words", nargs=argparse.REMAINDER, metavar="TARGET [ARGS]", help=meaning)
    _add_report_options(parser)
    _add_call_options(parser)
    parser.set_defaults(handler=run)


def _add_report_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", type=Path, metavar="FILE", help="write the reports as JSON")
    parser.add_argument("--junit", type=Path, metavar="FILE", help="write them as JUnit XML")
    parser.add_argument(
        "--no-variations", dest="variations", action="store_false", help="try the given calls only"
    )


def _add_call_options(parser: argparse.ArgumentParser) -> None:
    add_inputs(parser)
    parser.add_argument("--against", metavar="[SCRIPT:]FUNCTION", help="take this as the reference")
    parser.add_argument("--gradients", action="store_true", help="check the gradients as well")
    parser.add_argument("--exported", type=Path, metavar="FILE", help="check a saved or ONNX file")
    parser.add_argument("--seconds", type=float, default=10, help="for each function's variations")
    parser.add_argument(
        "--seed", type=_seed, default=0, help="of the variations and made-up inputs"
    )
    parser.add_argument("--rtol", type=float, help="a fixed relative tolerance")
    parser.add_argument("--atol", type=float, help="a fixed absolute tolerance")


def _seed(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"a seed is a whole number from 0, not {text!r}")
    return int(text)


def run(arguments: argparse.Namespace) -> int:
    if not arguments.words:
        raise UsageError("name what to verify: `dy2st verify SCRIPT`")
    target = arguments.words.pop(0)
    path, name = split_target(target)
    is_script_run = not path.is_dir() and name is None
    take_trailing_options(arguments, lambda parser: _add_trailing_options(parser, is_script_run))
    session = _Session(arguments)
    try:
        session.verify_target(path, name)
    except UsageError as error:  # a CI job must not find an earlier run's files, or none
        session.reports.append((path, _obstacle(path, str(error))))
        session.write_files()
        raise
    session.write_files()
    return session.finish()


def _runnable(file: Path) -> Path:
    try:
        exported_subject(file)
    except (OSError, ValueError, ImportError) as error:
        raise UsageError(f"cannot run {file}: {error}") from None
    return file.absolute()


def _add_trailing_options(parser: argparse.ArgumentParser, is_script_run: bool) -> None:
    """Behind a script, names such as `--seed` are its own."""
    _add_report_options(parser)
    if not is_script_run:
        _add_call_options(parser)


class _Session:
    def __init__(self, arguments: argparse.Namespace) -> None:
        self.reports: list[tuple[Path, Report]] = []
        self._arguments = arguments
        self._results, self._progress = console(), console(stderr=True)
        self._results.file, self._progress.file = sys.stdout, sys.stderr
        names = ("variations", "seconds", "seed", "rtol", "atol", "gradients")
        self._options = {name: getattr(arguments, name) for name in names}
        # A script may change the working folder.
        self._files = [file and file.absolute() for file in (arguments.json, arguments.junit)]

    def verify_target(self, path: Path, name: str | None) -> None:
        arguments = self._arguments
        if name is None and (arguments.inputs or arguments.against or arguments.exported):
            raise UsageError(f"name the function that the options are for: {path}:FUNCTION")
        if arguments.exported:
            self._options["exported"] = _runnable(arguments.exported)
        if name is not None:
            self.verify_function(path, name)
        elif path.is_dir() and not (path / "__main__.py").is_file():
            self.verify_folder(path)
        else:
            self.verify_script(path)
        if not self.reports:
            way_out = "name a function, and give it an --input for each parameter"
            cause = f"{path} calls no function that `dy2st run` would compile"
            raise UsageError(f"nothing to verify: {cause}; {way_out}")

    def verify_folder(self, folder: Path) -> None:
        if self._arguments.words:
            raise UsageError(f"a folder takes no arguments, such as {self._arguments.words[0]}")
        for path in _scripts_in(folder):
            try:
                self.verify_script(path)
            except UsageError as error:
                self._add(path, _obstacle(path, str(error)))

    def verify_script(self, path: Path, only: str | None = None) -> None:
        """The script's own calls run eagerly, each after its check. What it prints is a message."""

        def check(function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
            if short_name in (None, getattr(function, "__name__", "")):
                self._verify(path, function, args, kwargs, sys.modules["__main__"])

        script = Script(path, to_static)
        script.instrumenter.wanted = short_name = only and only.rpartition(".")[2]
        with script.contained(), first_calls(check), contextlib.redirect_stdout(sys.stderr):
            status = script.run(self._arguments.words)
        if not only:
            tell_skipped(script.instrumenter.skipped)
        if status == 130:
            raise KeyboardInterrupt
        if status:
            self._add(path, _obstacle(path, f"The script ended with the exit status {status}"))

    def verify_function(self, path: Path, name: str) -> None:
        """With the inputs; or else as the script calls it; or else by its `input_spec`."""
        inputs = self._arguments.inputs
        if not inputs:
            self.verify_script(path, only=name)
        if self.reports:
            return
        script = Script(path)
        with script.contained(), contextlib.redirect_stdout(sys.stderr):
            module = script.load()
            function = find_function(module, name)
            declared = None if inputs else getattr(function, "_input_spec", None)
            specs = declared or arguments_for(function, inputs)
            self._verify(path, function, sample_arguments(specs, self._arguments.seed), {}, module)

    def write_files(self) -> None:
        json_file, junit_file = self._files
        if json_file:
            entries = [{"file": str(path), **report.as_dict()} for path, report in self.reports]
            write_output(json_file, f"{json.dumps({'reports': entries}, indent=2)}\n".encode())
        if junit_file:
            write_output(junit_file, junit_xml(self.reports))

    def finish(self) -> int:
        verdicts = [report.verdict for _, report in self.reports]
        counts = (f"{verdicts.count(each)} {each.value}" for each in Verdict if each in verdicts)
        self._results.print(", ".join(counts), style="bold")
        return next((status for each, status in _EXIT_STATUS.items() if each in verdicts), 0)

    def _verify(
        self, path: Path, function: Any, args: tuple[Any, ...], kwargs: dict[str, Any], module: Any
    ) -> None:
        name = getattr(function, "__qualname__", type(function).__name__)
        against = self._reference(module)
        with self._showing_progress(printable(f"verifying {path}:{name}")):
            report = verify(function, *args, kwargs=kwargs, against=against, **self._options)
        self._add(path, report)

    def _reference(self, module: Any) -> Any:
        if (target := self._arguments.against) is None:
            return None
        path, name = split_target(target)
        if name is None:
            return find_function(module, target)
        script = Script(path)
        with script.contained():
            return find_function(script.load(), name)

    def _showing_progress(self, text: str) -> contextlib.AbstractContextManager[Any]:
        from rich.live import Live
        from rich.spinner import Spinner
        from rich.text import Text

        if not self._progress.is_terminal:
            tell(text)
            return contextlib.nullcontext()
        options: dict[str, Any] = {"redirect_stdout": False, "redirect_stderr": False}
        return Live(Spinner("dots", Text(text)), console=self._progress, transient=True, **options)

    def _add(self, path: Path, report: Report) -> None:
        self.reports.append((path, report))
        self._results.print(report, "", crop=False)


def _obstacle(path: Path, why: str) -> Report:
    return Report(str(path), Row("eager"), obstacle=why.rstrip("."))


def _scripts_in(folder: Path) -> Iterator[Path]:
    """Hidden folders, virtual environments and files such as `__init__.py` are passed over."""
    for path in sorted(folder.iterdir()):
        if path.name.startswith((".", "_")) or path.name in ("setup.py", "conftest.py"):
            continue
        if path.is_dir() and not path.is_symlink() and not (path / "pyvenv.cfg").exists():
            yield from _scripts_in(path)
        elif path.suffix == ".py":
            yield path
