"""`dy2st convert`: write a script, or a folder of them, with the array code decorated."""

from __future__ import annotations

import argparse
import difflib
import os
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

from dy2st.cli.terminal import Subparsers, add_command, tell, write_output
from dy2st.scripts.converting import Conversion, convert
from dy2st.scripts.source import UsageError, read_bytes


def add_parser(subparsers: Subparsers) -> None:
    examples = [
        "dy2st convert simulate.py -o fast.py",
        "dy2st convert simulate.py --diff",
        "dy2st convert src --in-place",
    ]
    summary = "add the decorators to a script's source, without running it"
    parser = add_command(subparsers, "convert", summary, examples)
    parser.add_argument("paths", nargs="+", type=Path, metavar="PATH", help="a script or a folder")
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("-o", "--output", type=Path, metavar="OUT", help="default: standard output")
    mode.add_argument("--in-place", action="store_true", help="replace the files that change")
    mode.add_argument("--diff", action="store_true", help="only print the changes")
    mode.add_argument("--check", action="store_true", help="only exit with 1 if any would change")
    parser.set_defaults(handler=run)


def run(arguments: argparse.Namespace) -> int:
    roots: list[Path] = arguments.paths
    if not (arguments.in_place or arguments.diff or arguments.check):
        if len(roots) > 1:
            raise UsageError("several paths need --in-place, --diff or --check")
        if roots[0].is_dir() and not arguments.output:
            raise UsageError("a folder needs -o, --in-place, --diff or --check")
    status = 0
    for root in roots:
        for path in list(_scripts_in(root, arguments.output)):
            try:
                changes = _convert_file(path, root, arguments)
            except UsageError as error:
                tell(f"dy2st: {error}")
                status = 2
            else:
                status = max(status, int(changes and arguments.check))
    return status


def _scripts_in(root: Path, output: Path | None) -> Iterator[Path]:
    if not root.is_dir():
        yield root
    for parent, folders, files in os.walk(root):
        folders[:] = sorted(name for name in folders if _holds_source(Path(parent, name), output))
        yield from (Path(parent, name) for name in sorted(files) if name.endswith(".py"))


def _holds_source(folder: Path, output: Path | None) -> bool:
    is_environment = (folder / "pyvenv.cfg").exists() or (folder / "conda-meta").exists()
    is_output = output is not None and folder.resolve() == output.resolve()
    return not (folder.name.startswith(".") or is_environment or is_output)


def _convert_file(path: Path, root: Path, arguments: argparse.Namespace) -> bool:
    """Whether the conversion changes it."""
    data = read_bytes(path)
    conversion = convert(data, path, _import_root(path))
    changes = conversion.data != data
    if arguments.diff:
        sys.stdout.buffer.writelines(_difference(data, conversion.data, path))
    elif arguments.in_place:
        if changes:
            write_output(path, conversion.data)
    elif not arguments.check:
        destination = _destination(path, root, arguments.output)
        write_output(destination, conversion.data)
        if destination and destination.is_file() and os.access(path, os.X_OK):
            shutil.copymode(path, destination)
    _summarise(path, conversion)
    return changes


def _import_root(path: Path) -> Path:
    folders = path.resolve().parents
    return next((f for f in folders if not (f / "__init__.py").exists()), folders[0])


def _destination(path: Path, root: Path, output: Path | None) -> Path | None:
    if output and root.is_dir():
        return output / path.relative_to(root)
    return output / path.name if output and output.is_dir() else output


def _difference(before: bytes, after: bytes, path: Path) -> Iterator[bytes]:
    name = os.fsencode(path)
    old, new = before.splitlines(keepends=True), after.splitlines(keepends=True)
    for line in difflib.diff_bytes(difflib.unified_diff, old, new, name, name):
        yield line if line.endswith((b"\n", b"\r")) else line + b"\n\\ No newline at end of file\n"


def _summarise(path: Path, conversion: Conversion) -> None:
    selection = conversion.selection
    notes = [(function.lineno, f"decorated `{function.name}`") for function in selection.functions]
    notes += [(loop.lineno, "lifted the loop into a function") for loop in selection.loops]
    if not notes:
        tell(f"{path}: nothing to change")
    notes += [(skipped.line, str(skipped)) for skipped in selection.skipped]
    for line, note in sorted(notes):
        tell(f"{path}:{line}: {note}")
