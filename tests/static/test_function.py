"""What a compiled function offers: its options, switches, counts, warnings and tracebacks."""

import concurrent.futures
import gc
import json
import os
import subprocess
import sys
import tempfile
import traceback
import warnings
import weakref

import numpy as np
import pytest

import dy2st
from dy2st.static import resuming
from dy2st.static.compilation import MOST_CAPTURES
from dy2st.static.errors import RecaptureWarning

X = np.array([1.0, -2.0, 3.0])


def interpreted(function, **options):
    return dy2st.to_static(function, backend="interpreter", **options)


def counts(compiled):
    return compiled.stats.captures, compiled.stats.graph_breaks, compiled.stats.eager_calls


def test_static_and_class_methods_are_decorated_in_either_order(backend):
    compile_ = dy2st.to_static(full_graph=True, backend=backend)

    class Scaler:
        by = 3

        @compile_
        @staticmethod
        def double(x):
            return x * 2

        @classmethod
        @compile_
        def scale(cls, x):
            return x * cls.by

        @property
        @compile_
        def ones(self):
            return np.ones(self.by)

    np.testing.assert_array_equal(Scaler().double(X) + Scaler.scale(X), X * 5)
    np.testing.assert_array_equal(Scaler().ones, np.ones(3))


@pytest.mark.parametrize(
    ("arguments", "options", "error", "message"),
    [
        ([3], {}, TypeError, "something to call"),
        ([abs], {"backend": "gpu"}, ValueError, "'native', 'interpreter', not 'gpu'"),
        ([abs], {"frontend": "source"}, ValueError, "frontend must be one of"),
        ([abs], {"input_spec": dy2st.InputSpec([2])}, TypeError, "input_spec is a list"),
    ],
)
def test_bad_options_are_refused(arguments, options, error, message):
    with pytest.raises(error, match=message):
        dy2st.to_static(*arguments, **options)


def test_full_graph_names_the_line_and_does_nothing_first():
    def save(x, log):
        x += 1
        log.append(json.dumps(1))

    x, log = X.copy(), []
    with pytest.raises(dy2st.CaptureError, match=r"`json\.dumps` is not supported") as caught:
        interpreted(save, full_graph=True)(x, log)

    assert (caught.value.file, caught.value.line) == (__file__, save.__code__.co_firstlineno + 2)
    assert (x.tolist(), log) == (X.tolist(), [])


def test_function_marked_not_to_static_runs_as_python_on_real_arrays():
    seen = []

    @dy2st.not_to_static
    def inspect_(x):
        seen.append((type(x), sys._getframe(1).f_code.co_name))
        return x

    def step(x):
        return inspect_(x + 1) * 2

    compiled = interpreted(step)
    for _ in range(2):
        np.testing.assert_array_equal(compiled(X), (X + 1) * 2)

    assert seen == [(np.ndarray, "step")] * 2
    assert counts(compiled) == (2, 1, 0)


def test_switch_reaches_functions_that_are_compiled_already():
    compiled = interpreted(lambda x: x + 1)
    compiled(X)
    dy2st.enable_to_static(False)
    try:
        np.testing.assert_array_equal(compiled(X), X + 1)
    finally:
        dy2st.enable_to_static(True)
    compiled(X)

    assert counts(compiled) == (1, 0, 1)


def test_environment_switches_compilation_off():
    script = "import dy2st; f = dy2st.to_static(lambda n: n + 1); print(f(1), f.stats)"
    environment = os.environ | {"DY2ST_DISABLE": "1", "PYTHONPATH": os.pathsep.join(sys.path)}
    run = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True)

    assert run.stdout.decode().strip() == "2 Stats(captures=0, graph_breaks=0, eager_calls=1)"


def test_strict_error_state_of_the_caller_leaves_the_work_to_numpy(backend):
    compiled = dy2st.to_static(lambda x: 1 / x, backend=backend)
    compiled(X)
    with np.errstate(divide="raise"), pytest.raises(FloatingPointError):
        compiled(X * 0)


def test_recaptures_stop_with_one_warning_that_names_the_cause():
    def pick(table, key):
        return table[key] * 2

    table = {f"k{i}": i for i in range(MOST_CAPTURES + 5)}
    compiled = interpreted(pick)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        assert [compiled(table, key) for key in table] == [2 * i for i in table.values()]
        compiled(table, "k0")

    [warning] = caught
    assert warning.category is RecaptureWarning
    assert "`key` kept changing" in str(warning.message)
    assert (warning.filename, warning.lineno) == (__file__, pick.__code__.co_firstlineno)
    assert counts(compiled) == (MOST_CAPTURES, 1, 5)


def test_function_whose_pieces_are_too_small_runs_as_python_from_then_on(monkeypatch):
    monkeypatch.setattr(resuming, "_SHORT_PIECE_SECONDS", 1e3)

    def loop(count):
        total = 0
        for i in range(count):
            total += len(json.dumps(i))
        return total

    compiled = interpreted(loop)
    assert compiled(500) == loop(500)
    compiled.program(np.int64(3))
    assert compiled(np.int64(3)) == 3
    assert compiled.stats.eager_calls == 1


def test_handler_that_proves_of_use_is_taken_into_the_graph(backend):
    def lookup(x, i):
        try:
            return x[i]
        except IndexError:
            return -1.0

    compiled = dy2st.to_static(lookup, backend=backend)
    places = [0, 5, *range(40)]

    assert [compiled(X, i) for i in places] == [lookup(X, i) for i in places]
    assert counts(compiled) == (2, 1, 0)


def inner(x, position):
    return x[position]


def outer(x, position):
    x = x + 1
    return sum(inner(x, position) for _ in range(2))


def raising(x, position):
    try:
        if x[0] > 0:
            raise KeyError(position)
    except KeyError as error:
        raise ValueError("no") from error


@pytest.mark.parametrize("frontend", ["bytecode", "ast"])
@pytest.mark.parametrize("function", [outer, raising])
def test_traceback_goes_through_the_users_lines(function, frontend, backend):
    def places(call):
        with pytest.raises((IndexError, ValueError)) as caught:
            call(X, 7)
        errors = filter(None, (caught.value, caught.value.__cause__))
        frames = (frame for error in errors for frame in traceback.extract_tb(error.__traceback__))
        return [(frame.name, frame.lineno) for frame in frames if frame.filename == __file__]

    compiled = dy2st.to_static(function, frontend=frontend, backend=backend, full_graph=True)

    assert places(compiled) == places(function)


@pytest.mark.parametrize("has_a_break", [False, True])
def test_nothing_keeps_arguments_alive_even_without_the_collector(has_a_break, backend):
    class Model:
        def __init__(self):
            self.weight, self.step = np.ones(3), lambda x: x

    def predict(model, x):
        model.last = model.step(x) * model.weight
        return json.dumps(1) if has_a_break else model.last

    compiled = dy2st.to_static(predict, backend=backend)
    compiled(Model(), X)
    gc.disable()
    try:
        model, x = Model(), X.copy()
        compiled(model, x)
        references = [weakref.ref(each) for each in (model, model.step, model.last, x)]
        del model, x
        assert [reference() for reference in references] == [None] * 4
    finally:
        gc.enable()


def test_compiled_function_and_its_object_can_be_collected():
    class Model:
        def __call__(self, x):
            return x * 2

    model = Model()
    compiled = interpreted(model)
    compiled(X)
    references = [weakref.ref(model), weakref.ref(compiled)]
    del model, compiled
    gc.collect()

    assert [reference() for reference in references] == [None, None]


def test_object_that_a_spent_variable_holds_outlives_later_breaks(tmp_path):
    def round_trip(x):
        folder = tempfile.TemporaryDirectory(dir=tmp_path)
        path = folder.name + "/x.npy"
        np.save(path, x * 2)
        return np.load(path) + 1

    with pytest.warns(ResourceWarning):
        np.testing.assert_array_equal(interpreted(round_trip)(X), X * 2 + 1)
    assert not any(tmp_path.iterdir())


def test_threads_share_one_capture(backend):
    def settle(x):
        while np.abs(x).max() > 1:
            x = x / 2
        return x, json.dumps(len(x))

    compiled = dy2st.to_static(settle, backend=backend)
    inputs = [np.arange(size, dtype=float) for size in range(1, 25)]
    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        results = list(pool.map(compiled, inputs))

    for (array, text), x in zip(results, inputs, strict=True):
        np.testing.assert_array_equal(array, settle(x)[0])
        assert text == str(len(x))
    assert counts(compiled) == (2, 1, 0)
