"""What `read` accepts, refuses and remembers, and the shape of the flow that it gives."""

import gc
import inspect
import operator
import sys
import weakref

import pytest

import dy2st.read
from dy2st.read import Unreadable, read
from dy2st.read.flow import Call, Literal, Load
from dy2st.read.operands import successors_of
from dy2st.read.ordering import Irreducible, order_graph
from dy2st.read.text import format_flow
from evaluate.driving import evaluate
from read.corpus import PROGRAMS


@pytest.fixture(params=["bytecode", "ast"])
def frontend(request):
    return request.param


def instructions(flow):
    return [instruction for block in flow.blocks for instruction in block.instructions]


def define(source, file="<test>"):
    namespace = {}
    exec(compile(source, file, "exec"), namespace)
    return namespace["f"]


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ("class C: pass", "class"),
        ("try: x()\n    except* KeyError: pass", r"except\*"),
        ("return locals()", "locals"),
        ("return eval(x)", "eval"),
        ("exec(x)", "exec"),
        ("return vars()", "vars"),
        ("return dir()", "dir"),
        ("breakpoint()", "breakpoint"),
        ("return sys._getframe()", "_getframe"),
        ("from inspect import currentframe", "currentframe"),
        ("return super().x", "super"),
    ],
)
def test_a_refusal_gives_its_reason_and_line(body, reason, frontend, tmp_path):
    path = tmp_path / "module.py"
    path.write_text(f"def f(x):\n    x += 1\n    {body}\n")
    with pytest.raises(Unreadable, match=reason) as refusal:
        read(define(path.read_text(), str(path)).__code__, frontend)
    assert refusal.value.line == 3 + body.count("\n")


def test_coroutines_and_module_bodies_are_unreadable(frontend):
    async def coroutine():
        pass

    async def stream():
        yield

    for code in (coroutine.__code__, stream.__code__, compile("x = 1", "<test>", "exec")):
        with pytest.raises(Unreadable):
            read(code, frontend)


def test_names_that_only_resemble_frame_access_are_readable(frontend):
    def f(model, eval):
        return model.eval(), vars(model), dir(model), eval(1)

    read(f.__code__, frontend)


def test_equal_code_from_different_files_has_different_flow():
    first, second = (define("def f(): pass", file).__code__ for file in ("a.py", "b.py"))
    assert first == second
    assert read(first) is read(first)
    assert [read(code).code.co_filename for code in (first, second)] == ["a.py", "b.py"]


def test_dropped_code_is_let_go_in_time():
    template = define("def f(): pass").__code__
    code = template.replace()
    read(code)
    reference = weakref.ref(code)
    del code
    for _ in range(5000):
        read(template.replace())
    gc.collect()
    assert reference() is None


def test_an_unknown_version_of_python_is_read_from_source(monkeypatch):
    def with_source(x):
        return x + 1

    monkeypatch.setattr(dy2st.read, "KNOWN_BYTECODE", frozenset())
    monkeypatch.setitem(sys.modules, "dy2st.read.bytecode", None)
    assert evaluate(with_source, 1) == 2
    with pytest.raises(Unreadable, match="source"):
        read(define("def f(): pass").__code__)


def test_variables_and_literals_are_operands(frontend):
    def f(x):
        y = x * 2
        return y + x

    multiply, add, _ = instructions(read(f.__code__, frontend))
    assert (multiply.callee.value, multiply.arguments[0], multiply.target) == (operator.mul, 0, 1)
    assert isinstance(multiply.arguments[1], Literal)
    assert add.arguments == (1, 0)


def test_only_a_variable_that_may_be_unbound_is_checked(frontend):
    def f(flag):
        if flag:
            both = one = 1
        else:
            both = 2
        return both + one + one

    flow = read(f.__code__, frontend)
    checked = [each.source for each in instructions(flow) if isinstance(each, Load)]
    assert [flow.register_names[register] for register in checked] == ["one"]


def test_there_is_no_handler_without_try_or_with(frontend):
    def f(rows):
        yield [[item for item in row] for row in rows]  # noqa: C416

    assert not any(block.handler for block in read(f.__code__, frontend).blocks)


def test_calls_have_the_lines_that_python_reports(frontend):
    def f(x):
        return (x
            .first()
            .second(
                x.third()))  # fmt: skip

    flow = read(f.__code__, frontend)
    calls = [i for i in instructions(flow) if isinstance(i, Call) and isinstance(i.callee, int)]
    assert [call.line - f.__code__.co_firstlineno for call in calls] == [2, 4, 3]


def test_edges_go_forward_except_to_the_header_of_an_enclosing_loop(frontend):
    pending = [program.__code__ for program in PROGRAMS]
    while pending:
        flow = read(pending.pop(), frontend)
        pending += filter(inspect.iscode, flow.code.co_consts)
        for number, block in enumerate(flow.blocks):
            handlers = [block.handler.block] if block.handler else []
            for successor in (*successors_of(block.instructions[-1]), *handlers):
                assert successor > number or number < flow.loop_ends[successor]
                for header, end in flow.loop_ends.items():
                    assert not header < successor < end or header <= number < end


def test_a_loop_with_two_entries_is_irreducible():
    with pytest.raises(Irreducible):
        order_graph({0: [1, 2], 1: [2], 2: [1]}.__getitem__)


def test_a_long_function_needs_few_registers(frontend, tmp_path):
    path = tmp_path / "long.py"
    lines = ["    x = x + abs(x % 3) if x else 1\n"] * 1000
    lines += ["    x = sum([" + "x + 1, " * 500 + "])\n", "    return x" + " + x" * 500 + "\n"]
    path.write_text("def f(x):\n" + "".join(lines))
    f = define(path.read_text(), str(path))
    assert len(read(f.__code__, frontend).register_names) < 40
    assert evaluate(f, 1, reader=lambda code: read(code, frontend)) == f(1)


def test_flow_prints_as_text(frontend):
    f = define("def f(xs):\n    for x in xs:\n        print(x, end='')\n    return xs")
    assert format_flow(read(f.__code__, frontend)).splitlines() == [
        "function f",
        "b0:",
        "     2  %2 = iter(xs)",
        "     2  Jump b1",
        "b1: loop through b2",
        "     2  x = Next %2, b2, b3",
        "b2:",
        "     3  %3 = LoadGlobal print",
        "     3  %3 = %3(x, end='')",
        "     3  Jump b1",
        "b3:",
        "     4  Return xs",
    ]
